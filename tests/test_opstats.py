"""opstats against PyTorch's own answers, and on traces made to show one rule each."""

import json
import random

import pytest

from support import PADDLE, RECORDED, answers, kernel_totals, rows, run, xplane
from support.chrome import (
    allocation,
    annotation,
    frame,
    kernel,
    launch,
    memcpy,
    op,
    span,
    step,
    trace,
)

DETAILED = RECORDED / "torch-h200-detailed.trace.json.gz"
HOST_TIMES = {"self_cpu_ns": "self_cpu_time_total", "cpu_ns": "cpu_time_total"}
DEVICE_TIMES = {"self_device_ns": "self_device_time_total", "device_ns": "device_time_total"}
AMOUNTS = {
    "count": "count",
    "cpu_bytes": "cpu_memory_usage",
    "self_cpu_bytes": "self_cpu_memory_usage",
    "device_bytes": "device_memory_usage",
    "self_device_bytes": "self_device_memory_usage",
    "flops": "flops",
}


def figures(events, *args, columns=("count", "self_cpu_ns", "cpu_ns")):
    table = rows("opstats", *args, stdin=trace(events))
    return {row["name"]: tuple(row[column] for column in columns) for row in table}


def device_figures(events, *args):
    return figures(events, *args, columns=("self_device_ns", "device_ns"))


def assert_same_rows(ours, theirs, times):
    theirs = {(r["name"], str(r["input_shapes"])): r for r in theirs if r["device_type"] == "CPU"}
    ours = {(row["name"], str(row.get("shape"))): row for row in ours}
    assert ours.keys() == theirs.keys()
    for key, row in ours.items():
        for column, field in times.items():
            assert row[column] == pytest.approx(theirs[key][field] * 1000, abs=1), (key, column)
        for column, field in AMOUNTS.items():
            assert (row[column] or 0) == (theirs[key][field] or 0), (key, column)


@pytest.mark.parametrize("scene", ["plain", "detailed"])
def test_every_row_is_pytorchs(scene):
    ours = rows("opstats", RECORDED / f"torch-h200-{scene}.trace.json.gz")
    assert len(ours) == 123
    theirs = answers(f"torch-h200-{scene}")["key_averages"]
    assert_same_rows(ours, theirs, HOST_TIMES | DEVICE_TIMES)


def test_every_row_by_shape_is_pytorchs():
    theirs = answers("torch-h200-detailed")["by_input_shape"]
    assert_same_rows(rows("opstats", "--by", "shape", DETAILED), theirs, HOST_TIMES | DEVICE_TIMES)


def test_legacy_profiler():
    ours = rows("opstats", RECORDED / "torch-h200-legacy.trace.json.gz")
    assert_same_rows(ours, answers("torch-h200-legacy")["key_averages"], HOST_TIMES)


@pytest.mark.parametrize("recording", ["torch-h200-graph", "torch-h200-ddp.rank0"])
def test_each_kernel_is_credited_once(recording):
    path = RECORDED / f"{recording}.trace.json.gz"
    work = kernel_totals("--kind", "kernel,memcpy,memset", path)
    (total,) = rows("opstats", "--total", path)
    assert total["self_device_ns"] == sum(ns for _, ns in work.values()) > 0


def test_table_reads_like_pytorchs():
    ours = run("opstats", "--top", 25, DETAILED).text.splitlines()
    theirs = (RECORDED / "torch-h200-detailed.table.txt").read_text().splitlines()
    assert ours[0].split()[:7] == theirs[1].split()[:7]
    assert ours[1].split()[:10] == theirs[3].split()[:10]
    assert ours[-2:] == [theirs[-2], theirs[-1].replace("CUDA", "device")]


def test_table_leaves_out_what_the_trace_lacks():
    header = run("opstats", stdin=trace([op("a", 1, 2)])).text.splitlines()[0]
    assert header.endswith("CPU time avg  # of Calls")
    (row,) = rows("opstats", stdin=trace([op("a", 1, 2)]))
    assert (row["device_ns"], row["cpu_bytes"], row["flops"]) == (0, None, None)


