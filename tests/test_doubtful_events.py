"""Events that are valid but suspect bring a warning, and change no total."""

import json

import pytest

from support import RECORDED, chrome, kernel_totals, run
from support.chrome import kernel, launch, op


def warnings(tool, events, *args):
    return run(tool, "--strict", *args, stdin=chrome.trace(events)).stderr


@pytest.mark.parametrize("tool", ["kstats", "mltrace-info"])
def test_a_kernel_listed_twice_is_counted_twice(tool):
    events = [kernel("gemm", 1, 2), kernel("add", 5, 1), kernel("gemm", 1, 2)]
    assert "listed twice, and both are counted: gemm" in warnings(tool, events)
    assert kernel_totals(stdin=chrome.trace(events))["gemm"] == (2, 4000)


def test_ops_are_twice_only_if_their_text_is_the_same():
    assert "twice" in warnings("kstats", [op("mm", 1, 2, id=1)] * 2, "--kind=op")
    assert not warnings("kstats", [op("mm", 1, 2, id=1), op("mm", 1, 2, id=2)], "--kind=op")


def test_a_flow_that_starts_twice():
    start = {"ph": "s", "id": 5, "pid": 1, "tid": 1, "ts": 3, "cat": "ac2g", "name": "ac2g"}
    assert "twice" in warnings("mltrace-info", [start, start])


@pytest.mark.parametrize("command", ["kstats --by=op", "modestats", "mltrace-info"])
def test_work_with_no_launch_unless_it_was_queued_earlier(command):
    tool, *args = command.split()
    events = [kernel("queued", 1, 1, correlation=3), launch(4, 2), kernel("k", 5, 1, correlation=4)]
    assert not warnings(tool, events, *args)
    events += [kernel("lone", ts, 1, correlation=ts) for ts in (8, 9)]
    assert "no recorded launch, so its step, op and mode are unknown (2 times" in warnings(
        tool, events, *args
    )


def test_launches_with_no_kernel_are_given_as_a_share():
    events = [launch(n, n) for n in (1, 2, 3, 4)] + [launch(5, 5, name="cudaMalloc")]
    events += [kernel("k", 10 + n, 1, correlation=n) for n in (1, 3)]
    assert "captured: 2 of 4" in warnings("mltrace-info", events)


def test_a_graph_traced_whole_is_not_left_out_in_silence():
    events = [
        chrome.process_name(1, "/device:GPU:0"),
        chrome.thread_name(1, 14, "Stream #14(Compute)"),
        chrome.span("fusion", 1, 4, pid=1, tid=14, kernel_details="regs:1"),
        chrome.span("CudaGraphExec:3", 9, 70, pid=1, tid=14, cuda_graph_exec_id="3"),
    ]
    text = json.dumps(events)
    for trace in text, run("mltrace-convert", "--to=xplane", stdin=text).stdout:
        assert "traced whole" in run("kstats", stdin=trace).stderr
        assert kernel_totals(stdin=trace) == {"fusion": (1, 4000)}
        assert kernel_totals("--kind=other", stdin=trace) == {"CudaGraphExec:3": (1, 70_000)}


def test_a_cut_gives_the_latest_time():
    text = chrome.trace([kernel("k", ts, 1) for ts in (7.5, 3, 9)])[:-20]
    assert "has ts 7.5" in run("kstats", stdin=text, status=3).stderr


def test_real_recordings_bring_no_warning():
    for name in "torch-h200-graph.trace.json.gz", "jax-h200-gpt.trace.json.gz":
        assert not run("mltrace-info", RECORDED / name).stderr
