"""mltrace-stacks: what the stacks are, and that each format carries them."""

import gzip
import json
import re
from collections import Counter

import pytest

from support import PADDLE, RECORDED, kernel_totals, rows, run, unpacked, xplane
from support.chrome import annotation, frame, kernel, launch, memcpy, op, step, trace
from support.stacks import HOSTILE_NAMES, folded, parse_folded

DETAILED = RECORDED / "torch-h200-detailed.trace.json.gz"
TRACES = [
    DETAILED,
    RECORDED / "torch-h200-graph.trace.json.gz",
    RECORDED / "jax-h200-gpt.xplane.pb",
    RECORDED / "jax-h200-gpt.trace.json.gz",
    RECORDED / "jax-cpu-gpt.xplane.pb",
    PADDLE / "mixed.paddle_trace.pb",
]

MODEL = [
    frame("train.py(9): main", 1, 200),
    step(3, 10, 150),
    frame("nn.Module: Linear_0", 20, 80),
    frame("<built-in method mm of Tensor object at 0x7f94>", 25, 70),
    op("aten::mm", 30, 50),
    launch(1, 40, 5),
    kernel("void gemm<float>(int)", 300, 7, correlation=1),
    launch(2, 120, 2, name="cudaMemcpyAsync"),
    memcpy(310, 3, name="Memcpy", correlation=2),
    kernel("early", 5, 2, correlation=99),
]
STEP = ("train.py(9): main", "ProfilerStep*")
MM = (*STEP, "nn.Module: Linear_0", "<built-in method mm of Tensor object>", "aten::mm")


def stacks(events, *args):
    return folded(*args, stdin=trace(events))


def test_host_time_is_each_spans_self_time():
    assert stacks(MODEL) == {
        STEP: 98,
        MM: 45,
        (*MM, "cudaLaunchKernel"): 5,
        (*STEP, "cudaMemcpyAsync"): 2,
    }


def test_stacks_run_from_python_down_to_the_kernel():
    kernels = {(*MM, "cudaLaunchKernel", "void gemm<float>(int)"): 7, ("(no launch)", "early"): 2}
    assert stacks(MODEL, "--metric", "kernel") == kernels
    assert stacks(MODEL, "--metric", "device") == {
        **kernels,
        (*STEP, "cudaMemcpyAsync", "Memcpy"): 3,
    }


def test_ops_alone_and_short_names():
    assert stacks(MODEL, "--metric", "kernel", "--frames", "ops", "--short", "--step", 3) == {
        ("ProfilerStep*", "aten::mm", "cudaLaunchKernel", "gemm"): 7
    }


def test_python_frames_have_weight_on_request():
    assert stacks(MODEL, "--kind", "python") == {
        MM[:1]: 120,
        (MM[0], MM[2]): 10,
        (MM[0], *MM[2:4]): 70,
    }


def test_a_frame_that_straddles_an_annotation_loses_neither():
    events = [frame("main", 1, 99), annotation("a", 10, 20), frame("late", 20, 30)]
    events += [op("inside", 22, 2), op("after", 40, 3)]
    assert stacks(events) == {
        ("main", "a"): 18,
        ("main", "a", "late", "inside"): 2,
        ("main", "late", "after"): 3,
    }


def test_backward_ops_go_under_the_frame_that_waits_for_them():
    link = {"Sequence number": 4, "Fwd thread id": 1, "tid": 2}
    events = [frame("forward", 1, 9), op("aten::mm", 2, 3, **{"Sequence number": 4})]
    events += [frame("backward", 20, 30), op("MmBackward0", 22, 8, **link)]
    assert stacks(events) == {("forward", "aten::mm"): 3, ("backward", "MmBackward0"): 8}
    assert stacks(events, "--frames", "python") == {("forward",): 11}


