"""modestats on PyTorch, XLA and TensorFlow traces. Paddle's are in test_paddle.py."""

import csv
import json

import pytest

from support import PADDLE, RECORDED, kernel_totals, rows, run, xplane
from support.chrome import annotation, kernel, launch, memcpy, op, step, trace

MODES = "dygraph", "static", "compile"


def figures(*args, **how):
    """(count, ns) for each mode, then the clock."""
    (row,) = rows("modestats", *args, **how)
    return *((row[f"{mode}_count"], row[f"{mode}_ns"]) for mode in MODES), row["clock"]


def launched(name, ts, dur, by="cudaLaunchKernel"):
    return [launch(ts, ts, name=by), kernel(name, ts + 1000, dur, correlation=ts)]


MIXED = trace(
    [
        step(1, 10, 90),
        annotation("Torch-Compiled Region: 0/0", 10, 80),
        op("## Call CompiledFxGraph abc ##", 11, 29),
        annotation("benchmark_all_configs (dynamo_timed)", 12, 8),
        *launched("triton", 13, 500),
        *launched("triton", 30, 20),
        op("aten::relu", 50, 9),
        *launched("relu", 51, 3),
        step(2, 100, 100),
        op("aten::sort", 110, 9),
        *launched("sort", 111, 68),
        *launched("gemm", 120, 9, by="cudaGraphLaunch"),
        memcpy(2000, 5, correlation=120),
    ]
)


def test_autotuning_and_graph_breaks_are_not_static():
    assert figures(stdin=MIXED) == ((2, 71_000), (2, 29_000), (1, 500_000), "device")
    (row,) = rows("modestats", stdin=MIXED)
    assert (row["static_count_pct"], row["static_ns_pct"]) == (50, 29)


@pytest.mark.parametrize(
    ("around", "call", "mode"),
    [
        ("CompiledFunction", "cudaLaunchKernel", "static"),
        ("CompiledFunctionBackward", "cuLaunchKernel", "static"),
        ("CompiledFunctionLike", "cudaLaunchKernel", "dygraph"),
        ("Torch-Compiled Region: 1/0", "cudaLaunchKernel", "static"),
        ("forward", "hipGraphLaunch", "static"),
        ("forward", "cuGraphLaunch", "static"),
        ("dynamo", "cudaGraphLaunch", "compile"),
        ("entire_frame_compile", "cudaLaunchKernel", "compile"),
    ],
)
def test_markers(around, call, mode):
    (row,) = rows("modestats", stdin=trace([op(around, 1, 9), *launched("k", 2, 4, by=call)]))
    assert row[f"{mode}_ns"] == 4000


def test_keys():
    def listed(key):
        table = rows("modestats", "--by", key, stdin=MIXED)
        return [(row[key], row["dygraph_ns"], row["static_ns"]) for row in table]

    assert listed("name")[:2] == [("sort", 68_000, 0), ("relu", 3000, 0)]
    assert listed("op")[:2] == [("aten::sort", 68_000, 0), ("aten::relu", 3000, 0)]
    assert listed("step") == [(1, 3000, 20_000), (2, 68_000, 9000)]
    assert listed("file") == [("standard input", 71_000, 29_000)]


def test_selection():
    assert figures("--step", 2, stdin=MIXED)[:3] == ((1, 68_000), (1, 9000), (0, 0))
    assert figures("--within", "Region", stdin=MIXED)[:2] == ((1, 3000), (1, 20_000))
    assert figures("--kind", "kernel,memcpy", stdin=MIXED)[1] == (3, 34_000)
    assert "--kind" in run("modestats", "--kind", "op", stdin=MIXED, status=2).stderr


def test_the_host_clock_counts_outermost_ops_and_compiled_calls():
    data = trace(
        [
            op("aten::linear", 1, 10),
            op("aten::addmm", 2, 5),
            op("CompiledFunctionBackward", 20, 100),
            annotation("compile_fx (dynamo_timed)", 21, 70),
            op("aten::empty", 22, 2),
            op("## Call CompiledFxGraph a ##", 95, 20),
            op("aten::mm", 96, 10),
        ]
    )
    assert figures(stdin=data) == ((1, 10_000), (1, 30_000), (1, 2000), "host")
    assert figures("--clock", "host", stdin=MIXED) == ((2, 18_000), (2, 22_000), (0, 0), "host")


def test_clocks_are_never_added(save):
    gpu, cpu = save(MIXED, "gpu.json"), save(trace([op("aten::mm", 1, 2)]), "cpu.json")
    assert "--by file" in run("modestats", gpu, cpu, status=1).stderr
    table = rows("modestats", "--by", "file", gpu, cpu)
    assert [row["clock"] for row in table] == ["device", "host"]
    assert figures(gpu, gpu)[0] == (4, 142_000)


