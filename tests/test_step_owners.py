"""Work belongs to the step that launched it, by whatever link a trace has."""

import pytest

from support import RECORDED, rows, run
from support import xplane as x
from support.chrome import kernel, launch, op, step, trace

US = 1_000_000


def by_step(data, *args):
    return {r["step"]: r["count"] for r in rows("kstats", "--by=step", *args, stdin=data)}


def columns(data, names, *args):
    found = rows("stepstats", f"--columns={names}", *args, stdin=data)
    return [tuple(row.values()) for row in found]


def test_a_run_id_links_work_that_runs_late():
    marks = [x.step(n, 100 * n * US, 90 * US) for n in range(3)]
    calls = [x.event("Execute", (100 * n + 5) * US, 10 * US, run_id=7 + n) for n in range(3)]
    work = [
        x.event("dot", (500 + 100 * n + i) * US, US, hlo_op="dot", hlo_module="f", run_id=7 + n)
        for n in range(3)
        for i in range(n + 1)
    ]
    data = x.space(x.host(x.line("main", *marks, *calls), x.line("pool", *work)))
    for copy in data, run("xplane2json", stdin=data).stdout:
        assert by_step(copy) == {0: 1, 1: 2, 2: 3}


def test_the_json_of_jax_has_the_steps_of_its_xplane():
    for name in "jax-cpu-gpt", "jax-h200-gpt":
        tables = [
            rows("kstats", "--by=step", "--columns=step,count", "--sort=step", RECORDED / file)
            for file in (f"{name}.xplane.pb", f"{name}.trace.json.gz")
        ]
        assert tables[0] == tables[1]
        assert len(tables[0]) > 2


def test_the_steps_line_of_a_tpu_serves_for_markers():
    steps = x.line("Steps", *(x.event(str(n), 100 * n * US, 90 * US) for n in range(2)))
    ops = x.line("XLA Ops", *(x.event("fusion", at * US, 5 * US) for at in (10, 110, 120)))
    assert by_step(x.space(x.tpu(steps, ops))) == {0: 1, 1: 2}


def stepping(pid=1000, device=0, start=1000, first_id=1):
    events = []
    for number in range(2):
        at = start + 100 * number
        events.append(step(number + 1, at, 100, pid=pid))
        for late in 10, 80:
            events.append(launch(first_id, at + late, pid=pid))
            events.append(kernel("k", at + late + 5, 5, device=device, correlation=first_id))
            first_id += 1
    return events


def test_a_step_that_is_marked_twice_is_one():
    data = trace([*stepping(), step(1, 1001, 98), step(2, 1101, 98)])
    assert columns(data, "step,kernel_count,host_step_ns") == [(1, 2, 100_000), (2, 2, 100_000)]
    assert rows("mltrace-info", stdin=data)[0]["steps"] == 2


def test_markers_hold_in_their_own_process():
    data = trace(stepping() + stepping(2000, 1, 1030, 1001))
    assert columns(data, "device,step,kernel_count,host_step_ns") == [
        (device, number, 2, 100_000) for device in (0, 1) for number in (1, 2)
    ]


def test_lists_of_steps_and_repeats_add_up():
    data = trace(stepping())
    assert by_step(data, "--step=1,2") == by_step(data, "--step=1", "--step=2") == {1: 2, 2: 2}


def test_work_of_another_step_is_not_idle_time():
    events = [step(1, 0, 100), step(2, 100, 100), launch(1, 1), launch(2, 2), launch(3, 101)]
    events += [
        kernel("a", 200, 10, correlation=1),
        kernel("b", 210, 70, stream=8, correlation=3),
        kernel("a", 290, 10, correlation=2),
    ]
    first, _ = columns(trace(events), "span_ns,busy_ns,idle_ns,other_steps_ns")
    assert first == (100_000, 20_000, 10_000, 70_000)


def test_a_backlog_before_the_first_recorded_work_is_not_idle_time():
    events = [launch(1, 10), kernel("copy", 15, 5, stream=8, cat="gpu_memcpy", correlation=1)]
    events += [launch(2, 20), kernel("gemm", 9020, 100, correlation=2)]
    assert columns(trace(events), "idle_ns,lost_ns") == [(0, 9_000_000)]


def test_the_length_of_a_step_runs_from_the_end_of_the_one_before():
    events = [step(1, 1000, 100), launch(1, 1001), kernel("k", 1002, 498, correlation=1)]
    events += [step(2, 1100, 100), launch(2, 1101), kernel("k", 1500, 300, correlation=2)]
    assert columns(trace(events), "length_ns") == [(498_000,), (300_000,)]


@pytest.mark.parametrize("copier", [None, "mltrace-merge"])
def test_a_trace_of_the_cpu_alone_has_a_step_table(copier):
    events = [step(n, 1000 * n, 1000) for n in (1, 2)]
    for at in 1010, 1500, 2010:
        events += [op("aten::linear", at, 200), op("aten::mm", at + 10, 100)]
    data = run(copier, stdin=trace(events)).stdout if copier else trace(events)
    assert columns(data, "step,device,busy_ns,host_step_ns") == [
        (1, None, 400_000, 1_000_000),
        (2, None, 200_000, 1_000_000),
    ]
