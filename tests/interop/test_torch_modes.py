"""A fresh recording of torch.compile on a CPU, with a graph break."""

import torch

from support import rows

CALLS = 4


@torch.compiler.disable
def left_eager(x):
    return torch.sort(x).values


def model(x):
    return left_eager(torch.tanh(x @ x)).cos().sum()


def test_what_is_left_eager(tmp_path):
    compiled = torch.compile(model, backend="aot_eager")
    x = torch.rand(64, 64, requires_grad=True)
    compiled(x)
    with torch.profiler.profile() as profile:
        for _ in range(CALLS):
            compiled(x)
    profile.export_chrome_trace(str(tmp_path / "trace.json"))
    theirs = {row.key: row for row in profile.key_averages()}

    ours = {row["name"]: row for row in rows("modestats", "--by", "name", tmp_path / "trace.json")}
    assert ours["aten::sort"]["dygraph_count"] == CALLS
    assert abs(ours["aten::sort"]["dygraph_ns"] - theirs["aten::sort"].cpu_time_total * 1000) < 10
    assert ours["CompiledFunction"]["static_count"] == theirs["CompiledFunction"].count == 2 * CALLS
    assert "aten::tanh" in theirs and "aten::tanh" not in ours
