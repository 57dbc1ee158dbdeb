"""Perfetto's protobuf as input, from other writers and from our own."""

import gzip
import json
import random
import subprocess
import zlib

import pytest

from support import RECORDED, kernel_totals, perfetto, rows, run
from support.perfetto import (
    BEGIN,
    CLEARS,
    END,
    INSTANT,
    NEEDS_STATE,
    begin,
    clock,
    end,
    event,
    interned,
    packet,
    span,
)
from support.protobuf import field

KINETO = RECORDED / "torch-h200-detailed.trace.json.gz"
KERNEL = field(22, "kernel")
MANY = [span(1, f"k{n % 3}", 1000 + 100 * n, 1010 + 100 * n) for n in range(60)]
MANY_TOTALS = {f"k{n}": (20, 200) for n in range(3)}


def events(data, *args):
    text = run("mltrace-convert", "--to=jsonl", *args, stdin=data).text
    return [json.loads(line) for line in text.splitlines()]


def test_pytorchs_render_stages():
    data = gzip.compress(perfetto.pytorch())
    (row,) = rows("kstats", "--by=name,rank,device,stream,grid,op", stdin=data)
    assert list(row.values())[:8] == ["gemm()", 3, 1, 7, "8x1x1", "aten::mm", 1, 700]
    assert kernel_totals("--kind=memcpy,launch,op", stdin=data) == {
        "Memcpy": (1, 90),
        "cudaLaunchKernel": (1, 100),
        "cudaMemcpyAsync": (1, 100),
        "aten::mm": (1, 1000),
    }


def test_each_sequence_and_generation_has_its_own_text():
    def slice_of(sequence, time):
        opening = event(BEGIN, None, field(10, 1), KERNEL)
        return packet(NEEDS_STATE, opening, time=time, sequence=sequence) + packet(
            event(END, None), time=time + sequence, sequence=sequence
        )

    def start(sequence, name):
        defaults = field(59, field(11, field(11, sequence)))
        return packet(CLEARS, defaults, interned(2, {1: name}), sequence=sequence)

    # The last is earlier, so its track is sorted, and its name is looked up after the next reset.
    data = start(1, "a") + start(2, "b") + slice_of(1, 50) + slice_of(2, 50)
    data += start(1, "c") + slice_of(1, 10) + start(1, "d")
    assert kernel_totals(stdin=data) == {"a": (1, 1), "b": (1, 2), "c": (1, 1)}


def test_clocks_are_converted_in_steps():
    microseconds = clock(64, 7, field(3, 1), field(4, 1000))
    data = packet(CLEARS, field(59, field(58, 64)), field(6, microseconds + clock(3, 500)))
    data += packet(event(BEGIN, 1, field(23, "k"), KERNEL), time=2)
    data += packet(field(58, 6), event(INSTANT, 1, field(23, "i")), time=10_000)
    data += packet(time=1) + packet(event(END, 1), time=3)
    data += packet(field(6, clock(3, 0) + clock(6, 1_000_000) + clock(1, 17 * 10**17)), sequence=2)
    found = {
        each["name"]: (each["unix_ns"] - 17 * 10**17, each["duration_ns"]) for each in events(data)
    }
    assert found["k"] == (2500, 4000)
    assert found["i"][0] == -990_000


def test_any_order_of_packets_gives_the_same_slices():
    moments = [begin(1, "outer", 5), end(1, 9000)]
    moments += [
        each for n in range(50) for each in (begin(1, "in", 10 + 9 * n), end(1, 14 + 9 * n))
    ]
    for seed in range(5):
        random.Random(seed).shuffle(moments)
        assert kernel_totals(stdin=b"".join(moments)) == {"outer": (1, 8995), "in": (50, 200)}


def test_slices_with_the_same_times_nest_in_file_order():
    data = begin(1, "outer", 5, "op") + span(1, "inner", 5, 9, "op") + end(1, 9)
    own = {row["name"]: row["self_cpu_ns"] for row in rows("opstats", stdin=data)}
    assert own == {"outer": 0, "inner": 4}


def test_annotations_of_every_form():
    array = field(10, "list") + field(12, field(4, -1)) + field(12, field(6, "x"))
    forms = [field(10, "nest") + field(11, array), field(10, "old") + field(9, '{"a": [1]}')]
    forms += [field(10, "bad") + field(9, "{"), field(10, "yes") + field(2, 1)]
    data = packet(event(BEGIN, 1, field(23, "n"), *(field(4, form) for form in forms)), time=1)
    assert events(data + end(1, 2, late=0.5))[0]["args"] == {
        "nest": {"list": [-1, "x"]},
        "old": {"a": [1]},
        "bad": "{",
        "yes": True,
        "late": 0.5,
    }


def test_legacy_events_and_tracks_in_a_circle():
    data = perfetto.track(1, "a", 2) + perfetto.track(2, "b", 1) + perfetto.descriptor(1)
    legacy = field(6, field(2, ord("X")) + field(3, 7))
    data += packet(field(11, field(11, 1) + field(23, "old") + legacy), time=5)
    assert [(each["thread"], each["duration_ns"]) for each in events(data)] == [("a", 7000)]


