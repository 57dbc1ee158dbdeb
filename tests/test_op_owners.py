"""The op that work is credited to, and the rows that are no host's."""

import pytest

from support import RECORDED, chrome, kernel_totals, rows, run
from support import xplane as x

US = 1_000_000


def by_op(*args, **how):
    return {row["op"]: row["total_ns"] for row in rows("kstats", "--by=op", *args, **how)}


def test_a_fusion_has_the_op_that_its_program_names():
    ops = by_op(RECORDED / "jax-h200-gpt12.xplane.pb.xz")
    assert round(ops["jit(train_step)/sub"] / 1000) == 4032
    assert round(ops["jit(train_step)/jvp(attention)/dot_general"] / 1000) == 3700
    assert "jit(train_step)" not in ops


@pytest.mark.parametrize("copier", ["mltrace-convert --to=chrome", "mltrace-filter --scrub"])
def test_so_has_one_in_a_graph_and_in_a_copy(copier):
    graphs = RECORDED / "jax-h200-gpt.xplane.pb"
    ops = by_op(graphs)
    assert sum(time for op, time in ops.items() if "/" in op) > 0.95 * sum(ops.values())
    assert by_op(stdin=run(*copier.split(), graphs).stdout) == ops


def test_a_tpu_op_is_its_own_op_and_sparse_cores_count():
    lines = [x.line("XLA Ops", x.event("copy-done.4", US, 5 * US))]
    sparse = x.plane(
        "/device:TPU:0 SparseCore 0", x.line("Sparse Core Ops", x.event("gather", US, 2 * US))
    )
    assert by_op(stdin=x.space(x.tpu(*lines), sparse)) == {"copy-done.4": 5000, "gather": 2000}


def test_within_backward_covers_the_threads_of_autograd():
    path = RECORDED / "torch-h200-detailed.trace.json.gz"
    stacks = run("mltrace-stacks", "--metric=kernel", "--unit=ns", path).text.splitlines()
    want = sum(int(line.split()[-1]) for line in stacks if ": backward;" in line)
    assert sum(time for _, time in kernel_totals("--within=: backward$", path).values()) == want
    assert want > 300_000


@pytest.mark.parametrize("category", ["graph_host_node", "hpu_op", "mtia_counters"])
def test_a_row_of_a_device_is_no_host_time(category):
    data = chrome.trace([chrome.op("aten::mm", 1, 20), chrome.kernel("a", 5, 900, cat=category)])
    assert [row["name"] for row in rows("opstats", stdin=data) if row["self_cpu_ns"]] == [
        "aten::mm"
    ]


def eager_call(name, at, *inside):
    return [
        x.event(f"EagerLocalExecute: {name}", at * US, 50 * US),
        x.event("EagerKernelExecute", (at + 1) * US, 40 * US),
        *(x.event(part, (at + 2 + i) * US, (30 - 2 * i) * US) for i, part in enumerate(inside)),
    ]


def modes(*lines):
    found = rows("modestats", "--by=name", stdin=x.space(x.host(*lines)))
    return {row["name"]: (row["dygraph_ns"], row["static_ns"]) for row in found}


def test_an_eager_call_of_tensorflow_counts_once_with_or_without_its_op():
    calls = eager_call("AddV2", 0) + eager_call("Mul", 100, "Mul:Mul")
    calls += eager_call("__inference_f_9", 200, "FunctionRun", "dense/Relu:Relu")
    assert modes(x.line("python", *calls)) == {
        "AddV2": (40_000, 0),
        "Mul:Mul": (30_000, 0),
        "dense/Relu:Relu": (0, 28_000),
    }


def test_eager_ops_count_beside_the_kernels_of_xla():
    calls = eager_call("AddV2", 0) + eager_call("__inference_f_9", 100, "f:XlaLaunch")
    pool = x.line("pool", x.event("dot", 110 * US, 9 * US, hlo_op="dot", hlo_module="f"))
    assert modes(x.line("python", *calls), pool) == {"AddV2": (40_000, 0), "dot": (0, 9000)}


def paddle_trace():
    def memory(category, ts, size, place="Place(cpu)"):
        event = chrome.span("[memory]", ts, None, category, place=place, increase_bytes=size)
        return {**event, "ph": "i"}

    events = [
        chrome.span("matmul kernel launch[50.000 us]", 100, 50, "DygraphKernelLaunch"),
        memory("Allocate", 110, 4096),
        memory("ReservedAllocate", 110, 1 << 20),
        memory("Free", 120, -1024),
        memory("Allocate", 130, 512, "Place(gpu:0)"),
    ]
    return chrome.trace(events, span_indx="0")


def test_the_memory_of_paddle():
    (row,) = rows("opstats", stdin=paddle_trace())
    assert (row["cpu_bytes"], row["device_bytes"]) == (3072, 512)


def test_a_pattern_matches_the_name_that_opstats_prints():
    assert rows("opstats", "--name=kernel launch", stdin=paddle_trace())
    assert not rows("opstats", "--exclude=kernel launch", stdin=paddle_trace())
