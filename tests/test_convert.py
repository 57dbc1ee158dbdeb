import csv
import io
import json
import random
from collections import Counter
from decimal import Decimal

import pytest

from support import DAMAGED, PADDLE, RECORDED, kernel_totals, rows, run, xplane
from support.chrome import frame, kernel, launch, memcpy, op, span, step, thread_name, trace
from support.exported import Perfetto, flow_pairs, load, of_phase, records, straddlers
from support.protobuf import fields

TRACES = [
    RECORDED / "jax-h200-gpt.xplane.pb",
    RECORDED / "jax-h200-gpt.trace.json.gz",
    RECORDED / "jax-cpu-gpt.xplane.pb",
    RECORDED / "torch-h200-ddp.rank1.trace.json.gz",
    RECORDED / "torch-h200-detailed.trace.json.gz",
    RECORDED / "torch-h200-legacy.trace.json.gz",
    PADDLE / "mixed.paddle_trace.json.gz",
    DAMAGED / "D15-odd-ids.json",
    DAMAGED / "D17-zero-times.json",
    DAMAGED / "D21-epoch-strings.json",
    DAMAGED / "valid-begin-end.json",
]
SPANS = "kernel,memcpy,memset,launch,op,annotation,python,step,derived"
QUESTIONS = [
    ("--by", "rank,device,stream,grid,block,module,name"),
    ("--columns", "name,registers,shared_bytes,occupancy_pct"),
    ("--kind", SPANS),
    ("--kind", "memcpy,memset", "--by", "device,stream,name", "--columns", "name,count,bytes"),
]


def convert(to, data, *args):
    return run("mltrace-convert", "--to", to, *args, stdin=data)


def flow(phase, flow_id, ts, pid, tid, **more):
    place = {"pid": pid, "tid": tid, "ts": ts}
    return {"ph": phase, "cat": "ac2g", "name": "ac2g", "id": flow_id, **place, **more}


def tangle(seed):
    """Slices in any order that nest, touch, repeat and overlap, by as little as a picosecond."""
    rng = random.Random(seed)

    def time(*limits):
        return round(rng.randrange(*limits) / 1000 + rng.choice([0, 0, 1e-6, 499e-6, 5e-4]), 6)

    return [op(f"s{i}", time(1000, 1300), time(40), tid=rng.choice([1, "w"])) for i in range(600)]


@pytest.mark.parametrize("to", ["chrome", "xplane"])
@pytest.mark.parametrize("path", TRACES, ids=lambda path: path.name)
def test_kstats_cannot_tell_a_conversion(path, to):
    converted = run("mltrace-convert", "--to", to, path).stdout
    for question in QUESTIONS:
        assert rows("kstats", *question, stdin=converted) == rows("kstats", *question, path)


@pytest.mark.parametrize("to", ["chrome", "xplane"])
def test_selection_is_that_of_kstats(to):
    path = RECORDED / "torch-h200-plain.trace.json.gz"
    selection = ("--exclude", "gemm", "--min-dur", "3us", "--start", "5ms", "--kind", "kernel")
    wanted = kernel_totals(*selection, path)
    assert wanted not in ({}, kernel_totals(path))
    converted = run("mltrace-convert", "--to", to, *selection, path).stdout
    assert kernel_totals("--kind", SPANS, stdin=converted) == wanted


def test_chrome_keeps_other_phases_and_the_header():
    place = {"pid": "p", "tid": "t", "ts": 5}
    events = [
        {"ph": "C", "name": "memory", **place, "args": {"used": 3}},
        {"ph": "i", "name": "mark", **place, "s": "g"},
        {"ph": "b", "cat": "net", "name": "get", **place, "id2": {"local": "0x1"}},
        {**op("mm", 1, 2, dims=[[1, 2], []], on=True, none=None), "cname": "good"},
    ]
    found = load(convert("chrome", trace(events, distributedInfo={"rank": 3})))
    assert of_phase(found, "CibX") == events
    assert found["distributedInfo"] == {"rank": 3}


def test_no_events_give_valid_files():
    assert load(convert("chrome", trace([])))["traceEvents"] == []
    assert Perfetto(convert("perfetto", trace([])).stdout).slices == []
    assert kernel_totals(stdin=convert("xplane", trace([])).stdout) == {}


