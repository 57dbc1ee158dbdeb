"""mltrace itself, which lists the tools and runs them."""

import re

from support import RECORDED, ROOT, run

TRACE = RECORDED / "torch-h200-graph.trace.json.gz"
TOOLS = {path.stem for path in ROOT.glob("tools/*.c")} - {"mltrace"}


def test_it_lists_every_tool():
    names = {tool.removeprefix("mltrace-") for tool in TOOLS}
    assert set(re.findall(r"^  (\S+) +\w", run("mltrace").text, re.M)) == names
    assert set(run("mltrace", "--list-tools").text.split()) == names


def test_it_runs_the_tool_beside_it(save):
    other = save("#!/bin/sh\necho other\n", "bin/kstats")
    other.chmod(0o755)
    ours = run("mltrace", "kstats", stdin=TRACE.read_bytes(), env={"PATH": other.parent})
    assert ours.text == run("kstats", TRACE).text
    for name in "info", "mltrace-info":
        assert run("mltrace", name, TRACE).text == run("mltrace-info", TRACE).text
    assert run("mltrace", "help", "diff").text == run("mltrace-diff", "--help").text
    run("mltrace", "modestats", "--min-static=100", TRACE, status=4)


def test_it_runs_nothing_else():
    for word in "../bin/kstats", "sh", "\x1b[2J":
        message = run("mltrace", word, status=2).stderr
        assert "no tool" in message
        assert "\x1b" not in message
