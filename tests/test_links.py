"""Launch links, nesting, steps and self time, seen through the selection and kstats's keys."""

import json
import random
from collections import Counter
from decimal import Decimal

import pytest

from support import RECORDED, kernel_totals, rows, unpacked, xplane
from support.chrome import annotation, frame, kernel, launch, op, span, step, trace
from support.xplane import event, line


def keyed(key, *args, **how):
    """{name: its key} for events whose names are all different."""
    return {row["name"]: row[key] for row in rows("kstats", "--by", f"name,{key}", *args, **how)}


def names(*args, **how):
    return set(kernel_totals(*args, **how))


STEPS = trace(
    [
        step(7, 100, 100),
        step(8, 200, 100),
        frame("train.py(3): forward", 105, 30),
        annotation("block", 110, 40),
        op("aten::linear", 120, 20),
        op("aten::addmm", 121, 10),
        launch(1, 122),
        launch(2, 145, name="cudaGraphLaunch"),
        op("Backward", 190, 50, tid=2),
        launch(3, 199, dur=5, tid=2),
        launch(4, 210, tid=2),
        launch(5, 300),
        kernel("late", 250, 1, correlation=1),
        kernel("graph_a", 260, 2, correlation=2),
        kernel("graph_b", 270, 3, correlation=2),
        kernel("straddles", 280, 4, correlation=3),
        kernel("backward", 290, 5, correlation=4, device=1),
        kernel("after", 310, 6, correlation=5),
        kernel("orphan", 150, 7, correlation=99),
    ]
)


def test_work_belongs_to_the_step_in_which_its_launch_starts():
    in_first = dict.fromkeys(["late", "graph_a", "graph_b", "straddles"], 7)
    assert keyed("step", stdin=STEPS) == in_first | {"backward": 8, "after": None, "orphan": None}
    assert names("--step", 7, stdin=STEPS) == set(in_first)
    assert names("--step", "7-8", stdin=STEPS) == {*in_first, "backward"}
    assert names("--step", 7, "--kind", "python", stdin=STEPS) == {"train.py(3): forward"}


def test_work_belongs_to_the_innermost_op_around_its_launch():
    owners = keyed("op", stdin=STEPS)
    assert (owners["late"], owners["graph_b"]) == ("aten::addmm", "block")
    assert (owners["backward"], owners["orphan"]) == ("Backward", "(unattributed)")


@pytest.mark.parametrize(
    ("args", "wanted"),
    [
        (("--within", "^block$"), {"late", "graph_a", "graph_b"}),
        (("--within", "forward"), {"late"}),
        (("--within", "GraphLaunch"), {"graph_a", "graph_b"}),
        (("--within", "Backward", "--step", 8), {"backward"}),
        (("--within", "addmm", "--kind", "op,launch"), {"aten::addmm", "cudaLaunchKernel"}),
        (("--within", "late"), set()),
        (("--device", 1), {"backward"}),
        (("--start", "160us", "--end", "180us"), {"graph_a", "graph_b"}),
        (("--start", "160us", "--step", 7, "--min-dur", "3us"), {"graph_b", "straddles"}),
        (("--name", "^graph", "--exclude", "b$"), {"graph_a"}),
    ],
)
def test_selection(args, wanted):
    assert names(*args, stdin=STEPS) == wanted


def test_a_window_ignores_times_that_were_never_set():
    now = 1_700_000_000_000_000
    events = [kernel("unset", 0, 0), kernel("zero", 0, 5), kernel("first", now, 1)]
    data = trace([*events, kernel("second", now + 10, 1)])
    assert names("--end", "5us", stdin=data) == {"first"}
    assert names(stdin=data) == {"unset", "zero", "first", "second"}
    assert names("--end", "5us", stdin=trace([kernel("a", 0, 1), kernel("b", 9, 1)])) == {"a"}


def test_ids_and_steps_hold_within_a_rank():
    events = []
    for rank in 0, 1:
        host, device = 100 + rank, 200 + rank
        for pid in host, device:
            args = {"name": "python", "rank": rank}
            events.append({"ph": "M", "name": "process_name", "pid": pid, "args": args})
        events += [step(10 + rank, 1, 50, pid=host), launch(1, 5 + rank, pid=host)]
        events.append(span(f"k{rank}", 60, 1, "kernel", pid=device, correlation=1))
    assert keyed("step", stdin=trace(events)) == {"k0": 10, "k1": 11}


def test_an_id_that_is_used_again_links_to_the_latest_launch():
    events = [step(1, 1, 9), launch(5, 2), step(2, 10, 9), launch(5, 12)]
    kernels = [kernel("skewed", 1, 1, correlation=5), kernel("again", 14, 1, correlation=5)]
    assert keyed("step", stdin=trace(events + kernels)) == {"skewed": 1, "again": 2}


def test_recorded_steps_match_a_plain_count():
    path = RECORDED / "torch-h200-plain.trace.json.gz"
    events = json.loads(unpacked(path), parse_float=Decimal)["traceEvents"]

    def of(*categories):
        return [each for each in events if each.get("cat") in categories]

    launches = {e["args"]["correlation"]: e["ts"] for e in of("cuda_runtime", "cuda_driver")}
    wanted = Counter()
    for marker in of("user_annotation"):
        if marker["name"].startswith("ProfilerStep#"):
            wanted[int(marker["name"].partition("#")[2])] = sum(
                each["dur"] * 1000
                for each in of("kernel")
                if 0 <= launches[each["args"]["correlation"]] - marker["ts"] < marker["dur"]
            )
    assert len(wanted) > 1
    assert {row["step"]: row["total_ns"] for row in rows("kstats", "--by", "step", path)} == wanted


