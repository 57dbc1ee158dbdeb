"""stepstats: unions, steps, the causes of idle time, gaps and lost events."""

import itertools
import json
import random
from decimal import Decimal

import pytest

from support import DAMAGED, RECORDED, kernel_totals, rows, run, unpacked
from support import xplane as x
from support.chrome import annotation, frame, kernel, launch, memcpy, op, span, step, trace

US = 1000
PLAIN = RECORDED / "torch-h200-plain.trace.json.gz"
CAUSES = ("idle_host", "idle_wait", "idle_short", "idle_unknown")


def table(events, *args):
    return rows("stepstats", *args, stdin=events if isinstance(events, bytes) else trace(events))


def us(row, *names):
    return tuple(row[f"{name}_ns"] / US for name in names)


def launched(number, launch_ts, ts, dur, name="gemm", **args):
    return [launch(number, launch_ts), kernel(name, ts, dur, correlation=number, **args)]


def test_overlapping_streams_count_once():
    (row,) = table(
        [
            kernel("gemm", 100, 50),
            kernel("gemm", 120, 40, stream=8),
            kernel("ncclDevKernel_AllReduce", 140, 50, stream=9),
            memcpy(180, 30, stream=10),
            kernel("Memset (Device)", 250, 5, cat="gpu_memset"),
            kernel("__amd_rocclr_copyBuffer", 255, 7),
            kernel("forward", 0, 900, cat="gpu_user_annotation"),
        ],
        "--columns=+overlap_pct",
    )
    assert (row["rank"], row["device"], row["step"]) == (0, 0, None)
    assert us(row, "span", "busy", "idle", "compute", "comm") == (162, 122, 40, 65, 50)
    assert us(row, "exposed_comm", "exposed_copy") == (30, 27)
    assert row["overlap_pct"] == 40


