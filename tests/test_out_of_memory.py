"""Whichever allocation fails, a tool gives its whole answer or a clear error, and nothing else."""

import gzip
import itertools
import os
import subprocess

import pytest

from support import DAMAGED, PADDLE, ROOT, chrome, hlo, run, xplane

pytestmark = pytest.mark.unsanitized

KINETO = chrome.trace(
    [
        chrome.process_name(0, "gpu"),
        chrome.step(1, 1, 100),
        chrome.frame("train.py(3): main", 1, 90),
        chrome.annotation("compile_fx (dynamo_timed)", 60, 9),
        chrome.op(
            "aten::mm", 2, 9, **{"Input Dims": [[2, 3], [3, 4]], "Input type": ["float"] * 2}
        ),
        chrome.launch(1, 3),
        chrome.launch(2, 5),
        chrome.kernel("void gemm<é>(int)", 10, 8, correlation=1, grid=[1, 2, 3]),
        chrome.kernel("ncclKernel_AllReduce", 15, 8, correlation=2),
        chrome.memcpy(80, 2, bytes=8),
        {"ph": "B", "name": "pair", "ts": 20, "pid": 1},
        {"ph": "E", "ts": 22, "pid": 1},
    ],
    distributedInfo={"rank": 1},
)
XPLANE = xplane.space(
    xplane.gpu(xplane.stream(xplane.kernel("k", 70, 2000, correlation_id=3, hlo_module="m"))),
    xplane.tpu(xplane.line("XLA Ops", xplane.event("a", 0, 5000), xplane.event("b", 9, 99))),
    xplane.host(
        xplane.line("main", xplane.step(1, 0, 90), xplane.event("go", 9, 9, correlation_id=3))
    ),
    hostnames=["node"],
)
INPUTS = {
    "kineto": KINETO,
    "gzip": gzip.compress(KINETO),
    "xplane": XPLANE,
    "program": hlo.recording(),
    "damaged": (DAMAGED / "D01-quote-in-kernel.json").read_bytes(),
    "paddle": (PADDLE / "mixed.paddle_trace.pb").read_bytes(),
}
CASES = [
    ("kstats", "gzip"),
    ("kstats --strict --by=name,op,step,grid,class --short --name=. --format=json", "kineto"),
    ("kstats --start=1ns --save-state=-", "xplane"),
    ("kstats --format=csv", "damaged"),
    ("modestats", "paddle"),
    ("modestats --by=op", "kineto"),
    ("opstats --by=shape,stack", "kineto"),
    ("stepstats", "kineto"),
    ("stepstats --save-state=-", "kineto"),
    ("roofstats", "kineto"),
    ("roofstats --save-state=-", "program"),
    ("commstats --each", "kineto"),
    ("pathstats --gains", "kineto"),
    ("pathstats --by=part,name", "xplane"),
    ("pathstats --what-if=name:gemm=0.5", "kineto"),
    ("memstats --at-peak", "program"),
    ("mltrace-convert --critical-path", "kineto"),
    ("mltrace-info", "xplane"),
    ("mltrace-diff {}", "kineto"),
    ("mltrace-stacks --to=pprof", "kineto"),
    ("mltrace-stacks --to=html --metric=device", "xplane"),
    ("mltrace-filter --step=1 --scrub", "kineto"),
    ("mltrace-filter --kind=kernel", "xplane"),
    ("xplane2json", "xplane"),
    ("mltrace-convert --to=perfetto", "kineto"),
    ("mltrace-convert --to=xplane", "kineto"),
    ("mltrace-convert --to=csv", "xplane"),
    ("mltrace-merge {}", "kineto"),
]


@pytest.fixture(scope="module")
def preload(tmp_path_factory):
    library = tmp_path_factory.mktemp("preload") / "fail_allocation.so"
    source = ROOT / "tests/preload/fail_allocation.c"
    subprocess.run(
        [os.environ.get("CC", "cc"), "-D_GNU_SOURCE", "-shared", "-fPIC", "-o", library, source],
        check=True,
    )
    return library


@pytest.mark.parametrize(("command", "trace"), CASES)
def test_each_allocation_may_fail(preload, save, command, trace):
    path = save(INPUTS[trace])
    words = [*command.format(path).split(), "--threads=1", path]
    whole = run(*words).stdout
    for number in itertools.count(1):
        done = run(*words, env={"LD_PRELOAD": preload, "FAIL_ALLOCATION": number}, status=(0, 1))
        if "allocation failed" not in done.stderr:
            break
        if done.returncode:
            assert "memory" in done.stderr, f"allocation {number}"
        else:
            assert done.stdout == whole, f"allocation {number}"
    assert number > 20