@pytest.mark.parametrize("with_call_stacks", [True, False])
def test_python_frames_are_those_of_export_stacks(with_call_stacks):
    data = unpacked(DETAILED)
    if not with_call_stacks:
        data = data.replace(b'"Call stack"', b'"unknown"')
    theirs, events = Counter(), Counter()
    for stack, weight in parse_folded(unpacked(RECORDED / "torch-h200-detailed.stacks.txt.gz")):
        theirs[stack] += weight
    for row in rows("opstats", "--total", "--stack-depth", 100, stdin=data):
        events[tuple((row["stack"] or "").replace(" ", "_").split(";")[::-1])] = row["count"]
    ours = folded("--frames", "python", "--unit", "ns", stdin=data)
    assert ours.keys() == theirs.keys()
    # PyTorch cuts each event down to whole microseconds.
    for stack, ns in ours.items():
        assert 0 <= ns / 1000 - theirs[stack] < events[stack], stack


def test_time_without_a_python_stack_is_reported():
    data = trace([*MODEL, op("aside", 1, 4, tid=2)])
    assert (
        "4.00 us has no Python stack"
        in run("mltrace-stacks", "--frames", "python", stdin=data).stderr
    )


@pytest.mark.parametrize("path", TRACES, ids=lambda path: path.name)
def test_weights_add_up_to_the_tables(path):
    for metric, kinds in (("kernel", "kernel"), ("device", "kernel,memcpy,memset")):
        table = kernel_totals("--kind", kinds, path)
        total = sum(folded("--metric", metric, "--unit", "ns", path).values())
        assert total == pytest.approx(sum(ns for _, ns in table.values()), abs=len(table) / 2)
    host = rows("opstats", "--total", path)[0]["self_cpu_ns"]
    assert sum(folded("--unit", "ns", path).values()) == host
    assert sum(folded(path).values()) == (host + 500) // 1000


def test_many_short_stacks_are_not_rounded_away():
    assert sum(stacks([op(f"op{i}", i + 1, 0.4) for i in range(100)]).values()) == 40


def test_files_add_up():
    once = folded("--unit", "ns", DETAILED)
    assert folded("--unit", "ns", DETAILED, DETAILED) == {key: 2 * ns for key, ns in once.items()}


def test_xla_kernels_go_under_module_scopes_and_hlo_op():
    stats = {"hlo_module": "jit_f", "name": "jit(f)/jvp(a/b)/dot", "hlo_op": "fusion.1"}
    data = xplane.space(xplane.gpu(xplane.stream(xplane.kernel("gemm", 1000, 5000, **stats))))
    assert folded("--metric", "kernel", "--unit", "ns", stdin=data) == {
        ("jit_f", "jit(f)", "jvp(a/b)", "dot", "fusion.1", "gemm"): 5
    }


def test_xla_work_has_the_python_stack_of_its_launch():
    thread = xplane.line(
        "python",
        xplane.event("$profiler.py:1 __init__", 1000, 2000),
        xplane.step(1, 2000, 90000),
        xplane.event("$model.py:5 run", 10000, 9000),
        xplane.event("cuLaunchKernel", 11000, 1000, correlation_id=1),
        xplane.event("cuLaunchKernel", 30000, 1000, correlation_id=2),
    )
    work = [xplane.kernel("k", 40000 * i, 5000, correlation_id=i) for i in (1, 2)]
    data = xplane.space(xplane.host(thread), xplane.gpu(xplane.stream(*work)))
    flags = "--frames", "python", "--metric", "kernel", "--unit", "ns"
    assert folded(*flags, stdin=data) == {("$model.py:5_run",): 5}


def test_tpu_ops_go_under_their_program_by_self_time():
    programs = xplane.line("XLA Modules", xplane.event("jit_f(12)", 1000, 90000, _c=1, _ct=12))
    ops = xplane.line(
        "XLA Ops",
        xplane.event("while", 2000, 9000),
        xplane.event("add.1", 3000, 4000, shared_stats={"tf_op": "jit(f)/while/add:"}),
    )
    data = xplane.space(xplane.tpu(programs, ops))
    assert folded("--metric", "kernel", "--unit", "ns", stdin=data) == {
        ("jit_f", "while"): 5,
        ("jit_f", "jit(f)", "while", "add", "add.1"): 4,
    }