def test_table_shows_device_memory_without_device_time():
    table = run("opstats", stdin=trace([op("a", 1, 2), allocation(2, 2048, 1)])).text
    assert "Self device Mem" in table
    assert table.count("2.00 KiB") == 2


def test_widths_cut_the_table_alone():
    data = trace([frame("f" * 200, 0, 9), op("n" * 200, 1, 2, **{"Input Dims": [[1] * 60]})])
    flags = "--by", "shape,stack", "--name-width", 20, "--shape-width", 30, "--stack-width", 40
    name, *_, shape, stack = run("opstats", *flags, stdin=data).text.splitlines()[1].split("  ")
    assert (len(name), len(shape), len(stack)) == (20, 30, 40)
    assert rows("opstats", *flags, stdin=data)[0]["name"] == "n" * 200


@pytest.mark.parametrize(
    ("key", "column"),
    [
        ("self_cpu_time_total", "self_cpu_ns"),
        ("cuda_time_total", "device_ns"),
        ("self_device_time_total", "self_device_ns"),
        ("cpu_time", "cpu_mean_ns"),
        ("self_cuda_memory_usage", "self_device_bytes"),
    ],
)
def test_sorts_by_pytorchs_keys(key, column):
    values = [row[column] for row in rows("opstats", "--sort", key, DETAILED)]
    assert values == sorted(values, reverse=True)
    assert values[0] > values[-1]


NESTED = [
    step(7, 0, 100),
    op("linear", 10, 50),
    op("mm", 20, 30),
    launch(1, 25, 5),
    launch(2, 70, 5),
    kernel("gemm", 200, 40, correlation=1),
    memcpy(250, 3, correlation=2, device=1),
]


def test_device_time_goes_to_the_innermost_op():
    assert device_figures(NESTED) == {
        "ProfilerStep*": (3000, 43000),
        "linear": (0, 40000),
        "mm": (40000, 40000),
        "cudaLaunchKernel": (0, 0),
    }
    assert device_figures(NESTED, "--device", 1)["ProfilerStep*"] == (3000, 3000)


def test_work_of_no_op_is_reported():
    data = trace([*NESTED, launch(3, 500), kernel("a", 600, 2, correlation=3), kernel("b", 700, 5)])
    assert "7.00 us of device work is in no row" in run("opstats", stdin=data).stderr
    assert not run("opstats", stdin=trace(NESTED)).stderr


def test_selection_picks_rows_and_leaves_their_times():
    columns = "self_cpu_ns", "device_ns", "self_cpu_pct", "cpu_pct"
    assert figures(NESTED, "--name", "linear", columns=columns) == {
        "linear": (20000, 40000, 40, 100)
    }


def test_top_level_is_among_the_chosen_kinds():
    assert figures(NESTED, "--top-level") == {"ProfilerStep*": (1, 45000, 100000)}
    assert figures(NESTED, "--top-level", "--kind", "op") == {"linear": (1, 20000, 50000)}


def test_total_adds_up_the_rows():
    assert figures(NESTED, "--total") == {"Total": (5, 100000, 190000)}


def test_an_only_child_of_the_same_name_folds_into_its_parent():
    events = [op("div", 0, 10), op("div", 1, 8), op("div", 2, 6), op("empty", 3, 1)]
    assert figures(events) == {"div": (1, 9000, 10000), "empty": (1, 1000, 1000)}
    assert figures([op("div", 0, 10), op("div", 1, 2), op("div", 4, 2)])["div"][0] == 3


def test_recursion_outside_pytorch_counts_every_call():
    events = [span("fib (a.py:1)", i, 10 - 2 * i, "FEE") for i in range(1, 4)]
    assert figures(events) == {"fib (a.py:1)": (3, 8000, 18000)}


def test_bookkeeping_is_left_to_its_caller():
    assert figures([op("a", 0, 10), op("aten::is_leaf", 1, 2)]) == {"a": (1, 10000, 10000)}


def test_python_frames_on_request():
    events = [*NESTED, frame("main", 5, 200), frame("forward", 8, 55)]
    assert figures(events) == figures(NESTED)
    assert figures(events, "--kind", "python", columns=("self_cpu_ns", "self_device_ns")) == {
        "main": (145000, 3000),
        "forward": (55000, 40000),
    }


