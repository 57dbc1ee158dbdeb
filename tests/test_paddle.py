"""Paddle's two formats: real recordings, made-up trees, and damage to the protobuf dump."""

import gzip
import json
import random

import pytest

from support import PADDLE, kernel_totals, paddle, rows, run
from support.paddle import call, dygraph, node, static
from support.paddle_checks import check_profile
from support.protobuf import field

REAL = PADDLE / "recorded"
CASES = json.loads((PADDLE / "cases.json").read_text())
both_formats = pytest.mark.parametrize("write", [paddle.chrome, paddle.dump])

ON_GPU = node(
    "ProfileStep",
    "ProfileStep#4",
    0,
    100_000,
    node("Operator", "relu dygraph", 1000, 9000, dygraph("relu", 2000, 8000, call(3000, "r", 700))),
    node(
        "Operator",
        "pd_op.mm",
        10_000,
        19_000,
        static("mm", 11_000, 13_000, call(12_000, "g", 2000)),
    ),
    node("Operator", "cinn_jit", 20_000, 29_000, call(21_000, "fused", 100)),
    node("Operator", "copy", 30_000, 39_000, call(31_000, "MEMCPY_HtoD", 2048, "Memcpy")),
)


@pytest.mark.parametrize("name", CASES)
def test_made_up_traces_print_paddles_text(name):
    assert run("modestats", PADDLE / name).text == CASES[name]


@pytest.mark.parametrize("suffix", ["json", "pb"])
def test_real_recording_agrees_with_paddle(suffix):
    check_profile(REAL, suffix)


def test_real_steps_print_what_paddle_printed():
    printed = (REAL / "sot-chrome-tracing.txt").read_text()
    assert run("modestats", REAL / "sot-chrome-tracing").text == printed


def test_both_formats_hold_the_same_events():
    def events(suffix):
        converted = run("mltrace-convert", "--to", "chrome", REAL / f"both.paddle_trace.{suffix}")
        for event in converted.json()["traceEvents"]:
            if event.get("ph") in ("X", "i"):
                args = event.get("args", {})
                args = {key: args[key] for key in args if key not in ("start_time", "end_time")}
                yield event["cat"], event["pid"], event["name"], json.dumps(args, sort_keys=True)

    found = sorted(events("pb"))
    assert found == sorted(events("json"))
    assert {"Allocate", "Free", "Operator", "ProfileStep"} <= {event[0] for event in found}


def test_step_files_take_their_step_from_their_name():
    folder = PADDLE / "sot-chrome-tracing"
    table = rows("modestats", "--by", "step", folder)
    assert [(row["step"], row["static_count"]) for row in table] == [(0, 11), (1, 8), (2, 6)]
    table = rows("kstats", "--by", "step", "--sort", "step", folder)
    assert [(row["step"], row["count"]) for row in table] == [(0, 14), (1, 11), (2, 8)]

    alone = run("modestats", next(folder.glob("step_001_*"))).text
    assert alone.startswith("SOT step profiler info summary (Warmup, step#1):\n")
    assert run("modestats", "--step", 1, folder).text == alone


def test_two_runs_in_one_folder_are_not_added_up(save):
    save(paddle.chrome(static("a", 0, 1000)), "runs/step_000_time_1.paddle_trace.json")
    last = save(paddle.chrome(dygraph("a", 0, 1000)), "runs/step_000_time_2.paddle_trace.json")
    result = run("modestats", last.parent)
    assert result.text == run("modestats", last).text
    assert "2 files hold step 0" in result.stderr


@both_formats
def test_which_launches_count_and_under_what_name(save, write):
    trace = save(
        write(
            dygraph("full", 0, 5000, dygraph("full_like", 1000, 2000)),
            static("shadow_feed", 5000, 6000),
            static("outer", 6000, 9000, static("a kernel launch", 7000, 8000)),
            node("DygraphKernelLaunch", "matmul dist compute", 9000, 13_000),
            node("UserDefined", "decoy kernel launch", 13_000, 14_000),
        )
    )
    assert kernel_totals(trace) == {
        "full_like": (1, 1000),
        "outer": (1, 3000),
        "a kernel launch": (1, 1000),
        "matmul": (1, 4000),
    }
    table = rows("modestats", "--by", "name", "--name", "^(matmul|outer)$", trace)
    assert [(r["name"], r["dygraph_ns"], r["static_ns"]) for r in table] == [
        ("matmul", 4000, 0),
        ("outer", 0, 3000),
    ]
    footer = run("kstats", trace).text.splitlines()[-1]
    assert "50.00%" in footer and "44.44%" in footer