@pytest.mark.parametrize("seed", range(20))
def test_random_work_agrees_with_counting_microseconds(seed):
    chance = random.Random(seed)
    events = [step(number, 1 + 100 * number, 100) for number in range(4)]
    ticks = {}
    for number in range(1, 60):
        role = chance.choice(["gemm", "nccl", "copy"])
        at, device, length = chance.randrange(1, 401), chance.randrange(2), chance.randrange(1, 30)
        start = at + chance.randrange(200)
        category = "gpu_memcpy" if role == "copy" else "kernel"
        events += launched(number, at, start, length, role, device=device, cat=category)
        for key in (device, (at - 1) // 100), (device, None):
            roles = ticks.setdefault(key, {"gemm": set(), "nccl": set(), "copy": set()})
            roles[role].update(range(start, start + length))
    chance.shuffle(events)

    found = table(events) + table(events, "--total")
    assert len(found) == len(ticks)
    for row in found:
        compute, comm, copy = ticks[row["device"], row.get("step")].values()
        busy = compute | comm | copy
        length = max(busy) + 1 - min(busy)
        assert us(row, "span", "busy", "compute", "comm") == (
            length,
            len(busy),
            len(compute),
            len(comm),
        )
        assert us(row, "exposed_comm", "exposed_copy") == (
            len(comm - compute),
            len(copy - comm - compute),
        )
        anything = set().union(*ticks[row["device"], None].values())
        idle = len(set(range(min(busy), max(busy))) - anything)
        assert sum(us(row, *CAUSES)) == idle
        assert us(row, "idle") == (idle,)
        assert row.get("other_steps_ns", 0) == 1000 * (length - len(busy) - idle)
        assert min(us(row, *CAUSES)) >= 0


def test_a_recording_agrees_with_a_plain_union():
    events = json.loads(unpacked(PLAIN), parse_float=Decimal)["traceEvents"]
    kinds = "kernel", "gpu_memcpy", "gpu_memset"
    work = sorted((e["ts"], e["ts"] + e["dur"]) for e in events if e.get("cat") in kinds)
    edges = list(itertools.accumulate((end for _, end in work), max))
    idle = sum(max(0, start - edge) for (start, _), edge in zip(work[1:], edges, strict=False))
    (total,) = rows("stepstats", "--total", PLAIN)
    assert (total["span_ns"], total["idle_ns"]) == ((edges[-1] - work[0][0]) * US, idle * US)

    steps = rows("stepstats", PLAIN)
    assert [row["step"] for row in steps] == [2, 3, 4]
    assert sum(row["span_ns"] + row["idle_before_ns"] for row in steps) == total["span_ns"]
    assert rows("stepstats", "--step", 3, "--total", PLAIN)[0]["span_ns"] == steps[1]["span_ns"]


@pytest.mark.parametrize("name", ["jax-h200-gpt.xplane.pb", "jax-cpu-gpt.xplane.pb", PLAIN.name])
def test_kernel_sums_are_those_of_kstats(name):
    totals = kernel_totals(RECORDED / name).values()
    (row,) = rows("stepstats", "--total", "--columns=+kernel_count,kernel_ns", RECORDED / name)
    assert row["kernel_count"] == sum(count for count, _ in totals)
    assert row["kernel_ns"] == pytest.approx(sum(ns for _, ns in totals), abs=len(totals))


def test_work_belongs_to_the_step_that_launched_it():
    events = [step(7, 10, 100), step(8, 110, 120), *launched(1, 20, 30, 10)]
    events += launched(2, 100, 150, 10) + launched(3, 200, 205, 10)
    first, second = table(events)
    assert (first["step"], *us(first, "span", "busy", "host_step")) == (7, 130, 20, 100)
    assert (second["step"], *us(second, "span", "idle_before", "host_step")) == (8, 10, 45, 120)
    assert us(first, "launch_delay", "max_launch_delay") == (30, 50)


def test_work_outside_steps_does_not_span_them():
    events = [step(1, 100, 100), *launched(1, 10, 20, 5), *launched(2, 110, 120, 50)]
    inside, outside = table(events + launched(3, 300, 310, 5))
    assert us(inside, "span") == (50,)
    assert (outside["step"], *us(outside, "span", "idle")) == (None, 10, 0)


def test_a_graph_launch_has_one_delay():
    members = [kernel("gemm", 50 + 10 * place, 10, correlation=1) for place in range(5)]
    (row,) = table([launch(1, 10, name="cudaGraphLaunch"), *members])
    assert us(row, "launch_delay", "max_launch_delay") == (40, 40)


@pytest.mark.parametrize(
    ("following", "causes"),
    [
        (launched(2, 290, 300, 10), (100, 0, 0, 0)),
        (launched(2, 201, 205, 10), (5, 0, 0, 0)),
        (launched(2, 20, 300, 10), (0, 100, 0, 0)),
        (launched(2, 229, 300, 10), (30, 70, 0, 0)),
        (launched(2, 20, 204, 10), (0, 0, 4, 0)),
        ([kernel("gemm", 300, 10, correlation=2)], (0, 0, 0, 100)),
        ([launch(2, 150, 145), kernel("gemm", 300, 10, correlation=2)], (100, 0, 0, 0)),
    ],
    ids=["late", "a little late", "queued", "late and queued", "short", "no launch", "slow call"],
)
def test_causes_of_idle_time(following, causes):
    (row,) = table(launched(1, 10, 100, 100) + following)
    assert us(row, *CAUSES) == causes


def test_short_gap_moves_the_threshold():
    (row,) = table(launched(1, 10, 100, 100) + launched(2, 20, 300, 10), "--short-gap=1ms")
    assert us(row, *CAUSES) == (0, 0, 100, 0)


GAPPY = [
    step(1, 1, 2000),
    *launched(1, 5, 10, 10, "first"),
    annotation("metrics", 15, 300),
    op("aten::item", 18, 202),
    op("aten::_local_scalar_dense", 19, 200),
    *launched(2, 315, 320, 10, "second"),
    frame("loader.py(3): read", 330, 900),
    launch(3, 1325, tid=2),
    kernel("third", 1330, 10, correlation=3),
]


def test_gaps_say_what_the_host_did():
    longest, other = table(GAPPY, "--gaps", 5)
    assert (longest["host"], longest["previous"], longest["next"]) == (
        "loader.py(3): read",
        "second",
        "third",
    )
    assert us(longest, "start", "duration", "host") == (329, 1000, 900)
    assert (other["host"], other["cause"], other["step"]) == ("aten::item", "host", 1)
    assert us(other, "duration", "host") == (300, 200)
    assert table(GAPPY, "--gaps", 1) == [longest]


def test_idle_by_host_splits_the_time_that_the_host_caused():
    found = {row["host"]: row["idle_ns"] / US for row in table(GAPPY, "--idle-by-host")}
    assert found == {
        "loader.py(3): read": 900,
        "aten::item": 200,
        "(nothing recorded)": 103,
        "metrics": 95,
        "cudaLaunchKernel": 2,
    }
    assert us(table(GAPPY)[0], "idle_host") == (sum(found.values()),)


def test_the_longest_gaps_of_many_files_in_any_order(save):
    chance = random.Random(1)
    lengths = chance.sample(range(1, 1000), 200)
    paths = []
    for rank in range(4):
        starts = itertools.accumulate((1 + gap for gap in lengths[rank::4]), initial=1)
        events = [kernel("k", start, 1) for start in starts]
        paths.append(save(trace(events, distributedInfo={"rank": rank}), f"{rank}.json"))
    found = rows("stepstats", "--gaps", 7, *paths)
    assert [row["duration_ns"] / US for row in found] == sorted(lengths, reverse=True)[:7]
    assert rows("stepstats", "--gaps", 7, *reversed(paths)) == found


def test_step_marker_numbers_its_own_steps():
    events = [annotation("execute_context_3", 10, 50), annotation("execute_context_1", 100, 50)]
    events += launched(1, 20, 30, 5) + launched(2, 110, 120, 7)
    found = table(events, "--step-marker", "^execute")
    assert [(row["step"], row["busy_ns"]) for row in found] == [(0, 5 * US), (1, 7 * US)]
    assert table(events, "--step-marker", "^execute", "--step", 1)[0]["busy_ns"] == 7 * US
    assert "no span matches" in run("stepstats", "--step-marker=zz", stdin=trace(events)).stderr


def test_by_adds_up_rows(save):
    events = [step(1, 1, 99), *launched(1, 5, 10, 10), *launched(2, 6, 10, 30, device=1)]
    paths = [save(trace(events), name) for name in "ab"]
    assert [(r["step"], r["busy_ns"]) for r in rows("stepstats", "--by=step", *paths)] == [
        (1, 80 * US)
    ]
    by_file = rows("stepstats", "--by=file", *paths)
    assert [(r["file"], r["busy_ns"]) for r in by_file] == [(str(p), 40 * US) for p in paths]


def test_a_tpu_loop_does_not_hide_its_collectives():
    ops = x.line(
        "XLA Ops",
        x.event("while.1", 10_000, 100_000),
        x.event("fusion.2", 12_000, 20_000),
        x.event("psum.7", 32_000, 50_000, shared_stats={"hlo_category": "all-reduce"}),
        x.event("copy-done.1", 82_000, 8_000),
    )
    (row,) = table(x.space(x.tpu(ops)))
    names = "busy_ns", "compute_ns", "exposed_comm_ns", "exposed_copy_ns"
    assert [row[name] for name in names] == [100, 42, 50, 8]


def test_kernels_on_the_host_count_only_where_there_is_no_device():
    host = x.host(x.line("worker", x.event("dot.1", 1000, 9000, hlo_op="dot.1")))
    gpu = x.gpu(x.stream(x.kernel("gemm", 2000, 5000)))
    for planes, wanted in ([host], (None, 9)), ([host, gpu], (0, 5)):
        assert [(row["device"], row["busy_ns"]) for row in table(x.space(*planes))] == [wanted]


def test_paddle_device_work():
    events = [
        span("ProfileStep#3[1.000 ms]", 10, 1000, "ProfileStep"),
        span("cudaLaunchKernel[8.000 us]", 20, 8, "CudaRuntime", **{"correlation id": 7}),
        kernel("sgemm[20.000 us]", 30, 20, cat="Kernel", **{"correlation id": 7}),
        span("cudaMemcpy[8.000 us]", 90, 8, "CudaRuntime", **{"correlation id": 8}),
        kernel("MEMCPY_DtoH[5.000 us]", 100, 5, cat="Memcpy", **{"correlation id": 8}),
    ]
    (row,) = table(trace(events, schemaVersion="1.0.2", span_indx="0"))
    assert (row["device"], row["step"]) == (0, 3)
    assert us(row, "compute", "exposed_copy", "idle_host") == (20, 5, 50)


def test_a_marked_hole_is_not_idle():
    ops = x.line("XLA Ops", x.event("a", 10_000, 10_000), x.event("b", 120_000, 10_000))
    holes = [x.event("Trace Buffers Dropped", start, 40_000) for start in (15_000, 50_000, 125_000)]
    data = x.space(x.tpu(ops, x.line("XLA TraceMe", *holes)))
    for view in [], ["--total"]:
        (row,) = table(data, *view)
        assert (row["span_ns"], row["lost_ns"], row["idle_ns"]) == (120, 70, 30)
    assert table(data, "--gaps", 1)[0]["cause"] == "lost"
    assert "not idle" in run("stepstats", stdin=data).text


def test_an_unmarked_hole_is_warned_of():
    done = run("stepstats", DAMAGED / "D32-dropped-events.xplane.pb")
    assert "gaps may not be idle" in done.stderr
    assert "some idle time was not idle" in done.text


def test_launches_without_kernels_put_a_gap_in_doubt():
    events = [*launched(1, 10, 20, 10), launch(2, 40), launch(3, 60), *launched(4, 500, 510, 10)]
    done = run("stepstats", "--format=json", stdin=trace(events))
    assert us(done.json()[0], *CAUSES) == (0, 0, 0, 480)
    assert "2 of 4 kernel launches (50.0%) have no kernel" in done.stderr


def test_zero_timestamps_do_not_stretch_the_span():
    (row,) = table([kernel("k", 0, 0), kernel("k", 10**15, 5), kernel("k", 10**15 + 10, 5)])
    assert us(row, "span") == (15,)


@pytest.mark.parametrize(
    ("events", "args", "reason"),
    [
        ([op("aten::mm", 1, 5)], [], "CPU-only"),
        ([kernel("k", 1, 5)], ["--name=other"], "matches the selection"),
        ([kernel("k", 1, 5)], ["--gaps=3"], "never idle"),
        ([kernel("k", 1, 5)], ["--idle-by-host"], "no device waited"),
        ([kernel("k", 1, 5)], ["--stragglers"], "no collectives"),
    ],
)
def test_an_empty_table_says_why(events, args, reason):
    done = run("stepstats", "--format=json", *args, stdin=trace(events))
    assert done.json() == []
    assert reason in done.stderr


@pytest.mark.parametrize(
    "args",
    ["--total --stragglers", "--gaps=0", "--short-gap=5", "--step-marker=(", "--kind=op", "--by=x"],
)
def test_usage_errors(args):
    assert not run("stepstats", *args.split(), PLAIN, status=2).stdout


def test_too_many_devices_are_refused():
    events = [kernel("k", 1, 1, device=number) for number in range(1025)]
    assert "1024 devices" in run("stepstats", stdin=trace(events), status=1).stderr


@pytest.mark.unsanitized
def test_memory_does_not_grow_with_the_number_of_files(save):
    path = save(unpacked(PLAIN), "plain.json")
    assert len(rows("stepstats", "--total", "--threads=1", *[path] * 150, memory_mib=24)) == 150


def test_a_merge_keeps_a_rank_whose_kernels_run_on_the_host():
    paths = RECORDED / "jax-cpu-gpt.xplane.pb", RECORDED / "torch-h200-graph.trace.json.gz"
    table = rows("stepstats", "--total", stdin=run("mltrace-merge", *paths).stdout)
    assert [(row["rank"], row["device"]) for row in table] == [(0, None), (1, 0)]
    assert table == rows("stepstats", "--total", *paths)