@pytest.mark.parametrize("seed", range(4))
def test_json_lanes_leave_no_straddler(seed):
    data = trace(tangle(seed))
    result = convert("chrome", data)
    found = load(result)
    assert straddlers(load(convert("chrome", data, "--no-lanes")))
    assert not straddlers(found)
    lanes = {
        tid: args["lane_of"]
        for (_, tid), args in records(found, "thread_name").items()
        if "lane_of" in args
    }
    back = {e["name"]: lanes.get(e["tid"], e["tid"]) for e in of_phase(found, "X")}
    assert back == {e["name"]: e["tid"] for e in tangle(seed)}
    assert convert("csv", result.stdout).stdout == convert("csv", data).stdout


@pytest.mark.parametrize("seed", range(4))
def test_perfetto_slices_keep_their_ends(seed):
    def nanoseconds(*microseconds):
        return int(sum(Decimal(str(each)) for each in microseconds) * 1000 + Decimal("0.5"))

    events = tangle(seed)
    wanted = {e["name"]: (nanoseconds(e["ts"]), nanoseconds(e["ts"], e["dur"])) for e in events}
    slices = Perfetto(convert("perfetto", trace(events)).stdout).slices
    assert {each["name"]: (each["ts"], each["ts"] + each["dur"]) for each in slices} == wanted


def test_a_lane_takes_no_tid_that_is_in_use():
    events = [kernel("a", 1, 5), kernel("b", 2, 5), kernel("c", 3, 5, stream=1_000_000_001)]
    found = load(convert("chrome", trace([*events, thread_name(0, 7, "stream 7")])))
    assert [e["tid"] for e in of_phase(found, "X")] == [7, 1_000_000_002, 1_000_000_001]
    lane = records(found, "thread_name")[0, 1_000_000_002]
    assert lane == {"name": "stream 7 [lane 2]", "lane_of": 7}


def test_tracks_that_perfetto_would_confuse_are_kept_apart():
    events = [kernel("a", 1, 5, device=2, stream=0), kernel("b", 2, 5, device=2, stream=2)]
    found = load(convert("chrome", trace(events)))
    assert [e["tid"] for e in of_phase(found, "X")] == [0, 1_000_000_001]


def test_deep_nesting_goes_on_in_a_lane():
    events = [frame("f", 1 + depth, 2000 - 2 * depth) for depth in range(700)]
    found = load(convert("chrome", trace(events)))
    assert sorted(Counter(e["tid"] for e in of_phase(found, "X")).values()) == [200, 500]


def test_too_many_lanes_are_refused(tmp_path):
    data = trace(op("o", 1 + i, 9000) for i in range(4097))
    result = run("mltrace-convert", "-o", tmp_path / "x.json", stdin=data, status=1)
    assert "4096 lanes" in result.stderr
    assert not list(tmp_path.iterdir())
    assert len(of_phase(load(convert("chrome", data, "--no-lanes")), "X")) == 4097


def overlapping_launches(**binding):
    return trace(
        event
        for i, name in enumerate("abc")
        for event in (
            flow("f", i, 20 + i, 0, 7, **binding),
            flow("s", i, 1 + 2 * i, 1000, 1000),
            launch(i, 1 + 2 * i, name=f"launch {name}"),
            kernel(name, 20 + i, 5),
        )
    )


@pytest.mark.parametrize("binding", [{"bp": "e"}, {}])
def test_flows_follow_their_slices(binding):
    data = overlapping_launches(**binding)
    wanted = [(f"launch {name}", name) for name in "abc"]
    for pairs in (
        flow_pairs(load(convert("chrome", data))),
        Perfetto(convert("perfetto", data).stdout).flow_pairs(),
    ):
        assert sorted((start["name"], end["name"]) for start, end in pairs) == wanted


def test_perfetto_has_every_kernel_and_launch_flow():
    path = RECORDED / "jax-h200-gpt.xplane.pb"
    found = Perfetto(run("mltrace-convert", "--to", "perfetto", path).stdout)
    totals = {}
    for start, end in found.flow_pairs():
        assert start["args"]["correlation_id"] == end["args"]["correlation_id"]
        assert end["track"].startswith("Stream #")
        if "kernel_details" in end["args"]:
            count, total = totals.get(end["name"], (0, 0))
            totals[end["name"]] = (count + 1, total + end["dur"])
    assert totals == kernel_totals(path)