def zstd(data):
    return subprocess.run(["zstd"], input=data, capture_output=True, check=True).stdout


@pytest.mark.parametrize(("number", "pack"), [(50, zlib.compress), (133, zstd)])
def test_compressed_packets(number, pack):
    halves = [pack(b"".join(half)) for half in (MANY[:30], MANY[30:])]
    first, second = (field(1, field(number, half)) for half in halves)
    assert kernel_totals(stdin=first + second) == MANY_TOTALS
    damaged = second[:-9] + bytes(9)
    assert kernel_totals(stdin=first + damaged, status=3) == dict.fromkeys(MANY_TOTALS, (10, 100))
    bomb = field(1, field(number, pack(bytes(130 << 20))))
    assert "limit" in run("kstats", stdin=bomb, status=1).stderr


def test_a_cut_file_gives_its_whole_slices():
    for cut in range(1, len(MANY[-1]), 3):
        found = kernel_totals(stdin=b"".join(MANY)[:-cut], status=(0, 3))
        assert found == {**MANY_TOTALS, "k2": (19, 190)}
    assert "cut short" in run("kstats", stdin=b"".join(MANY)[:-1], status=3).stderr


def test_damage_never_makes_a_slice_longer():
    data = b"".join(MANY)
    assert kernel_totals(stdin=b"".join([*MANY[:9], b"\0", *MANY[9:]]), status=3) == MANY_TOTALS
    for start in range(200, 280, 7):
        found = kernel_totals(stdin=data[:start] + bytes(150) + data[start + 150 :], status=3)
        assert all(total == 10 * count for count, total in found.values())
        assert sum(count for count, _ in found.values()) >= 55


def test_lost_packets_are_reported_and_nothing_is_misnamed():
    dropped, named = field(42, 1), event(BEGIN, 1, field(10, 1), KERNEL)
    data = (
        packet(CLEARS, dropped, interned(2, {1: "a"}))
        + packet(NEEDS_STATE, named, time=1)
        + end(1, 2)
    )
    assert not run("kstats", stdin=data).stderr
    data += packet(NEEDS_STATE, dropped, named, time=5) + end(1, 6)
    assert kernel_totals(stdin=data) == {"a": (1, 1)}
    assert "lost packets" in run("kstats", "--strict", stdin=data, status=1).stderr


def test_a_trace_with_no_events_says_so():
    assert "no events" in run("mltrace-convert", "--to=csv", stdin=packet(field(33, ""))).stderr


QUESTIONS = [
    "kstats --by name,rank,device,stream,grid,block,step,op,layer,pass",
    "kstats --kind launch,op,annotation,python,memcpy",
    *("opstats", "stepstats", "modestats", "roofstats", "commstats", "pathstats", "memstats"),
]


@pytest.mark.parametrize(
    "path",
    [KINETO, *sorted(RECORDED.glob("*rank1*.trace.json.gz")), RECORDED / "jax-h200-gpt.xplane.pb"],
    ids=lambda path: path.name,
)
def test_our_own_output_gives_the_same_tables(save, path):
    copy = save(run("mltrace-convert", "--to=perfetto", path).stdout)
    for question in QUESTIONS:
        ours, theirs = (
            run(*question.split(), "--format=csv", each, status=(0, 1)) for each in (copy, path)
        )
        assert (ours.returncode, ours.text) == (theirs.returncode, theirs.text), question


def test_lanes_and_devices_need_none_of_our_own_fields():
    kernel = {"ph": "X", "cat": "kernel", "name": "k", "pid": 3, "tid": 7, "dur": 10}
    names = [("process_name", "name", "python3"), ("process_labels", "labels", "GPU 3")]
    names += [("thread_name", "name", "stream 7 ")]
    trace = [{"ph": "M", "name": n, "pid": 3, "tid": 7, "args": {key: v}} for n, key, v in names]
    trace += [{**kernel, "ts": 1}, {**kernel, "ts": 6}]
    copy = run("mltrace-convert", "--to=perfetto", stdin=json.dumps(trace)).stdout
    (row,) = rows("kstats", "--by=device,stream", stdin=perfetto.without_own_fields(copy))
    assert (row["device"], row["stream"], row["total_ns"]) == (3, 7, 20_000)


def test_filter_keeps_the_format(save, tmp_path):
    source = save(run("mltrace-convert", "--to=perfetto", KINETO).stdout)
    copy = run("mltrace-filter", "--min-dur=5us", "--scrub", source).stdout
    assert rows("mltrace-info", stdin=copy)[0]["format"] == "perfetto"
    assert kernel_totals(stdin=copy) == kernel_totals("--min-dur=5us", KINETO)
    assert len(run("mltrace-filter", "--max-size=100k", source).stdout) <= 100 << 10
    run("mltrace-filter", "-o", tmp_path / "a.json", source)
    assert json.loads((tmp_path / "a.json").read_text())["traceEvents"]
