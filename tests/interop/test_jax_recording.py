"""A fresh JAX recording, against jax.profiler's own reading of it."""

from collections import Counter

import jax
import pytest

from support import kernel_totals, rows

STEPS = 3


@pytest.fixture(scope="module")
def logs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("jax")
    update = jax.jit(lambda w: w - 0.01 * jax.grad(lambda v: jax.numpy.tanh(v @ v).sum())(w))
    weights = update(jax.numpy.ones((256, 256))).block_until_ready()
    with jax.profiler.trace(folder):
        for number in range(STEPS):
            with jax.profiler.StepTraceAnnotation("train", step_num=number):
                weights = update(weights).block_until_ready()
    return folder


@pytest.fixture(scope="module")
def their_kernels(logs):
    """The program has no loop, so no kernel holds another."""
    profile = jax.profiler.ProfileData.from_file(str(next(logs.rglob("*.xplane.pb"))))
    counts, times = Counter(), Counter()
    for line in profile.find_plane_with_name("/host:CPU").lines:
        for event in line.events:
            if "hlo_op" in dict(event.stats):
                counts[event.name] += 1
                times[event.name] += round(event.duration_ns)
    assert counts
    return {name: (counts[name], times[name]) for name in counts}


@pytest.mark.parametrize("pattern", ["*.xplane.pb", "*.trace.json.gz"])
def test_kernels_steps_and_modes(logs, their_kernels, pattern):
    path = next(logs.rglob(pattern))
    count, total = map(sum, zip(*their_kernels.values(), strict=True))
    assert kernel_totals(path) == their_kernels

    by_step = {row["step"]: row["count"] for row in rows("kstats", "--by", "step", path)}
    assert by_step == dict.fromkeys(range(STEPS), count // STEPS)

    (row,) = rows("modestats", path)
    assert (row["static_count"], row["static_ns"], row["dygraph_count"]) == (count, total, 0)