def stack_rows(events, *args):
    return {
        (r["name"], r["stack"]): r["count"] for r in rows("opstats", *args, stdin=trace(events))
    }


def test_by_stack_keeps_the_innermost_frames():
    events = [frame("main", 0, 99), frame("a", 1, 20), frame("b", 30, 20)]
    events += [frame("f", 2, 10), frame("f", 31, 10), op("mm", 3, 1), op("mm", 32, 1)]
    assert stack_rows(events, "--stack-depth", 1) == {("mm", "f"): 2}
    assert stack_rows(events, "--by", "stack") == {("mm", "f;a;main"): 1, ("mm", "f;b;main"): 1}


def test_by_stack_reads_old_call_stacks():
    events = [span("mm", 1, 2, "Operator", **{"Call stack": "f;a;main"})]
    assert stack_rows(events, "--stack-depth", 2) == {("mm", "f;a"): 1}


def test_missing_shapes_are_explained():
    assert "record_shapes=True" in run("opstats", "--by", "shape", stdin=trace(NESTED)).stderr


@pytest.mark.parametrize(
    ("name", "dims", "values", "flops"),
    [
        ("bmm", [[4, 2, 3], [4, 3, 5]], [], 240),
        ("baddbmm", [[1], [4, 2, 3], [4, 3, 5], [], []], [], 240),
        ("mul", [[], []], [], 1),
        (
            "conv2d",
            [[2, 4, 9, 9], [6, 2, 3, 3], [6], [], [], [], []],
            ["", "", "", "[2, 2]", "[1, 1]", "[1, 1]", "2"],
            2 * 2 * 5 * 5 * 3 * 3 * 2 * 6,
        ),
        ("conv2d", [[2, 4, 9, 9], [6, 2, 3, 3], [6], [], [], [], []], [], None),
        ("conv2d", [[1, 1, 9, 9], [1, 1, 3, 3]], ["", "", "", "[0, 0]", "[0]", "[1]", "1"], None),
        ("mm", [[2**40, 2**40], [2**40, 2]], [], None),
        ("mm", [[-2, 3], [3, 4]], [], None),
        ("mm", [[2, 3]], [], None),
    ],
)
def test_flops(name, dims, values, flops):
    event = op(f"aten::{name}", 1, 2, **{"Input Dims": dims, "Concrete Inputs": values})
    assert rows("opstats", stdin=trace([event]))[0]["flops"] == flops


def test_flops_survive_damaged_args_in_any_order_of_members():
    args = '"args": {"Input Dims": [[2, 3], [3, 4]], "Ev Idx": , "x": 1}'
    head = '"ph": "X", "cat": "cpu_op", "pid": 1, "tid": 1, "dur": 1'
    first = f'{{{head}, "ts": 1, "name": "aten::mm", {args}}}'
    second = f'{{{head}, "ts": 5, {args}, "name": "aten::mm"}}'
    assert rows("opstats", stdin=f"[{first}, {second}]")[0]["flops"] == 96


def test_files_add_up_and_split_again():
    paths = [RECORDED / f"torch-h200-ddp.rank{rank}.trace.json.gz" for rank in (0, 1)]
    alone = [rows("opstats", "--total", path)[0]["self_cpu_ns"] for path in paths]
    assert rows("opstats", "--total", *paths)[0]["self_cpu_ns"] == sum(alone)
    split = rows("opstats", "--total", "--by", "rank", "--sort", "rank", *paths)
    assert [(row["rank"], row["self_cpu_ns"]) for row in split] == list(enumerate(alone))
    merged = run("mltrace-merge", *paths).stdout
    assert rows("opstats", stdin=merged) == rows("opstats", *paths)


def test_by_step():
    events = [step(3, 0, 10), op("a", 1, 2), step(4, 10, 10), op("a", 11, 5)]
    table = rows("opstats", "--by", "step", "--kind", "op", stdin=trace(events))
    assert [(row["step"], row["cpu_ns"]) for row in table] == [(4, 5000), (3, 2000)]


