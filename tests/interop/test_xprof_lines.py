"""The lines of xplane2json --derived, against those that XProf draws."""

import collections
import json
import random

import pytest
from xprof.convert.raw_to_tool_data import xspace_to_tool_data

from support import RECORDED, run, unpacked
from support.xplane import event, gpu, host, kernel, line, space, step, stream

LINES = ("Steps", "XLA Modules", "XLA Ops", "Framework Ops", "Framework Name Scope")
US = 1_000_000
# XProf shortens a slice by a nanosecond for each parent of the same length.
SHORTENING_NS = 4


def lines_of(text):
    """{(pid, line): [(start, name, duration)]}, in nanoseconds."""
    events = json.loads(text)["traceEvents"]
    named = [e for e in events if e.get("name") == "thread_name"]
    names = {(e["pid"], e["tid"]): e["args"]["name"] for e in named}
    lines = collections.defaultdict(list)
    for e in events:
        if e.get("ph") == "X" and (name := names[e["pid"], e["tid"]]).startswith(LINES):
            lines[e["pid"], name].append((round(e["ts"] * 1000), e["name"], round(e["dur"] * 1000)))
    return {key: sorted(slices) for key, slices in lines.items()}


def made_up(label):
    """Three steps of kernels on two GPUs, each with the stats that `label` picks for it."""
    dice = random.Random(1)
    calls, streams = [], collections.defaultdict(list)
    for n in range(1, 600):
        if n % 200 == 1:
            calls.append(step(n // 200, n * 10 * US, 1900 * US))
        calls.append(event("cuLaunchKernel", (n * 10 + 1) * US, US, correlation_id=n))
        work = kernel("k", (n * 10 + 50) * US, 5 * US, correlation_id=n, **label(dice))
        streams[dice.randrange(2), dice.choice([7, 9])].append(work)
    planes = [gpu(*(stream(*streams[d, n], number=n) for n in (7, 9)), device=d) for d in (0, 1)]
    return space(host(line("python", *calls)), *planes)


def xla_label(dice):
    module = dice.choice("fffffg")
    hlo_op = dice.choice(["fusion.1", "fusion.2", "while::fusion.3", "while::fusion.4"])
    return {"hlo_module": f"jit_{module}", "program_id": ord(module), "hlo_op": hlo_op}


def scope_label(dice):
    scopes = [dice.choice([f"a{depth}"] * 3 + [f"b{depth}"]) for depth in range(dice.randrange(4))]
    return {"tf_op": "/".join([*scopes, dice.choice(["mul:Mul", "mul_1:Mul", "add:AddV2"])])}


TRACES = {
    "H200": lambda: unpacked(RECORDED / "jax-h200-gpt.xplane.pb"),
    "H200, 12 layers": lambda: unpacked(RECORDED / "jax-h200-gpt12.xplane.pb.xz"),
    "XLA ops": lambda: made_up(xla_label),
    "name scopes": lambda: made_up(scope_label),
}


@pytest.mark.parametrize("name", TRACES)
def test_same_slices(save, name):
    path = save(TRACES[name](), "host.xplane.pb")
    theirs = lines_of(xspace_to_tool_data([str(path)], "trace_viewer", {})[0])
    ours = lines_of(run("xplane2json", "--derived", "--no-lanes", path).stdout)
    assert len(theirs) >= 3
    # XProf names no ops inside a CUDA graph.
    more = {(1, f"{kind} - from #14") for kind in LINES[3:]} if name == "H200" else set()
    assert ours.keys() == theirs.keys() | more
    for key, slices in theirs.items():
        assert [each[:2] for each in ours[key]] == [each[:2] for each in slices], key
        for mine, other in zip(ours[key], slices, strict=True):
            assert 0 <= mine[2] - other[2] <= SHORTENING_NS, (key, mine, other)
