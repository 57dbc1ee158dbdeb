"""What each producer's events are taken to be. The traces follow the layout of real ones."""

import json

import pytest

from support import RECORDED, chrome, kernel_totals, rows, run
from support.chrome import process_name, span, thread_name


def totals(events, kind="kernel"):
    return kernel_totals("--kind", kind, stdin=json.dumps(events))


@pytest.mark.parametrize("names_first", [True, False])
def test_tensorflow_1_counts_each_kernel_and_copy_once(names_first):
    processes = ["/job:localhost/replica:0/task:0/device:GPU:1", "/device:GPU:1/stream:all"]
    processes += ["/device:GPU:1/stream:12", "/device:GPU:1/memcpy"]
    names = [process_name(pid, f"{name} Compute") for pid, name in enumerate(processes)]
    spans = [span("MatMul", 10, 72, "Op", pid) for pid in (0, 1, 2)]
    spans += [span("MEMCPYHtoD", 90, 3, "Op", pid) for pid in (2, 3)]
    events = names + spans if names_first else spans + names
    assert totals(events) == {"MatMul": (1, 72_000)}
    assert totals(events, "memcpy") == {"MEMCPYHtoD": (1, 3000)}
    assert totals(events, "op") == {"MatMul": (1, 72_000)}
    (row,) = rows("kstats", "--by=device,stream", stdin=json.dumps(events))
    assert (row["device"], row["stream"]) == (1, 12)


def test_ascend_leaves_out_its_overlap_analysis():
    events = [
        span("aclnnAdd", "1704161511422904.204", 1.35, pid=800, connection_id=8),
        span("MEMCPY_ASYNC", "1704161511422910.204", 2, pid=800),
        span("EVENT_WAIT", "1704161511422920.204", 50, pid=800),
        span("Computing", "1704161511422904.204", 1.35, pid=4376751100),
        span("Node@launch", "1704161511422804.204", 9, pid=7, connection_id=8),
        process_name(800, "Ascend Hardware"),
        process_name(7, "CANN"),
        process_name(4376751100, "Overlap Analysis"),
    ]
    assert totals(events) == {"aclnnAdd": (1, 1350)}
    assert totals(events, "memcpy") == {"MEMCPY_ASYNC": (1, 2000)}
    assert totals(events, "launch") == {"Node@launch": (1, 9000)}


def test_mtia_parts_compute_from_copies_and_waits():
    names = "pe_exe", "dma_request", "event_wait", "event_record"
    events = [span(name, 10, 4, "mtia_ccp_events", 17, tid) for tid, name in enumerate(names)]
    assert totals(events) == {"pe_exe": (1, 4000)}
    assert totals(events, "memcpy") == {"dma_request": (1, 4000)}


def test_xpu_kernels_reach_their_op():
    events = [
        chrome.op("aten::mm", 1, 20),
        span("urEnqueueKernelLaunch", 2, 3, "xpu_runtime", correlation=4),
        chrome.kernel("gemm_kernel", 30, 5, correlation=4),
    ]
    (row,) = rows("kstats", "--by=op", stdin=json.dumps(events))
    assert (row["op"], row["total_ns"]) == ("aten::mm", 5000)


def test_onnx_runtime_nodes_are_host_time():
    shape = {"stream": "7", "grid_x": "8", "grid_y": "2", "grid_z": "1"}
    events = [
        span("conv_kernel_time", 1, 50, "Node"),
        span("implicit_convolve", 5, 9, "Kernel", -1, -1, **shape),
        span("MemcpyHostToDevice", 2, 1, "Kernel", -1, -1),
    ]
    (row,) = rows("kstats", "--by=name,stream,grid", stdin=json.dumps(events))
    assert (row["name"], row["stream"], row["grid"]) == ("implicit_convolve", 7, "8x2x1")
    assert totals(events, "memcpy") == {"MemcpyHostToDevice": (1, 1000)}