def test_xplane_host_threads():
    thread = xplane.line(
        "python",
        xplane.event("PjitFunction(f)", 1000, 9000),
        xplane.event("cuLaunchKernel", 2000, 1000, correlation_id=5),
    )
    device = xplane.stream(xplane.kernel("fusion", 20000, 4000, correlation_id=5))
    table = rows("opstats", stdin=xplane.space(xplane.host(thread), xplane.gpu(device)))
    assert [(r["name"], r["self_cpu_ns"], r["self_device_ns"]) for r in table] == [
        ("PjitFunction(f)", 8, 4),
        ("cuLaunchKernel", 1, 0),
    ]


def test_an_xla_launch_outside_any_op_takes_the_credit():
    calls = xplane.line("Host Threads/7", xplane.event("hipLaunch", 2000, 1000, correlation_id=5))
    device = xplane.stream(xplane.kernel("fusion", 20000, 4000, correlation_id=5))
    (row,) = rows("opstats", stdin=xplane.space(xplane.host(calls), xplane.gpu(device)))
    assert (row["name"], row["self_device_ns"], row["device_ns"]) == ("hipLaunch", 4, 4)


def test_paddle_gives_one_table_in_both_formats():
    def counts(name):
        return {row["name"]: row["count"] for row in rows("opstats", PADDLE / name)}

    table = counts("mixed.paddle_trace.pb")
    assert table == counts("mixed.paddle_trace.json.gz")
    assert any(name.endswith(" kernel launch") for name in table)


def test_overlapping_children_leave_no_negative_self_time():
    events = [annotation("p", 1, 18), op("a", 1, 10), op("b", 9, 10)]
    assert figures(events)["p"] == (1, 0, 18000)


def test_order_and_overlaps_change_nothing():
    chance = random.Random(5)
    starts = chance.sample(range(1, 5000), 2000)
    events = [op(f"op{chance.randrange(9)}", ts, chance.randrange(300)) for ts in starts]
    table = figures(events)
    assert all(0 <= self_ns <= total_ns for _, self_ns, total_ns in table.values())
    assert figures(sorted(events, key=lambda event: event["ts"])) == table


def test_unmatched_begins_and_ends():
    marks = [
        ("E", "", 1),
        ("B", "a", 2),
        ("B", "b", 3),
        ("E", "b", 5),
        ("E", "a", 9),
        ("B", "c", 10),
    ]
    events = [{"ph": ph, "name": name, "ts": ts, "pid": 1, "tid": 1} for ph, name, ts in marks]
    table = {r["name"]: r["self_cpu_ns"] for r in rows("opstats", stdin=json.dumps(events))}
    assert (table["a"], table["b"]) == (5000, 2000)
    assert min(table.values()) >= 0


def test_nesting_100000_deep():
    depth = 100_000
    events = [op("ab"[i % 2], i + 1, 2 * (depth - i)) for i in range(depth)]
    events += [launch(1, depth, 1), kernel("k", 1, 3, correlation=1)]
    table = figures(events, columns=("count", "self_cpu_ns", "device_ns"))
    assert table["a"] == (depth // 2, depth * 1000, depth // 2 * 3000)


@pytest.mark.parametrize(
    ("events", "args", "advice"),
    [
        ([kernel("k", 1, 2)], [], "run kstats"),
        ([frame("f", 1, 2)], [], "--kind python"),
        ([op("a", 1, 2)], ["--name", "b"], "matches the selection"),
    ],
)
def test_an_empty_table_says_why(events, args, advice):
    result = run("opstats", "--format", "json", *args, stdin=trace(events))
    assert result.json() == []
    assert advice in result.stderr


@pytest.mark.parametrize("args", [("--by", "colour"), ("--stack-depth", 5000), ("--sort", "x")])
def test_usage_errors(args):
    assert not run("opstats", *args, DETAILED, status=2).stdout


def test_pytorchs_rules_hold_in_an_xplane_copy_and_in_a_merge_with_jax():
    path = RECORDED / "torch-h200-graph.trace.json.gz"
    copies = (
        run("mltrace-convert", "--to=xplane", path),
        run("mltrace-merge", path, RECORDED / "jax-h200-gpt.xplane.pb"),
    )
    for copy in copies:
        (row,) = rows("opstats", "--name=^aten::sum$", stdin=copy.stdout)
        assert (row["count"], row["cpu_ns"], row["device_ns"]) == (4, 413_666, 23_200)
