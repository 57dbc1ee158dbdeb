"""What outside programs put into JSON: decimal commas, their logs, and what is no trace."""

import json
import re

import pytest

from support import RECORDED, kernel_totals, rows, run, unpacked
from support.chrome import kernel, launch, op, step, trace

SMALL_CHUNKS = {"MLTRACE_CHUNK_BYTES": 64}


def with_commas(text):
    return re.sub(rb'(": *"?-?\d+)\.(\d+"?[,}\s])', rb"\1,\2", text)


def repaired(text, **how):
    return run("mltrace-filter", "--repair", stdin=text, **how).json()


@pytest.mark.parametrize("indent", [None, 1])
@pytest.mark.parametrize("env", [None, SMALL_CHUNKS])
def test_decimal_commas_anywhere_change_nothing(indent, env):
    events = [
        step(1, 999.5, 300.25),
        op("aten::mm", 1000.125, 50.5),
        launch(1, 1010.001, 4.75),
        kernel("gemm", 1020.05, 30.5, correlation=1, blocks=0.015152, load=-31.5),
    ]
    clean = trace(events, indent, clock=1.5)
    text = with_commas(clean)
    assert b"30,5" in text
    assert kernel_totals(stdin=text, env=env) == {"gemm": (1, 30500)}
    assert repaired(text, env=env) == json.loads(clean)
    for tool in ("opstats", "stepstats"):
        assert rows(tool, stdin=text, env=env) == rows(tool, stdin=clean)
    assert "decimal point" in run("kstats", "--strict", stdin=text, status=1).stderr


def test_a_recording_with_decimal_commas():
    clean = unpacked(RECORDED / "torch-h200-plain.trace.json.gz")
    assert with_commas(clean) != clean
    assert rows("opstats", stdin=with_commas(clean)) == rows("opstats", stdin=clean)


@pytest.mark.parametrize(
    ("written", "ns"),
    [
        ('"30,5"', 30_500),
        ("3,05e+01", 30_500),
        ("1.234,5", 1_234_500),
        ("1\u202f234\u202f567,891", 1_234_567_891),
        ('"1 234,5"', 1_234_500),
    ],
)
def test_ways_to_write_a_duration(written, ns):
    text = trace([kernel("k", 1, "@")]).replace(b'"@"', written.encode())
    assert kernel_totals(stdin=text) == {"k": (1, ns)}
    assert repaired(text)["traceEvents"][0]["dur"] == ns / 1000


def test_two_commas_are_no_decimal_comma():
    text = trace([kernel("k", 1, 2), kernel("k", 5, "@")]).replace(b'"@"', b"1,234,567")
    assert kernel_totals(stdin=text, status=3) == {"k": (1, 2000)}


@pytest.mark.parametrize(
    ("dur", "written", "meant"),
    [
        ("2,5", "[1,5, 2, -0,25]", [1.5, 2, -0.25]),
        ("2,5", "[8, 1, 1]", [8, 1, 1]),
        ("2,5", "[8,1,1]", [8, 1, 1]),
        ("2,5", "[[2,3], [4,5]]", [[2, 3], [4, 5]]),
        ("2,5", "[1,2,3, 4]", [1, 2, 3, 4]),
        ("2", "[0,05]", [0.05]),
        ("2", "[1,5, 0,05]", [1.5, 0.05]),
        ("2,", "[1,5, 2,5]", [1, 5, 2, 5]),
    ],
)
def test_a_comma_in_a_list_is_decimal_only_where_that_shows(dur, written, meant):
    text = trace([kernel("k", 1, "#", x="@")]).decode()
    text = text.replace('"@"', written).replace('"#"', dur)
    assert repaired(text)["traceEvents"][0]["args"]["x"] == meant


def test_whole_numbers_may_have_a_point():
    events = [step(1, 0, 90), op("mm", 1, 9), launch(3, 2), kernel("k", 20, 5, 1, correlation=3)]
    clean = trace(events, distributedInfo={"rank": 2})
    table = rows("kstats", "--by", "rank,device,stream,step,op", stdin=clean)
    assert [table[0][key] for key in ("rank", "device", "stream", "op")] == [2, 1, 7, "mm"]
    for fraction in (b".0", b",000"):
        text = re.sub(rb":\d+", rb"\g<0>" + fraction, clean)
        assert rows("kstats", "--by", "rank,device,stream,step,op", stdin=text) == table