def test_names_cannot_break_folded_lines():
    names = ["a;b", "a\r\nb", "stream 7", "x 1.5 2", "", "\x1b[2J"]
    assert sorted(stacks([op(name, 10 * i + 1, 2) for i, name in enumerate(names)])) == [
        ("(unnamed)",),
        ("\\x1b[2J",),
        ("a\\r\\nb",),
        ("a_b",),
        ("stream_7",),
        ("x_1.5_2",),
    ]


@pytest.mark.parametrize("make", [op, frame])
def test_nesting_100000_deep(make):
    depth = 100_000
    events = [make(f"f{i}", i + 1, 2 * (depth - i)) for i in range(depth)]
    events += [launch(1, depth, 1), kernel("k", 1, 3, correlation=1)]
    result = run("mltrace-stacks", "--metric", "kernel", stdin=trace(events))
    ((stack, weight),) = parse_folded(result.stdout)
    assert (len(stack), stack[-1], weight) == (2000, "(deeper frames)", 3)
    assert "deeper than 1999 frames" in result.stderr
    assert sum(stacks(events).values()) == (2 * depth if make is op else 1)


def test_overlapping_children_leave_no_negative_weight():
    assert stacks([op("p", 1, 18), op("a", 1, 10), op("b", 9, 10)]) == {
        ("p", "a"): 10,
        ("p", "b"): 10,
    }


def test_pprof_is_gzipped_once_whatever_its_name(tmp_path):
    piped = gzip.decompress(run("mltrace-stacks", "--to", "pprof", DETAILED).stdout)
    assert b"\x0bnanoseconds" in piped
    for name in ("host.pb.gz", "host.pprof"):
        run("mltrace-stacks", "-o", tmp_path / name, DETAILED)
        assert gzip.decompress((tmp_path / name).read_bytes()) == piped


def graph_data(page):
    return json.loads(re.search(r'<script type="application/json">(.*?)</script>', page)[1])


def test_html_holds_names_as_data_and_fetches_nothing(tmp_path):
    data = trace([op(name, 10 * i + 1, 2) for i, name in enumerate(HOSTILE_NAMES)])
    run("mltrace-stacks", "-o", tmp_path / "flame.html", stdin=data)
    page = (tmp_path / "flame.html").read_text()
    assert sorted(graph_data(page)["names"]) == sorted(HOSTILE_NAMES)
    assert page.count("</script") == 2
    assert not re.search(r"<img|<!--|https?:|url\(", page)


def test_a_large_graph_loses_its_narrowest_frames():
    events = [op(f"{i:01000}", 10_000 * i + 1, i + 1) for i in range(9000)]
    page = run("mltrace-stacks", "--to", "html", stdin=trace(events)).text
    data = graph_data(page)
    assert 8 << 20 < len(page) < (8 << 20) + 20_000
    assert data["frames"][0] == sum(range(9001)) * 1000
    assert sorted(map(int, data["names"])) == list(range(data["leftOut"], 9000))


@pytest.mark.parametrize(
    ("args", "advice"),
    [
        (["--metric", "kernel"], "try --metric cpu"),
        (["--frames", "python"], "with_stack=True"),
        (["--name", "b"], "matches the selection"),
    ],
)
def test_an_empty_graph_says_why(args, advice):
    result = run("mltrace-stacks", *args, stdin=trace([op("a", 1, 2)]))
    assert (result.stdout, advice in result.stderr) == (b"", True)


@pytest.mark.parametrize("flag", ["--metric", "--frames", "--to", "--unit"])
def test_usage_errors(flag):
    assert not run("mltrace-stacks", flag, "other", DETAILED, status=2).stdout