def test_perfetto_has_other_phases_and_typed_args():
    place = {"pid": 5, "tid": 6}
    events = [
        {
            "ph": "C",
            "name": "memory",
            **place,
            "ts": 1,
            "args": {"used": 0, "load": "0.5", "x": "?"},
        },
        {"ph": "i", "name": "mark", **place, "ts": 2},
        *({"ph": "e", "cat": "net", **place, "ts": 8 + i, "id": i} for i in (0, 1, 2)),
        *({"ph": "b", "cat": "net", "name": "get", **place, "ts": 3 + i, "id": i} for i in (0, 1)),
        op("mm", 20, 1, n=4, real=0.25, on=True, text="é", dims=[1, 2]),
    ]
    found = Perfetto(convert("perfetto", trace(events)).stdout)
    assert {e["track"]: e["value"] for e in found.counters} == {
        "memory used": 0,
        "memory load": 0.5,
    }
    assert [(e["name"], e["ts"]) for e in found.instants] == [("mark", 2000)]
    assert [(e["name"], e["dur"]) for e in found.slices] == [("get", 5000)] * 2 + [("mm", 1000)]
    assert found.slices[2]["args"] == {"n": 4, "real": 0.25, "on": 1, "text": "é", "dims": "[1,2]"}


def test_epoch_times_are_rebased_exactly():
    data = trace([kernel("unset", 0, 0), kernel("k", "1750000000250000.123", 1)])
    found = load(convert("chrome", data))
    assert found["baseTimeNanoseconds"] == 1_750_000_000 * 10**9
    assert [e["ts"] for e in of_phase(found, "X")] == [0, Decimal("250000.123")]
    kept = load(convert("chrome", data, "--keep-times"))
    assert of_phase(kept, "X")[1]["ts"] == Decimal("1750000000250000.123")
    assert Perfetto(convert("perfetto", data).stdout).slices[0]["ts"] == 250_000_123
    through_xplane = convert("jsonl", convert("xplane", data).stdout, "--name", "^k$").json()
    assert through_xplane["unix_ns"] == 1_750_000_000_250_000_123


def test_negative_times_are_moved_up():
    found = load(convert("chrome", trace([op("o", -5, 1)], baseTimeNanoseconds=3 * 10**9)))
    assert (of_phase(found, "X")[0]["ts"], found["baseTimeNanoseconds"]) == (999_995, 2 * 10**9)


def test_xplane_holds_a_span_of_years():
    data = trace([kernel("early", 1, 1), kernel("late", 1_750_000_000_000_000, 1)])
    lines = convert("jsonl", convert("xplane", data).stdout).text.splitlines()
    assert [json.loads(each)["start_ns"] for each in lines] == [0, 1_749_999_999_999_999_000]


def test_xplane_follows_xlas_conventions():
    events = [
        step(4, 1, 90),
        launch(9, 2),
        kernel("k", 5, 1, device=1, correlation=9, grid=[2, 1, 1], **{"registers per thread": 32}),
        memcpy(7, 1, device=1, bytes=64),
        span("fwd", 4, 9, "gpu_user_annotation", pid=1, tid=7),
    ]
    converted = convert("xplane", trace(events)).stdout
    planes = [dict(fields(plane)) for _, plane in fields(converted)]
    wanted = [(0, b"/host:CPU"), (1, b"/device:GPU:1"), (0, b"Task Environment")]
    assert [(each.get(1, 0), each[2]) for each in planes] == wanted
    found = {e["name"]: e for e in map(json.loads, convert("jsonl", converted).text.splitlines())}
    assert found["ProfilerStep#4"]["args"] == {"step_num": 4, "_r": 1}
    assert found["cudaLaunchKernel"]["args"]["correlation_id"] == 9
    assert found["k"]["args"]["kernel_details"] == "regs:32 grid:2,1,1"
    assert found[events[3]["name"]]["args"]["memcpy_details"] == "size:64"
    assert (found["k"]["thread"], found["fwd"]["thread"]) == ("Stream #7", "Annotations of 7")