@both_formats
def test_host_and_device_clocks(save, write):
    trace = save(write(ON_GPU))
    columns = "dygraph_ns", "static_ns", "static_count", "clock"
    (host,) = rows("modestats", trace)
    (device,) = rows("modestats", "--clock", "device", trace)
    assert [host[column] for column in columns] == [6000, 2000, 1, "host"]
    assert [device[column] for column in columns] == [700, 2100, 2, "device"]
    table = rows("kstats", "--by", "name,op,step,device,stream", trace)
    assert [tuple(row.values())[:5] for row in table] == [
        ("g", "pd_op.mm", 4, 1, 13),
        ("r", "relu dygraph", 4, 1, 13),
        ("fused", "cinn_jit", 4, 1, 13),
    ]


def test_device_details_in_the_dump(save):
    trace = save(paddle.dump(ON_GPU))
    columns = "grid,block,registers,shared_bytes,occupancy_pct"
    (row,) = rows("kstats", "--by", "grid,block", "--columns", columns, trace)
    assert list(row.values()) == ["8x4x1", "128x1x1", 32, 768, 25]
    (row,) = rows("kstats", "--kind", "memcpy", "--columns", "bytes,gb_per_s", trace)
    assert list(row.values()) == [4096, 2]


@both_formats
@pytest.mark.parametrize("origin", [0, 900_000_000])
def test_nesting_survives_starts_cut_to_microseconds(save, write, origin):
    def op(name, start, end, launch_start, launch_end):
        launch = dygraph(name, origin + launch_start, origin + launch_end)
        return node("Operator", name, origin + start, origin + end, launch)

    # As written, "b" seems to hold all of "a", and the launch of "c" to outlast its op.
    trace = save(
        write(
            op("a", 10_000, 10_300, 10_100, 10_200),
            op("b", 10_400, 10_900, 10_500, 10_600),
            op("c", 11_900, 14_600, 12_000, 14_500),
        )
    )
    table = rows("kstats", "--by", "name,op", trace)
    assert sorted((row["name"], row["op"]) for row in table) == [(name, name) for name in "abc"]
    assert list(kernel_totals("--within", "^b$", trace)) == ["b"]


def test_pipes_and_compression():
    data = (PADDLE / "mixed.paddle_trace.pb").read_bytes()
    for sent in data, gzip.compress(data):
        assert run("modestats", stdin=sent).text == CASES["mixed.paddle_trace.pb"]


def test_a_cut_dump_gives_the_launches_that_are_whole():
    one = paddle.dump_node(static("k", 0, 1000))
    data = paddle.dump_of(one * 3)
    first = data.index(one)
    for size in range(first, first + 3 * len(one)):
        result = run("modestats", "--format", "json", stdin=data[:size], status=3)
        assert result.json()[0]["static_ns"] == (size - first) // len(one) * 1000
        assert "cut short" in result.stderr
    run("modestats", "--strict", stdin=data[: first + 5], status=1)


def test_a_damaged_node_is_skipped_and_reported():
    good = paddle.dump_node(static("k", 0, 1000))
    for bad in field(2, b"\x07\x07"), field(2, field(3, b"\x0a\x7fshort")):
        result = run("modestats", stdin=paddle.dump_of(good + bad + good), status=3)
        assert "static kernel count: 2" in result.text
        assert "damaged" in result.stderr


def test_a_launch_that_ends_before_it_starts_is_left_out():
    result = run("modestats", stdin=paddle.dump(static("a", 5000, 1000), static("b", 6000, 7000)))
    assert "static kernel count: 1" in result.text
    assert "negative" in result.stderr


def test_random_damage_never_crashes():
    generator = random.Random(3)
    sources = paddle.dump(ON_GPU), (REAL / "both.paddle_trace.pb").read_bytes()
    for turn in range(100):
        data = bytearray(sources[turn % 2])
        for _ in range(3):
            data[generator.randrange(len(paddle.HEADER), len(data))] = generator.randrange(256)
        run("mltrace-convert", "--to", "chrome", stdin=bytes(data), status=(0, 1, 3))
        run("modestats", "--by", "op", "--clock", "device", stdin=bytes(data), status=(0, 1, 3))


@both_formats
def test_a_long_thread_streams(save, write):
    count = 600_000
    if write is paddle.dump:
        data = paddle.dump_of(paddle.dump_node(static("k", 0, 1000)) * count)
    else:
        head, _, rest = paddle.chrome(static("k", 0, 1000)).partition(b"[")
        data = head + b"[" + rest.removesuffix(b"{}]}") * count + b"{}]}"
    (row,) = rows("modestats", "--threads", 1, save(data), memory_mib=24)
    assert (row["static_count"], row["static_ns"]) == (count, count * 1000)