def test_older_jax_json_has_kernels_without_details():
    events = [
        process_name(1, "/device:GPU:0"),
        thread_name(1, 14, "Stream #14(Compute,MemcpyH2D)"),
        thread_name(1, 0xDEADBEEF + 5, "XLA Ops"),
        span("fusion", 1, 4, pid=1, tid=14, correlation_id="1"),
        span("MemcpyH2D", 9, 1, pid=1, tid=14, memcpy_details="size:8"),
        span("fusion", 1, 4, pid=1, tid=0xDEADBEEF + 5),
        {},
    ]
    assert totals(events) == {"fusion": (1, 4000)}


def test_spans_over_kernels_are_not_kernels():
    categories = "gpu_user_annotation", "cuda_sync", "cuda_profiler_range", "kernel"
    assert totals([chrome.kernel("k", 1, 2, cat=cat) for cat in categories]) == {"k": (1, 2000)}


def test_clangs_sums_are_not_ops():
    events = [span("Frontend", 5, 7, tid=1), span("Total Frontend", 0, 7, tid=2)]
    events += [process_name(chrome.HOST_PID, "clang"), thread_name(chrome.HOST_PID, 1, "clang")]
    assert totals(events, "op") == {"Frontend": (1, 7000)}


def edge(phase, ts, name=None):
    event = {"ph": phase, "ts": ts, "pid": 1, "tid": 1}
    return event | {"name": name, "cat": "cpu_op"} if name else event


def test_begins_and_ends_pair_in_order_of_time():
    events = [edge("E", 9), edge("B", 2, "inner"), edge("E", 4, "renamed"), edge("B", 1, "outer")]
    assert totals(events, "op") == {"outer": (1, 8000), "inner": (1, 2000)}


def test_an_end_closes_the_begin_of_its_own_name():
    events = [edge("B", 1, "a"), edge("B", 2, "b"), edge("E", 4, "a"), edge("E", 9, "b")]
    assert totals(events, "op") == {"a": (1, 3000), "b": (1, 7000)}


def test_unmatched_begins_and_ends_are_reported():
    text = json.dumps([edge("E", 1), edge("B", 2, "a"), edge("E", 3), edge("B", 4, "open")])
    assert kernel_totals("--kind=op", stdin=text) == {"a": (1, 1000)}
    warnings = run("kstats", "--kind=op", stdin=text).stderr
    assert "never ends" in warnings
    assert "never began" in warnings


def test_events_one_to_a_line_are_a_trace():
    text = "".join(json.dumps(chrome.kernel("k", ts, 1)) + "\n" for ts in (1, 5, 9))
    assert kernel_totals("--strict", stdin=text) == {"k": (3, 3000)}


def test_jaxs_cap_on_events_is_noticed():
    event = json.dumps(span("x", 1, 1, pid=701, tid=1), separators=(",", ":"))
    head = "[" + json.dumps(process_name(701, "/host:CPU"))
    assert ".xplane.pb" in run("kstats", stdin=head + f",{event}" * 10**6 + "]").stderr


def test_a_member_beyond_the_limit_on_events_is_passed_over():
    bulk = {"sources": ['}"]' * 1000] * 5000}
    assert kernel_totals(stdin=chrome.trace([chrome.kernel("k", 1, 1)], file_info=bulk)) == {
        "k": (1, 1000)
    }


@pytest.mark.parametrize("tool", ["mltrace-merge", "mltrace-convert --to=xplane"])
def test_tensorflow_1_keeps_its_stream_and_mode_when_rewritten(tool):
    events = [process_name(2, "/device:GPU:0/stream:12 Compute"), span("MatMul", 10, 7, "Op", 2, 0)]
    trace = run(*tool.split(), stdin=json.dumps(events)).stdout
    assert [row["stream"] for row in rows("kstats", "--by=stream", stdin=trace)] == [12]
    assert rows("modestats", stdin=trace)[0]["static_ns"] == 7000