def test_random_overlaps_against_the_definitions():
    generator = random.Random(5)
    ops = [(generator.randrange(1, 3000), generator.randrange(60), f"op{i}") for i in range(600)]
    calls = [(generator.randrange(1, 3000), 1, f"k{i}") for i in range(300)]
    events = [op(name, ts, dur) for ts, dur, name in ops]
    for number, (ts, _, name) in enumerate(calls):
        events += [launch(number, ts), kernel(name, 5000 + number, 1, correlation=number)]

    owners, stack = {}, []
    for ts, dur, name in sorted(ops + calls, key=lambda each: (each[0], -each[1])):
        while stack and (ts >= stack[-1][0] or ts + dur > stack[-1][0]):
            stack.pop()
        if name.startswith("k"):
            around = [outer for _, outer in stack if outer.startswith("op")]
            owners[name] = around[-1] if around else "(unattributed)"
        stack.append((ts + dur, name))
    assert keyed("op", stdin=trace(events)) == owners

    chosen = [(ts, ts + dur) for ts, dur, name in ops if name.endswith("7")]
    inside = {name for ts, _, name in calls if any(a <= ts < b for a, b in chosen)}
    assert names("--within", "^op.*7$", stdin=trace(events)) == inside


def test_deep_nesting(save):
    depth = 100_000
    events = [op("outer" if i == 0 else "inner", 1 + i, 2 * (depth - i) + 9) for i in range(depth)]
    events += [step(3, 1, 3 * depth), launch(1, depth + 2), kernel("k", 9, 1, correlation=1)]
    path = save(trace(events))
    assert keyed("op", "--within", "outer", "--step", 3, path) == {"k": "inner"}


def test_xla_flows_carry_the_step_to_other_threads():
    main = line(
        "main",
        xplane.step(1, 1000, 1000),
        event("dispatch", 1100, 100, _p=5, _pt=7),
        xplane.step(2, 2000, 5000),
        event("other type", 2100, 100, _p=5, _pt=8),
    )
    worker = line(
        "worker",
        event("execute", 3000, 900, _c=5, _ct=7),
        event("launch", 3100, 100, correlation_id=1),
        event("launch", 4100, 100, correlation_id=2),
    )
    stream = xplane.stream(
        xplane.kernel("caused", 8000, 1000, correlation_id=1),
        xplane.kernel("by time", 9000, 1000, correlation_id=2),
    )
    data = xplane.space(xplane.host(main, worker), xplane.gpu(stream))
    assert keyed("step", stdin=data) == {"caused": 1, "by time": 2}
    assert names("--within", "dispatch", stdin=data) == {"caused"}


def test_flows_that_form_a_circle():
    first = line("a", event("x", 1000, 900, _p=1, _c=2), event("self", 1100, 100, _p=3, _c=3))
    second = line("b", event("y", 1000, 900, _p=2, _c=1), event("k", 1100, 1, hlo_op="k"))
    data = xplane.space(xplane.host(first, second, line("c", xplane.step(4, 500, 5000))))
    assert keyed("step", "--within", "^[xy]$", stdin=data) == {"k": 4}


@pytest.mark.parametrize(("marker", "number"), [({"step_num": 12}, 12), ({}, 3)])
def test_old_tensorflow_groups_are_steps(marker, number):
    host = xplane.host(line("main", event("root", 1000, 100, group_id=3, **marker)))
    stream = xplane.stream(xplane.kernel("k", 9000, 1000, correlation_id=9, group_id=3))
    assert keyed("step", stdin=xplane.space(host, xplane.gpu(stream))) == {"k": number}


def test_tpu_ops_reach_their_step_through_their_program():
    main = line("main", xplane.step(1, 1000, 1000), event("enqueue", 1100, 100, _p=1, _pt=12))
    later = line("later", xplane.step(2, 2000, 90_000))
    device = xplane.tpu(
        line("XLA Modules", event("jit_f(1)", 5000, 20_000, _c=1, _ct=12)),
        line("XLA Ops", event("while", 6000, 9000), event("body", 7000, 2000)),
    )
    data = xplane.space(xplane.host(main, later), device)
    assert keyed("step", stdin=data) == {"while": 1, "body": 1}
    assert kernel_totals("--within", "enqueue", stdin=data) == {"while": (1, 7), "body": (1, 2)}


def tpu_trace(*ops):
    return xplane.space(xplane.tpu(line("XLA Ops", *ops)))


def test_self_time_is_on_the_devices_clock_and_ignores_the_selection():
    data = tpu_trace(
        event("body", 2000, 1000, device_offset_ps=51_000, device_duration_ps=4000),
        event("while", 1000, 9000, device_offset_ps=50_000, device_duration_ps=20_000),
    )
    assert kernel_totals(stdin=data) == {"while": (1, 16), "body": (1, 4)}
    assert kernel_totals("--name", "while", stdin=data) == {"while": (1, 16)}
    assert rows("modestats", "--name", "while", stdin=data)[0]["static_ns"] == 16


def test_self_time_is_never_negative():
    data = tpu_trace(event("outer", 0, 10_000), event("a", 1000, 7000), event("b", 2000, 8000))
    assert kernel_totals(stdin=data) == {"outer": (1, 0), "a": (1, 7), "b": (1, 8)}
