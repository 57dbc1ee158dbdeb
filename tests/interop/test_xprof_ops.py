"""kstats --by op, against XProf's table of framework ops."""

import json

import pytest
from xprof.convert.raw_to_tool_data import xspace_to_tool_data

from support import RECORDED, rows, unpacked


def test_each_op_has_the_time_that_xprof_gives_it(save):
    path = save(unpacked(RECORDED / "jax-h200-gpt12.xplane.pb.xz"), "host.xplane.pb")
    table = json.loads(xspace_to_tool_data([str(path)], "framework_op_stats", {})[0])[0]
    names = [column["id"] for column in table["cols"]]
    theirs = [dict(zip(names, (c["v"] for c in row["c"]), strict=True)) for row in table["rows"]]
    want = {
        row["operation"]: row["total_self_time"]
        for row in theirs
        if row["host_or_device"] == "Device" and row["operation"] != "IDLE"
    }
    ours = {row["op"]: row["total_ns"] / 1000 for row in rows("kstats", "--by=op", path)}
    assert len(want) > 30
    assert ours == pytest.approx(want, abs=0.01)