def test_text_before_a_list_of_events_is_named():
    text = "// saved by hand\n" + json.dumps([kernel("k", 1, 2)])
    assert "before its JSON" in run("kstats", stdin=text, status=1).stderr


def logged(level, line):
    events = [step(1, 0, 200), launch(1, 12), kernel("gemm", 20, 100, correlation=1)]
    log = ["INFO:2025-03-01 10:00:00 9:9 A.cpp:1] Tracing started"]
    log.append(f"{level}:2025-03-01 10:00:00 9:9 B.cpp:2] {line}")
    return json.dumps({"traceEvents": events, level: log}).encode()


@pytest.mark.parametrize(
    ("level", "line"),
    [
        ("WARNING", "Exceeded max GPU buffer count (33 > 33) - terminating tracing"),
        ("WARNING", "Dropped 5120 activity records"),
        ("ERROR", "State: CollectTrace stopped by CUPTI. (Buffer size configured is 128MB)"),
        ("INFO", "Record counts: Out-of-range = 3, CUPTI stopped early? = 1"),
    ],
)
def test_kineto_says_that_it_lost_events(level, line):
    text = logged(level, line)
    assert line in run("kstats", stdin=text).stderr
    assert "dropped device events" in run("kstats", "--strict", stdin=text, status=1).stderr


@pytest.mark.parametrize(
    ("level", "line"),
    [
        ("ERROR", "gpuGetDeviceCount failed with code 35"),
        ("WARNING", "Dropped 0 activity records"),
        ("INFO", "Record counts: Out-of-range = 3, CUPTI stopped early? = 0"),
    ],
)
def test_the_rest_of_its_log_is_no_loss(level, line):
    assert run("kstats", "--strict", stdin=logged(level, line)).stderr == ""


def test_copies_still_say_that_events_were_lost(save):
    lossy = save(logged("WARNING", "Dropped 7 activity records"), "lossy.json")
    other = save(trace([kernel("k", 1, 2)], distributedInfo={"rank": 1}), "other.json")
    for command in (["mltrace-filter"], ["mltrace-convert"], ["mltrace-merge", other]):
        copy = run(*command, lossy).stdout
        assert "dropped device events" in run("kstats", stdin=copy).stderr, command


NODE = {"children": [], "frame": {"name": "k", "type": "function"}, "metrics": {"time (ns)": 9}}
NO_TRACES = [
    ("Proton", [{**NODE, "children": [NODE]}, {"CUDA": {"0": {"arch": "90"}}}]),
    ("execution trace", {"schema": "1.1.1-chakra.0.0.4", "pid": 7, "nodes": [{"id": 1}]}),
    ("memory timeline", [[1700000000, 1700000005], [[0, 512, 0], [0, 1024, 0]]]),
    ("memory timeline", [[-1, 1, 512, 2], [1700000005, 2, 512, 2]]),
    ("not a trace", [{"loss": 0.5}, {"loss": 0.25}]),
    ("not a trace", [{}, {"loss": 0.5}]),
    ("not a trace", [{"ph": 7.1, "name": "tap"}, {"ph": 6.5, "name": "rain"}]),
    ("not a trace", [{"name": "a", "dur": 3}]),
    ("not a trace", ["a", "b"]),
    ("not a trace", [1, 2]),
]


@pytest.mark.parametrize("indent", [None, 1])
@pytest.mark.parametrize(("words", "content"), NO_TRACES)
def test_json_that_is_no_trace_is_refused(save, words, content, indent):
    other = save(json.dumps(content, indent=indent).encode(), "other.json")
    for tool in ("kstats", "mltrace-info", "mltrace-filter", "opstats"):
        result = run(tool, other, status=1)
        assert words in result.stderr
        assert result.stdout == b""
    save(trace([kernel("k", 1, 2)]), "run.pt.trace.json")
    assert kernel_totals(other.parent) == {"k": (1, 2000)}


def test_an_object_that_is_no_event_may_lie_among_events():
    for events in ([{"version": 1}, kernel("k", 1, 2)], [kernel("k", 1, 2), {"version": 1}]):
        assert kernel_totals(stdin=json.dumps(events)) == {"k": (1, 2000)}
    assert 'no "ph"' in run("kstats", stdin=trace([{"loss": 0.5}])).stderr
