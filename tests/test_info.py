"""mltrace-info."""

import gzip
import json

import pytest

from support import DAMAGED, PADDLE, RECORDED, chrome, kernel_totals, rows, run, xplane

TRACE = chrome.trace(
    [
        chrome.step(4, 100, 50),
        chrome.step(5, 150, 50),
        chrome.op("aten::mm", 110, 10),
        chrome.launch(1, 112),
        chrome.kernel("gemm", 120, 5, device=0),
        chrome.kernel("gemm", 190, 20.5, device=1),
        chrome.memcpy(130, 1),
        chrome.process_name(0, "python"),
    ],
    deviceProperties=[{"id": 0, "name": "H200\n\x1b[2J"}, {"id": 1, "name": "H200\n\x1b[2J"}],
    distributedInfo={"rank": 3, "world_size": 8},
    environment={"TOKEN": "secret"},
)


def test_every_fact():
    (row,) = rows("mltrace-info", stdin=gzip.compress(TRACE))
    assert {key: value for key, value in row.items() if value} == {
        "file": "standard input",
        "format": "chrome",
        "compression": "gzip",
        "producer": "Kineto",
        "rank": 3,
        "world_size": 8,
        "devices": 2,
        "device_name": "H200\n\x1b[2J",
        "span_ns": 110500,
        "steps": 2,
        "first_step": 4,
        "last_step": 5,
        "events": 7,
        "kernel_count": 2,
        "memcpy_count": 1,
        "launch_count": 1,
        "op_count": 1,
        "step_count": 2,
        "status": "whole",
    }


def test_the_paragraph_is_safe_and_shows_known_keys_only():
    text = run("mltrace-info", stdin=TRACE).text
    for line in ("rank      3 of 8", "devices   2 (H200??[2J)", "steps     2 (numbers 4 to 5)"):
        assert f"\n  {line}\n" in text
    assert "secret" not in text


def test_sorting_gives_rows(save):
    small = save(chrome.trace([chrome.op("a", 1, 1)]), "small")
    text = run("mltrace-info", "--sort", "events", "--top", 1, small, save(TRACE, "big")).text
    assert "/big " in text
    assert "/small " not in text


def test_an_xplane():
    plane = xplane.gpu(xplane.stream(xplane.kernel("k", 1000, 5000)), gpu_device_name="V100")
    (row,) = rows("mltrace-info", stdin=xplane.space(plane, xplane.gpu(device=1)))
    facts = [row[key] for key in ("format", "devices", "device_name", "span_ns", "rank")]
    assert facts == ["xplane", 1, "V100", 5, None]


@pytest.mark.parametrize("name", ["jax-h200-gpt.xplane.pb", "torch-h200-plain.trace.json.gz"])
def test_it_counts_the_kernels_that_kstats_does(name):
    (row,) = rows("mltrace-info", RECORDED / name)
    assert row["kernel_count"] == sum(n for n, _ in kernel_totals(RECORDED / name).values())
    assert row["status"] == "whole"


def test_a_file_name_can_give_the_step():
    table = rows("mltrace-info", PADDLE / "sot-chrome-tracing")
    assert [(row["steps"], row["first_step"]) for row in table] == [(1, 0), (1, 1), (1, 2)]


CASES = json.loads((DAMAGED / "cases.json").read_text())


@pytest.mark.parametrize(
    "name", [name for name, case in CASES.items() if case["kernels"] and case["strict"] is not None]
)
def test_status_agrees_with_strict(name):
    case = CASES[name]
    (row,) = rows("mltrace-info", DAMAGED / name, status=case["exit"])
    wanted = "partial" if case["exit"] == [3] else ["whole", "flawed"][case["strict"]]
    assert row["status"] == wanted
    assert bool(row["damage"]) == (wanted != "whole")
    assert row["span_ns"] < 10**9