def test_rows_in_both_formats():
    events = [kernel('=k,"1"', 2.5, 0.0015, correlation=9), flow("s", "0x1f", 1, "p", 3)]
    data = trace(events, baseTimeNanoseconds=1_700_000_000 * 10**9, distributedInfo={"rank": 2})
    first, second = map(json.loads, convert("jsonl", data).text.splitlines())
    assert first == {
        "rank": 2,
        "pid": 0,
        "tid": 7,
        "process": "",
        "thread": "",
        "kind": "kernel",
        "phase": "X",
        "category": "kernel",
        "name": '=k,"1"',
        "start_ns": 1500,
        "duration_ns": 1.5,
        "unix_ns": 1_700_000_000_000_002_500,
        "device": 0,
        "stream": 7,
        "correlation": 9,
        "id": None,
        "args": events[0]["args"],
    }
    assert (second["pid"], second["id"], second["device"]) == ("p", "0x1f", None)
    table = list(csv.DictReader(io.StringIO(convert("csv", data, "--raw").text)))
    assert json.loads(table[0].pop("args")) == first.pop("args")
    assert table[0] == {key: "" if value is None else str(value) for key, value in first.items()}
    assert next(csv.DictReader(io.StringIO(convert("csv", data).text)))["name"] == '\'=k,"1"'


@pytest.mark.parametrize("to", ["chrome", "perfetto", "xplane", "csv", "jsonl"])
def test_bad_utf8_is_replaced(to):
    data = trace([kernel("k@", 1, 1, note=["n@"], **{"a@": "v@"})]).replace(b"@", b"\xfe")
    assert convert(to, data).stdout.count("\ufffd".encode()) == 4


@pytest.mark.parametrize(
    ("name", "to"), [("a.pftrace", "perfetto"), ("a.xplane.pb", "xplane"), ("a", "chrome")]
)
def test_the_suffix_chooses_the_format(tmp_path, name, to):
    data = xplane.space(xplane.gpu(xplane.stream(xplane.kernel("k", 0, 1000))))
    run("mltrace-convert", "-o", tmp_path / name, stdin=data)
    assert (tmp_path / name).read_bytes() == convert(to, data).stdout


def test_an_xplane_stays_whole():
    path = RECORDED / "jax-h200-gpt.xplane.pb"
    assert convert("xplane", path.read_bytes()).stdout == run("mltrace-filter", path).stdout


def test_an_empty_result_says_why():
    assert "no events" in convert("csv", trace([])).stderr
    assert "no event matches" in convert("csv", trace([op("o", 1, 1)]), "--name", "x").stderr


def test_more_than_the_sorters_and_name_tables_hold(tmp_path):
    count = 400_000
    record = b'{"ph":"X","cat":"kernel","name":"k%07d","pid":0,"tid":7,"ts":%d,"dur":3}'
    path = tmp_path / "large.json"
    path.write_bytes(b"[%s]" % b",".join(record % (i, 2 * (count - i)) for i in range(count)))

    def converted(to, *args, **how):
        return run(
            "mltrace-convert", "--to", to, "--threads", 2, *args, memory_mib=256, **how
        ).stdout

    laned = converted("chrome", path)
    assert laned.count(b'"tid":7,"ts"') == laned.count(b'"tid":1000000001,"ts"') == count // 2
    last = f"k{count - 1:07d}"
    assert converted("perfetto", path).count(last.encode()) == 1
    selection = ("--name", "^k0(000000|399999)$")
    assert kernel_totals(*selection, stdin=converted("xplane", path)) == {
        "k0000000": (1, 3000),
        last: (1, 3000),
    }


def test_options_that_do_not_apply_are_refused():
    assert "chrome" in run("mltrace-convert", "--to", "csv", "--no-lanes", status=2).stderr


def test_a_cut_input_gives_what_it_has():
    path = DAMAGED / "D08-cut-in-event.json"
    result = run("mltrace-convert", path, status=3)
    assert kernel_totals(stdin=result.stdout) == kernel_totals(path, status=3)


@pytest.mark.parametrize("to", ["chrome", "xplane"])
def test_a_step_that_only_the_file_name_gives_is_kept(to):
    (path,) = PADDLE.glob("sot-chrome-tracing/step_002_*")
    table = rows("kstats", "--by", "step", stdin=run("mltrace-convert", "--to", to, path).stdout)
    assert table == rows("kstats", "--by", "step", path)
    assert table[0]["step"] == 2


@pytest.mark.parametrize("newline", [b"\n", b"\r\n"])
def test_an_indented_trace_gives_one_line_for_each_event(newline):
    events = [kernel("k", 1, 2, grid=[8, 1, 1], more={"a b": ["c  d"]})]
    text = trace(events, indent=4).replace(b"\n", newline)
    (line,) = run("mltrace-convert", "--to=jsonl", stdin=text).text.splitlines()
    assert json.loads(line)["args"] == events[0]["args"]
