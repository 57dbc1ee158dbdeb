"""Times that cannot be true are repaired once, for every tool and every copy."""

import json
import random

import pytest

from support import kernel_totals, rows, run
from support import xplane as x
from support.chrome import frame, kernel, launch, op, step, trace

US = 1_000_000
ORIGIN = 10**12


def job(**first):
    """Two steps of three kernels of 100 us, launched 200 us apart. `first` changes the first."""
    events = []
    for number in range(6):
        at = ORIGIN + 200 * number
        if number % 3 == 0:
            events.append(step(number // 3, at, 600))
        work = kernel(f"k{number}", at + 20, 100, correlation=number + 1)
        events += [op("aten::mm", at + 1, 15), launch(number + 1, at + 5, 5)]
        events.append({**work, **({} if number else first)})
    return events


def space(start_us=20, length_us=100):
    work = [(start_us, length_us), *((20 + 200 * n, 100) for n in range(1, 6))]
    late = 10**7
    kernels = [
        x.kernel(f"k{n}", (late + at) * US, length * US, correlation_id=n + 1)
        for n, (at, length) in enumerate(work)
    ]
    calls = [
        x.event("cuLaunchKernel", (late + 5 + 200 * n) * US, 5 * US, correlation_id=n + 1)
        for n in range(6)
    ]
    return x.space(x.gpu(x.stream(*kernels)), x.host(x.line("main", *calls)))


COPIES = [
    "mltrace-convert --to=chrome",
    "mltrace-convert --to=xplane",
    "mltrace-merge",
    "mltrace-filter",
    "mltrace-filter --kind=kernel",
    "mltrace-filter --name=k0",
]


@pytest.mark.parametrize("data", [trace(job(dur=3_400_000)), space(length_us=3_400_000)], ids=len)
def test_a_duration_over_later_work_is_cut(data):
    result = run("kstats", "--format=json", stdin=data)
    assert sum(row["total_ns"] for row in result.json()) == 700_000
    assert "cut a false duration" in result.stderr
    assert rows("stepstats", "--total", stdin=data)[0]["busy_ns"] == 700_000
    assert not kernel_totals("--min-dur=1ms", stdin=data)
    assert "--strict" in run("kstats", "--strict", stdin=data, status=1).stderr
    for command in COPIES:
        copy = run(*command.split(), stdin=data).stdout
        assert kernel_totals(stdin=copy)["k0"] == (1, 200_000), command


@pytest.mark.parametrize("seed", range(5))
def test_the_order_of_the_file_plays_no_part(seed):
    events = job(dur=3_400_000)
    random.Random(seed).shuffle(events)
    assert kernel_totals(stdin=trace(events))["k0"] == (1, 200_000)
    assert sum(row["self_device_ns"] for row in rows("opstats", stdin=trace(events))) == 700_000


def test_an_annotation_that_ends_with_a_false_duration_is_cut_too():
    drawn = kernel("forward", ORIGIN + 20, 3_400_000, cat="gpu_user_annotation")
    copy = run("mltrace-filter", "--repair", stdin=trace([*job(dur=3_400_000), drawn])).json()
    assert copy["traceEvents"][-1]["dur"] == 200


def test_small_overlaps_and_other_streams_stay_as_recorded():
    beside = kernel("beside", ORIGIN, 5000, stream=9)
    result = run("kstats", "--format=json", stdin=trace([*job(dur=230), beside]))
    totals = {row["name"]: row["total_ns"] for row in result.json()}
    assert (totals["k0"], totals["beside"], result.stderr) == (230_000, 5_000_000, "")


def test_a_track_of_several_streams_is_no_stream():
    events = [kernel("a", 1, 3000, stream=13), kernel("b", 40, 50, stream=14)]
    data = trace({**event, "tid": -1} for event in events)
    assert kernel_totals("--strict", stdin=data) == {"a": (1, 3_000_000), "b": (1, 50_000)}


@pytest.mark.parametrize("data", [trace(job(ts=ORIGIN - 5 * 10**6)), space(-5 * 10**6)], ids=len)
def test_a_start_long_before_the_launch_is_moved(data):
    assert "stamped long before its launch" in run("stepstats", stdin=data).stderr
    copies = [run(*command.split(), stdin=data).stdout for command in COPIES[:-1]]
    for copy in data, *copies:
        (row,) = rows("stepstats", "--total", stdin=copy)
        assert (row["span_ns"], row["busy_ns"]) == (1_110_000, 600_000)


def test_a_filtered_pair_keeps_its_repair():
    events = job()
    whole = events.pop(3)
    del whole["dur"]
    events += [{**whole, "ph": "B"}, {**whole, "ph": "E", "ts": ORIGIN + 3_400_000}]
    copy = run("mltrace-filter", "--name=k0", stdin=trace(events)).json()["traceEvents"]
    assert [(e["ph"], e["ts"] - ORIGIN) for e in copy] == [("B", 20), ("E", 220)]


def test_a_frame_ends_with_its_caller():
    def call(name, ts, dur, own, caller):
        return frame(name, ts, dur, **{"Python id": own, "Python parent id": caller})

    frames = [
        call("main", 1000, 9000, 1, None),
        call("load", 1100, 200, 2, 1),
        call("fetch", 1150, 8850, 3, 2),
        call("train", 2000, 7000, 4, 1),
    ]
    data = trace([*frames, launch(1, 2200), kernel("gemm", 2300, 50, correlation=1)])
    stacks = run("mltrace-stacks", "--metric=device", stdin=data)
    assert stacks.text == "main;train;cudaLaunchKernel;gemm 50\n"
    assert "outlives its call" in stacks.stderr
    (alone,) = json.loads(run("mltrace-filter", "--name=fetch", stdin=data).stdout)["traceEvents"]
    assert alone["dur"] == 150


def test_a_child_one_tick_past_its_parent_is_still_its_child():
    data = trace([op("outer", 1, 100), op("caller", 10, 50), op("callee", 20, 41)])
    own = {row["name"]: row["self_cpu_ns"] for row in rows("opstats", stdin=data)}
    assert own["outer"] == 50_000
    assert 9000 <= own["caller"] <= 10_000
