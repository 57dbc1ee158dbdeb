"""What the tools predict and count, against what fresh jobs then do."""

import os
import statistics
import subprocess
import sys
import time

import pytest
import torch
from torch import nn
from torch.utils.flop_counter import FlopCounterMode

from support import rows

STEPS = 12


class Samples(torch.utils.data.Dataset):
    def __init__(self, delay_s):
        self.delay_s = delay_s

    def __len__(self):
        return STEPS + 3

    def __getitem__(self, index):
        time.sleep(self.delay_s)
        return torch.zeros(8)


def record_steps(path, work, delay_s):
    schedule = torch.profiler.schedule(wait=0, warmup=2, active=STEPS, repeat=1)
    with torch.profiler.profile(schedule=schedule) as profile:
        for _ in torch.utils.data.DataLoader(Samples(delay_s)):
            work()
            profile.step()
    profile.export_chrome_trace(str(path))
    return path


def test_the_step_without_a_slow_loader_is_as_predicted(tmp_path):
    torch.set_num_threads(1)
    model = nn.Sequential(nn.Linear(512, 1024), nn.GELU(), nn.Linear(1024, 512))
    batch = torch.randn(512, 512)

    def work():
        model(batch).square().mean().backward()

    def error():
        slow = rows("pathstats", "--what-if=input=0", record_steps(tmp_path / "a.json", work, 0.1))
        fast = rows("pathstats", record_steps(tmp_path / "b.json", work, 0))
        before, predicted, measured = (
            statistics.median(row[column] for row in table)
            for table, column in [(slow, "length_ns"), (slow, "new_ns"), (fast, "length_ns")]
        )
        print(
            f"from {before / 1e6:.1f} ms: {predicted / 1e6:.1f} predicted, {measured / 1e6:.1f} run"
        )
        assert before - predicted >= 100e6
        return abs(predicted - measured) / (before - measured)

    # The load on a shared machine can change between two runs, but seldom five times in a row.
    assert any(error() < 0.1 for _ in range(5))


def test_flops_and_memory_agree_with_pytorchs_own_counts(tmp_path):
    model = nn.Sequential(
        nn.Conv2d(3, 8, 3, stride=2), nn.ConvTranspose2d(8, 4, 2), nn.Flatten(), nn.Linear(256, 10)
    )
    images = torch.randn(5, 3, 16, 16)
    with FlopCounterMode(display=False) as counter:
        model(images).sum().backward()
    kept = []
    with torch.profiler.profile(record_shapes=True, profile_memory=True) as profile:
        model(images).sum().backward()
        kept.append(torch.ones(1 << 20))
    profile.export_chrome_trace(str(tmp_path / "t.json"))
    assert (
        rows("roofstats", "--total", tmp_path / "t.json")[0]["flops"] == counter.get_total_flops()
    )
    largest = rows("memstats", "--at-peak", tmp_path / "t.json")[0]
    assert (largest["owner"], largest["bytes"]) == ("aten::ones", 4 << 20)


SHARDED = """
import sys, jax, jax.numpy as jnp
from jax.sharding import PartitionSpec as P
mesh = jax.make_mesh((4,), ("x",), axis_types=(jax.sharding.AxisType.Auto,))
body = lambda a: jax.lax.all_gather(jax.lax.psum(a @ a.T, "x")[:8] + a[0, 0], "x", tiled=True)
run = jax.jit(jax.shard_map(body, mesh=mesh, in_specs=P("x"), out_specs=P("x")))
data = jnp.ones((256, 32))
run(data).block_until_ready()
with jax.profiler.trace(sys.argv[1]):
    for _ in range(3):
        run(data).block_until_ready()
"""


@pytest.fixture(scope="module")
def sharded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sharded")
    env = {**os.environ, "XLA_FLAGS": "--xla_force_host_platform_device_count=4"}
    subprocess.run([sys.executable, "-c", SHARDED, folder], env=env, check=True)
    return folder


def test_jaxs_collectives_have_their_sizes(sharded):
    found = rows("commstats", sharded)
    assert {(row["collective"], row["ranks"], row["bytes"], row["count"]) for row in found} == {
        ("allreduce", 4, 4 * 64 * 64, 3),
        ("allgather", 4, 4 * 32 * 64, 3),
    }


def test_jaxs_products_have_their_flops(sharded):
    assert rows("roofstats", "--total", sharded)[0]["flops"] == 3 * 4 * 2 * 64 * 64 * 32