def test_ascend_kernels_reach_their_op_and_step_by_flows():
    arrow = {"name": "torch_to_npu", "cat": "async_npu", "id": 1704161511422904204, "bp": "e"}
    events = [
        chrome.op("ProfilerStep#4", 1, 20),
        chrome.op("aclnnAdd", 5, 3),
        arrow | {"ph": "s", "pid": chrome.HOST_PID, "tid": chrome.HOST_TID, "ts": "5"},
        span("Add", "30", 2, pid=800, tid=3, connection_id=8),
        arrow | {"ph": "f", "pid": 800, "tid": 3, "ts": "30"},
        process_name(800, "Ascend Hardware"),
    ]
    text = json.dumps(events)
    for trace in text, run("mltrace-filter", "--step=4", stdin=text).stdout:
        (row,) = rows("kstats", "--by=op,step", stdin=trace)
        assert (row["op"], row["step"], row["total_ns"]) == ("aclnnAdd", 4, 2000)


def test_old_tensorflows_groups_are_its_steps():
    events = [process_name(1, "/device:GPU:0"), thread_name(1, 14, "Stream #14")]
    events += [span("k", ts, 1, pid=1, tid=14, group_id=str(ts // 4)) for ts in (1, 3, 5)]
    assert rows("mltrace-info", stdin=json.dumps(events))[0]["steps"] == 2


@pytest.mark.parametrize("names", [[], [process_name(1, "/device:GPU:0")]])
def test_jax_json_without_its_names_keeps_its_kernels(names):
    events = [span("fusion", 1, 4, pid=pid, tid=14, kernel_details="regs:8") for pid in (1, 701)]
    assert totals(names + events) == {"fusion": (1, 4000)}


def test_ascend_steps_hold_the_work_of_the_backward_thread():
    arrow = {"name": "torch_to_npu", "cat": "async_npu", "id": 7, "bp": "e"}
    events = [
        chrome.op("ProfilerStep#4", 1, 20),
        span("aclnnMm", 5, 3, "cpu_op", chrome.HOST_PID, 99),
        arrow | {"ph": "s", "pid": chrome.HOST_PID, "tid": 99, "ts": "5"},
        span("MatMul", "30", 2, pid=800, tid=3),
        arrow | {"ph": "f", "pid": 800, "tid": 3, "ts": "30"},
        process_name(800, "Ascend Hardware"),
    ]
    (row,) = rows("stepstats", stdin=json.dumps(events))
    assert (row["step"], row["busy_ns"], row["launch_delay_ns"]) == (4, 2000, 25_000)


def test_ascend_does_not_blame_the_device_for_the_hosts_queue():
    arrow = {"name": "torch_to_npu", "cat": "async_npu", "id": 7, "bp": "e"}
    events = [
        span("Cast", "1", 9, pid=800, tid=3),
        chrome.op("aclnnMm", 50, 10),
        arrow | {"ph": "s", "pid": chrome.HOST_PID, "tid": chrome.HOST_TID, "ts": "50"},
        span("MatMul", "500", 2, pid=800, tid=3),
        arrow | {"ph": "f", "pid": 800, "tid": 3, "ts": "500"},
        process_name(800, "Ascend Hardware"),
    ]
    (row,) = rows("stepstats", stdin=json.dumps(events))
    causes = [row[f"idle_{cause}_ns"] for cause in ("host", "wait", "unknown")]
    assert causes == [50_000, 0, 440_000]


@pytest.mark.parametrize(
    "command",
    [
        "opstats --by shape",
        "opstats --by stack",
        "mltrace-stacks --frames python",
        "roofstats",
        "memstats",
    ],
)
def test_the_legacy_profiler_is_advised_no_switch(command):
    advice = run(*command.split(), RECORDED / "torch-h200-legacy.trace.json.gz").stderr
    assert "torch.profiler does" in advice
    assert "=True" not in advice
