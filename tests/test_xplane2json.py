import gzip
import json
from collections import Counter
from decimal import Decimal

import pytest

from support import RECORDED, kernel_totals, run, unpacked
from support.exported import extent_ns, flow_pairs, load, of_phase, records, straddlers
from support.protobuf import field
from support.xplane import Ref, Uint, event, gpu, host, kernel, line, plane, space, stream, tpu

H200 = RECORDED / "jax-h200-gpt.xplane.pb"
NOT_IN_JAX = {"_pt", "_p", "_ct", "_c", "_r", "flops", "program_id", "symbol_id", "framework_op"}


def convert(data, *args):
    return load(run("xplane2json", *args, stdin=data))


def only_slice(*planes):
    (found,) = of_phase(convert(space(*planes), "--no-lanes"), "X")
    return found


def as_jax_has_it(slice_):
    args = {k: v for k, v in slice_.get("args", {}).items() if k not in NOT_IN_JAX}
    times = (round(slice_[key] * 10**6) for key in ("ts", "dur"))
    return slice_["pid"], slice_["tid"], slice_["name"], *times, *sorted(args.items())


@pytest.mark.parametrize("name", ["jax-h200-gpt", "jax-cpu-gpt"])
def test_has_all_of_jax_profilers_json(name):
    ours = load(run("xplane2json", "--no-lanes", RECORDED / f"{name}.xplane.pb"))
    theirs = json.loads(unpacked(RECORDED / f"{name}.trace.json.gz"), parse_float=Decimal)
    mine, wanted = (Counter(map(as_jax_has_it, of_phase(d, "X"))) for d in (ours, theirs))
    assert len(wanted) > 1000
    assert not wanted - mine
    for record in ("process_name", "process_sort_index", "thread_name", "thread_sort_index"):
        assert records(theirs, record).items() <= records(ours, record).items()


def test_values_are_strings_as_jax_spells_them():
    stats = {"i": -3, "u": Uint(2**64 - 1), "d": 1234567.0, "r": Ref('a"b'), "b": b"\xff", "_p": 7}
    assert only_slice(host(line("t", event("e", 0, 1, **stats))))["args"] == {
        "i": "-3",
        "u": "18446744073709551615",
        "d": "1.23457e+06",
        "r": 'a"b',
        "b": "<opaque bytes>",
        "_p": "7",
    }


def test_an_events_own_stat_replaces_the_shared_one():
    op = event("%add = f32[] add()", 0, 1, "add", {"a": 1, "b": 2, "c": 3}, b=4, a=5)
    found = only_slice(tpu(line("XLA Ops", op)))
    assert (found["name"], found["cat"]) == ("add", "xla_op")
    assert found["args"] == {"long_name": "%add = f32[] add()", "a": "5", "b": "4", "c": "3"}


def test_step_name_replaces_the_name():
    found = only_slice(host(line("t", event("3", 0, 1, group_id=3, step_name="train 3"))))
    assert found["name"] == found["args"]["step_name"] == "train 3"


def test_times_are_exact_and_zero_lasts_a_picosecond():
    found = only_slice(host(line("t", event("e", 1, 0), timestamp_ns=1_700_000_000_123_456_789)))
    assert (found["ts"], found["dur"]) == (Decimal("1700000000123456.789001"), Decimal("1e-6"))


def test_keeps_what_jax_drops():
    data = space(
        gpu(stream(kernel("k", 0, 1)), core_count=132),
        tpu(line("Async XLA Ops", event("copy", 0, 1))),
        host(line("t", event("MemoryAllocation", 0, 1)), line("idle")),
        plane("Task Environment", profile_start_time=Uint(1_700_000_000_000_000_001)),
        errors=["no cupti"],
        warnings=["w1", "w2"],
        hostnames=["box"],
    )
    found = convert(data)
    assert {e["name"] for e in of_phase(found, "X")} == {"k", "copy", "MemoryAllocation"}
    assert len({e["pid"] for e in of_phase(found, "X")}) == 3
    assert records(found, "process_stats")[1, None] == {"core_count": "132"}
    assert records(found, "thread_name")[701, 2] == {"name": "idle"}
    assert found["baseTimeNanoseconds"] == 1_700_000_000_000_000_001
    lists = [found[key] for key in ("errors", "warnings", "hostnames")]
    assert lists == [["no cupti"], ["w1", "w2"], ["box"]]


@pytest.mark.parametrize("count", [1, 40])
def test_an_aggregate_keeps_its_count(count):
    placed = field(2, 77) + field(3, 9000)
    data = space(gpu(stream(kernel("k", 77, 9000)))).replace(placed, field(5, count) + placed[2:])
    result = run("xplane2json", stdin=data)
    assert of_phase(load(result), "X")[0]["args"]["num_occurrences"] == str(count)
    assert kernel_totals(stdin=result.stdout) == {"k": (count, 9)}


def test_flows_join_confirmed_pairs_only():
    calls = [("graph", 10, 1), ("sync", 20, 2), ("first", 30, 4), ("again", 60, 4), ("late", 90, 5)]
    work = [("a", 15, 1), ("b", 18, 1), ("orphan", 25, 3), ("c", 35, 4), ("d", 65, 4), ("e", 85, 5)]
    data = space(
        gpu(stream(*(kernel(name, at * 1000, 1000, correlation_id=i) for name, at, i in work))),
        host(line("t", *(event(name, at * 1000, 1000, correlation_id=i) for name, at, i in calls))),
    )
    pairs = {(start["name"], end["name"]) for start, end in flow_pairs(convert(data))}
    assert pairs == {("graph", "a"), ("graph", "b"), ("first", "c"), ("again", "d"), ("late", "e")}
    assert not of_phase(convert(data, "--kind", "kernel,launch"), "sf")


def test_tracks_are_named_before_their_events():
    named = set()
    for record in load(run("xplane2json", H200))["traceEvents"]:
        if record["ph"] == "M":
            named.add((record["pid"], record.get("tid")))
        else:
            assert {(record["pid"], None), (record["pid"], record["tid"])} <= named


def test_lanes_lose_no_kernel_and_keep_its_flow():
    plain, result = load(run("xplane2json", "--no-lanes", H200)), run("xplane2json", H200)
    assert run("xplane2json", "--lanes", H200).stdout == result.stdout
    laned = load(result)
    assert len(straddlers(plain)) > 100
    assert not straddlers(laned)
    timings = [Counter((e["name"], extent_ns(e)) for e in of_phase(d, "X")) for d in (plain, laned)]
    assert timings[0] == timings[1]
    names = records(laned, "thread_name")
    pairs = flow_pairs(laned)
    assert sum(end["cat"] == "xla_kernel" for _, end in pairs) == 392
    for start, end in pairs:
        assert start["args"]["correlation_id"] == end["args"]["correlation_id"]
        assert names[end["pid"], end["tid"]]["name"].startswith("Stream #")
    assert kernel_totals(stdin=result.stdout) == kernel_totals(H200)


def test_output_is_the_same_compressed_and_on_any_threads(tmp_path):
    source = RECORDED / "jax-h200-gpt12.xplane.pb.xz"
    run("xplane2json", "--threads", 4, "-o", tmp_path / "x.json.gz", source)
    wanted = run("xplane2json", "--threads", 1, source).stdout
    assert gzip.decompress((tmp_path / "x.json.gz").read_bytes()) == wanted
    assert kernel_totals(stdin=wanted) == kernel_totals(source)


def test_two_traces_are_for_merge():
    result = run("xplane2json", H200, H200, status=2)
    assert "mltrace-merge" in result.stderr
    assert not result.stdout
