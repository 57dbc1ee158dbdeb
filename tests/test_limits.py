"""Hostile sizes are refused or survived, under a cap on memory and on processor time."""

import resource
import subprocess
import sys

import pytest

from support import BIN, SANITIZED, chrome, kernel_totals, run, xplane
from support.protobuf import field, varint

HEAD = b'{"traceEvents":[{"ph":"X","cat":"kernel","name":"k","ts":1,"dur":1},'


def caps(memory_mib=256, seconds=20):
    def apply():
        resource.setrlimit(resource.RLIMIT_DATA, (memory_mib << 20,) * 2)
        resource.setrlimit(resource.RLIMIT_CPU, (seconds,) * 2)

    return {} if SANITIZED else {"preexec_fn": apply}


@pytest.mark.parametrize(
    "opening", ['{"name":"', '{"ph":"X","cat":"cpu_op","args":{"a":"', '{"ts":']
)
def test_an_endless_value_is_refused(opening):
    script = "import os,sys\nos.write(1, sys.argv[1].encode())\nwhile 1: os.write(1, b'7' * 65536)"
    command = [sys.executable, "-c", script, HEAD.decode() + opening]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as source:
        done = subprocess.run(
            [BIN / "kstats", "--threads=2"],
            stdin=source.stdout,
            capture_output=True,
            check=False,
            **caps(),
        )
        source.kill()
    assert (done.returncode, done.stdout) == (1, b"")
    assert b"16 MiB" in done.stderr


@pytest.mark.parametrize("bracket", [b"[", b'{"a":'])
def test_deep_nesting_is_refused(bracket):
    trace = HEAD + b'{"ph":"X","name":"n","ts":1,"dur":1,"args":{"a":' + bracket * 1_000_000
    assert "256" in run("kstats", stdin=trace, status=1, **caps()).stderr


@pytest.mark.parametrize(
    "junk",
    [
        b'{"name":"',
        b'{"name":"a"b',
        b'{"ph":"X","ts":1,"name":"a"x"},',
        b"{",
        b'"',
        b"}",
        b"\\",
        b"\0",
    ],
)
def test_a_sea_of_junk_costs_no_more_than_its_size(junk):
    trace = HEAD + junk * (4_000_000 // len(junk))
    done = run("kstats", "--format=csv", stdin=trace, status=(0, 1, 3), **caps())
    assert done.stderr
    assert done.returncode == 1 or b"\nk,1,1000," in done.stdout


def test_too_many_threads_are_refused():
    events = b"".join(b'{"ph":"M","tid":%d},' % tid for tid in range(1_000_001))
    assert "1000000" in run("kstats", stdin=HEAD + events + b"{}]}", status=1, **caps(512)).stderr


def test_a_length_far_past_the_file_allocates_nothing():
    good = xplane.space(xplane.gpu(xplane.stream(xplane.kernel("k", 0, 5000))))
    trace = good + b"\x0a" + varint(2**62) + field(2, "/host:CPU") + b"\x22" + varint(2**61)
    assert kernel_totals(stdin=trace, status=3, **caps(64)) == {"k": (1, 5)}


def test_names_made_to_collide_stay_fast():
    """Each block is alike to the usual polynomial hashes, and the ends of all names are equal."""
    names = [""]
    for _ in range(16):
        names = [name + block for name in names for block in ("Ez", "FY")]
    kernels = (chrome.kernel(f"{'x' * 64}{name}{'x' * 64}", 1, 1) for name in names)
    assert len(kernel_totals(stdin=chrome.trace(kernels), **caps(seconds=5))) == 2**16


def test_ids_made_to_collide_stay_fast():
    ids = [number << 40 for number in range(1, 60_000)]
    entries = b"".join(field(4, field(1, key) + field(2, field(2, "k"))) for key in ids)
    events = b"".join(field(4, field(1, key) + field(2, key >> 30) + field(3, 1000)) for key in ids)
    plane = field(2, "/device:TPU:0") + field(3, field(2, "XLA Ops") + events) + entries
    assert kernel_totals(stdin=field(1, plane), **caps(seconds=5)) == {"k": (len(ids), len(ids))}


@pytest.mark.unsanitized
@pytest.mark.parametrize("lead_us", [-5, 50_000], ids=["slow host", "lagging device clock"])
def test_holding_work_against_its_launch_takes_bounded_memory(save, lead_us):
    pair = (
        b'{"ph":"X","cat":"cuda_runtime","name":"l","pid":9,"tid":9,"ts":%d,"dur":1,'
        b'"args":{"correlation":%d}},{"ph":"X","cat":"kernel","name":"k","pid":0,"tid":7,'
        b'"ts":%d,"dur":1,"args":{"correlation":%d}}'
    )
    starts = range(100_000, 60_100_000, 100)
    events = b",".join(pair % (at, n, at - lead_us, n) for n, at in enumerate(starts, 1))
    path = save(b'{"traceEvents":[' + events + b"]}")
    copy = run("mltrace-filter", "--threads=1", "--kind=kernel", path, memory_mib=64).stdout
    assert copy.count(b'"kernel"') == len(starts)
