"""mltrace-diff --max-regression fails the run that is slower, and says in what."""

import pytest

from support import chrome, run


def job(steps=4, work=100, wait=0, comm=0, marks=1):
    events = []
    length = 1000 + wait
    for number in range(1, steps + 1):
        at = length * number
        events += [chrome.step(number, at + i, length - 2 * i) for i in range(marks)]
        events += [chrome.op("outer", at + wait + 5, 40), chrome.op("inner", at + wait + 6, 30)]
        events.append(chrome.launch(number, at + wait + 10))
        events.append(chrome.kernel("gemm", at + wait + 20, work, correlation=number))
        if comm:
            events.append(chrome.launch(100 + number, at + wait + 12))
            name = "ncclKernel_AllReduce"
            events.append(chrome.kernel(name, at + 500, comm, stream=9, correlation=100 + number))
    return chrome.trace(events)


@pytest.fixture
def gate(save):
    def judge(a, b, *args):
        paths = save(a, "a.json"), save(b, "b.json")
        result = run("mltrace-diff", "--max-regression=3", *args, *paths, status=(0, 4))
        return result.stderr if result.returncode else None

    return judge


def test_a_longer_step_with_the_same_kernels(gate):
    assert "step length grew by 50.00% per step" in gate(job(), job(wait=500), "--per-step")
    assert gate(job(wait=500), job(), "--per-step") is None
    assert gate(job(), job(wait=500), "--per-step", "--gate=kernel") is None
    assert "idle time grew" in gate(job(), job(wait=500), "--per-step", "--gate=idle")


def test_exposed_communication(gate):
    reason = gate(job(comm=100), job(comm=200), "--per-step", "--gate=comm")
    assert "exposed communication grew by 100.00%" in reason


def test_runs_of_different_length_are_compared_per_step(gate):
    assert "kernel time grew by 100.00% per step" in gate(job(5), job(2, work=200))
    assert gate(job(2), job(5)) is None


def test_a_step_that_is_marked_twice_does_not_halve_the_mean(gate):
    assert "by 50.00%" in gate(job(), job(work=150, marks=2), "--per-step")


def test_nested_spans_count_once(gate):
    flat = chrome.trace([chrome.op("outer", 1, 100), chrome.kernel("k", 1, 1)])
    deep = [chrome.op("outer", 1, 100), chrome.op("inner", 2, 90), chrome.kernel("k", 1, 1)]
    assert gate(flat, chrome.trace(deep), "--kind=op") is None
    assert "by 50.00%" in gate(
        chrome.trace(deep), chrome.trace([chrome.op("outer", 1, 150)]), "--kind=op"
    )


def test_a_gate_needs_a_limit_and_a_known_measure(save):
    path = save(job())
    assert "needs" in run("mltrace-diff", "--gate=step", path, path, status=2).stderr
    run("mltrace-diff", "--gate=luck", "--max-regression=1", path, path, status=2)