def test_a_recorded_cuda_graph():
    path = RECORDED / "torch-h200-graph.trace.json.gz"
    assert figures(path) == ((20, 38_977), (136, 1_577_571), (0, 0), "device")


@pytest.mark.parametrize(("name", "clock"), [("jax-h200-gpt", "device"), ("jax-cpu-gpt", "host")])
@pytest.mark.parametrize("suffix", ["xplane.pb", "trace.json.gz"])
def test_xla_kernels_are_static(name, clock, suffix):
    path = RECORDED / f"{name}.{suffix}"
    count, total = map(sum, zip(*kernel_totals(path).values(), strict=True))
    assert figures(path) == ((0, 0), (count, total), (0, 0), clock)


def test_tensorflow_eager():
    event = xplane.event
    host = xplane.line(
        "python",
        event("EagerKernelExecute", 1000, 2000),
        event("launch", 2000, 100, correlation_id=1),
        event("EagerKernelExecute", 5000, 4000),
        event("ExecutorState::Process", 6000, 2000),
        event("launch", 7000, 100, correlation_id=2),
    )
    stream = xplane.stream(
        xplane.kernel("under_eager", 10_000, 1000, correlation_id=1),
        xplane.kernel("in_function", 20_000, 2000, correlation_id=2),
        xplane.kernel("marked", 30_000, 4000, is_eager=1),
        xplane.kernel("unmarked", 40_000, 8000, is_eager=0),
    )
    data = xplane.space(xplane.host(host), xplane.gpu(stream))
    assert figures(stdin=data) == ((2, 5), (2, 10), (0, 0), "device")


def test_tensorflow_on_a_cpu():
    event = xplane.event
    line = xplane.line(
        "python",
        event("EagerKernelExecute", 1000, 5000),
        event("Add:Add", 2000, 3000, display_name="Add"),
        event("Iterator::Model::Map", 10_000, 90_000, display_name="Iterator::Map"),
        event("dense/Relu:Relu", 20_000, 7000),
    )
    assert figures(stdin=xplane.space(xplane.host(line))) == ((1, 3), (1, 7), (0, 0), "host")


def test_min_static():
    run("modestats", "--min-static", 29, stdin=MIXED)
    result = run("modestats", "--min-static", 29.5, "--by", "op", "--top", 1, stdin=MIXED, status=4)
    assert "29%" in result.stderr and "aten::sort" in result.text
    run("modestats", "--min-static", 101, stdin=MIXED, status=2)
    run("modestats", "--min-static", 1, PADDLE / "no-kernels.paddle_trace.pb", status=4)


@pytest.mark.parametrize(
    ("args", "data", "reason"),
    [
        ((), trace([annotation("idle", 1, 2)]), "no kernels"),
        (("--clock", "device"), trace([op("aten::mm", 1, 2)]), "--clock host"),
        (("--name", "absent"), MIXED, "selection"),
        ((), (PADDLE / "no-kernels.paddle_trace.pb").read_bytes(), "Paddle"),
    ],
)
def test_nothing_to_count_gives_zeros_and_says_why(args, data, reason):
    result = run("modestats", "--format", "json", *args, stdin=data)
    (row,) = result.json()
    assert {value for column, value in row.items() if column != "clock"} == {0}
    assert reason in result.stderr


def test_machine_formats_agree():
    path = PADDLE / "mixed.paddle_trace.pb"
    (row,) = rows("modestats", path)
    assert " ".join(row) == (
        "dygraph_count static_count static_count_pct dygraph_ns static_ns static_ns_pct "
        "compile_count compile_ns clock"
    )
    assert json.loads(run("modestats", "--format", "jsonl", path).text) == row
    for name, delimiter in ("csv", ","), ("tsv", "\t"):
        lines = run("modestats", "--format", name, path).text.splitlines()
        assert list(csv.DictReader(lines, delimiter=delimiter)) == [
            {column: str(value) for column, value in row.items()}
        ]


def test_the_ranks_of_a_merge_are_judged_as_their_files_are():
    paths = RECORDED / "torch-h200-graph.trace.json.gz", RECORDED / "jax-cpu-gpt.xplane.pb"
    merged = run("mltrace-merge", *paths).stdout
    assert "another clock" in run("modestats", stdin=merged, status=1).stderr
    on_host = rows("modestats", "--clock=host", *paths)
    assert rows("modestats", "--clock=host", stdin=merged) == on_host
