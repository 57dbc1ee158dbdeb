"""Hold a folder that testdata/paddle/record.py filled against what Paddle said of it."""

import json
from collections import Counter

from support.tools import rows, run

UNCOUNTED = {"full", "full_int_array", "shadow_feed"}


def check_profile(folder, suffix):
    answers = json.loads((folder / "both.answers.json").read_text())
    trace = folder / f"both.paddle_trace.{suffix}"
    counts, times = Counter(), Counter()
    for launch, op, nanoseconds in answers["launches"]:
        name = launch.removesuffix(" kernel launch")
        if name not in UNCOUNTED:
            counts[name, op] += 1
            times[name, op] += nanoseconds

    table = rows("kstats", "--by", "name,op", trace)
    assert {(row["name"], row["op"]): row["count"] for row in table} == counts
    for row in table:
        # The JSON's durations pass through a 32-bit float.
        wanted = times[row["name"], row["op"]]
        assert abs(row["total_ns"] - wanted) <= (wanted >> 22 if suffix == "json" else 0)

    result = run("modestats", "--strict", trace)
    assert (result.text, result.stderr) == (answers["summary"], "")
    assert "dygraph kernel count: 0" not in result.text
    assert "static kernel count: 0" not in result.text
