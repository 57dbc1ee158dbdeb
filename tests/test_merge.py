from decimal import Decimal

import pytest

from support import DAMAGED, PADDLE, RECORDED, rows, run, xplane
from support.chrome import kernel, launch, op, span, trace
from support.exported import flow_pairs, load, of_phase, records, straddlers

DDP = [RECORDED / f"torch-h200-ddp.rank{rank}.trace.json.gz" for rank in (0, 1)]
JAX = RECORDED / "jax-h200-gpt.xplane.pb"
BASE_NS = 1_750_000_000 * 10**9
KEYS = ("--by", "rank,device,stream,grid,name")


@pytest.fixture
def merge(save):
    """merge(trace, ..., flag, ...) runs the tool on the bytes of traces."""

    def call(*items, **how):
        args = [save(x, f"t{i}") if isinstance(x, bytes) else x for i, x in enumerate(items)]
        return run("mltrace-merge", *args, **how)

    return call


def ranked(rank, *events, base_ns=BASE_NS):
    return trace(events, distributedInfo={"rank": rank}, baseTimeNanoseconds=base_ns)


def starts(result):
    return {event["name"]: event["ts"] for event in of_phase(load(result), "X")}


@pytest.mark.parametrize(
    "inputs",
    [
        DDP[::-1],
        [JAX, JAX],
        [DDP[0], JAX, RECORDED / "jax-cpu-gpt.xplane.pb", RECORDED / "jax-h200-gpt.trace.json.gz"],
        [PADDLE / "rounding-edge.paddle_trace.json.gz", PADDLE / "mixed.paddle_trace.json.gz"],
        [PADDLE / "rounding-edge.paddle_trace.json.gz", DDP[1]],
        [DAMAGED / "D15-odd-ids.json", DAMAGED / "D17-zero-times.json"],
    ],
    ids=["ranks", "twice", "mixed", "paddle", "cpu-and-gpu", "odd"],
)
def test_kstats_of_a_merge_is_that_of_its_inputs(inputs):
    result = run("mltrace-merge", *inputs)
    wanted = rows("kstats", *KEYS, *inputs)
    assert len({row["rank"] for row in wanted}) == len(inputs)
    assert rows("kstats", *KEYS, stdin=result.stdout) == wanted
    for to in ("chrome", "xplane"):
        converted = run("mltrace-convert", "--to", to, stdin=result.stdout).stdout
        assert rows("kstats", *KEYS, stdin=converted) == wanted


def test_ranks_of_one_job_merge_without_a_warning():
    result = run("mltrace-merge", *DDP)
    found = load(result)
    assert not result.stderr
    assert not straddlers(found)
    assert [each["distributedInfo"]["rank"] for each in found["mergedTraces"]] == [0, 1]
    for args in records(found, "process_name").values():
        assert args["name"].startswith(f"rank {args['rank']}: ")
        assert ("device" in args) == ("(GPU" in args["name"])


def test_device_work_keeps_its_device_or_its_lack_of_one(merge):
    first = trace([span("numbered", 1, 1, "kernel", pid=3), span("none", 1, 1, "kernel", pid=-1)])
    table = rows("kstats", "--by", "name,device", stdin=merge(first, first).stdout)
    assert {row["name"]: row["device"] for row in table} == {"numbered": 3, "none": None}


def test_every_kind_of_date_lands_on_one_clock(merge):
    profile = xplane.space(
        xplane.host(xplane.line("t", xplane.event("xplane", 2500, 10**10))),
        xplane.plane("Task Environment", profile_start_time=BASE_NS + 7000),
    )
    result = merge(
        ranked(0, op("based", 5, 9000)),
        ranked(1, op("other base", 1_000_006, 9000), base_ns=BASE_NS - 10**9),
        profile,
        trace([op("epoch", "1750000000000008.001", 9000)]),
        trace([op("undated", 123, 9000)]),
    )
    assert load(result)["baseTimeNanoseconds"] == BASE_NS
    assert starts(result) == {
        "based": 5,
        "other base": 6,
        "xplane": Decimal("7.0025"),
        "epoch": Decimal("8.001"),
        "undated": 5,
    }
    assert "1 of 5 traces record no date" in result.stderr
    assert "3 of 5 traces record no rank" in result.stderr


def test_offsets_move_ranks(merge):
    traces = [ranked(rank, op(f"r{rank}", 1000, 9000)) for rank in (2, 0, 1)]
    result = merge(*traces, "--offset", "1=-250us", "--offset", "2=+1.5ms")
    assert starts(result) == {"r0": 1000, "r1": 750, "r2": 2500}


@pytest.mark.parametrize("offset", ["5us", "1=5", "x=5us", "7=5us", "1=5us,1=6us", "1=1e30s"])
def test_a_bad_offset_is_a_usage_error(merge, offset):
    result = merge(ranked(0, op("o", 1, 1)), ranked(1, op("o", 1, 1)), "--offset", offset, status=2)
    assert "--offset" in result.stderr
    assert not result.stdout


@pytest.mark.parametrize(
    ("rank", "ts", "warning"),
    [
        (1, 2_000_002, "starts 2 s after"),
        (0, 1, "are both rank 0"),
        (4, 1, "ranks 0 to 4 lack 3, the first being rank 1"),
    ],
)
def test_warnings(merge, rank, ts, warning):
    (line,) = merge(ranked(0, op("a", 1, 1)), ranked(rank, op("b", ts, 1))).stderr.splitlines()
    assert warning in line


@pytest.mark.parametrize("link", [0, 417, 2**63 + 5])
@pytest.mark.parametrize("spell", [int, str, hex])
def test_no_id_links_two_inputs(merge, link, spell):
    def linked(rank):
        flow = {"cat": "ac2g", "name": "ac2g", "id": spell(link)}
        return ranked(
            rank,
            launch(link, 1, name=f"launch {rank}"),
            kernel(f"kernel {rank}", 2, 1, correlation=link),
            {"ph": "s", **flow, "pid": 1000, "tid": 1000, "ts": 1},
            {"ph": "f", **flow, "pid": 0, "tid": 7, "ts": 2, "bp": "e"},
        )

    first_two = merge(linked(0), linked(1)).stdout
    pairs = flow_pairs(load(merge(first_two, linked(2), linked(3))))
    assert [(a["name"], b["name"]) for a, b in pairs] == [
        (f"launch {rank}", f"kernel {rank}") for rank in range(4)
    ]
    assert all(a["args"]["correlation"] == b["args"]["correlation"] for a, b in pairs)
    assert len({a["args"]["correlation"] for a, _ in pairs}) == 4
    assert len({end["pid"] for pair in pairs for end in pair}) == 8


def test_xlas_links_stay_within_their_host():
    found = load(run("mltrace-merge", JAX, JAX))
    rank_of = {pid: args["rank"] for (pid, _), args in records(found, "process_name").items()}

    def ids(key, rank):
        mine = (e.get("args", {}) for e in of_phase(found, "X") if rank_of[e["pid"]] == rank)
        return {args[key] for args in mine if key in args}

    for key in ("_p", "_c", "correlation_id"):
        assert len(ids(key, 0)) == len(ids(key, 1)) > 0
        assert not ids(key, 0) & ids(key, 1)
    assert len(ids("_p", 0) & ids("_c", 0)) == len(ids("_p", 1) & ids("_c", 1)) > 0
    assert all(rank_of[a["pid"]] == rank_of[b["pid"]] for a, b in flow_pairs(found))


def test_a_selection_applies_to_each_input():
    selection = ("--kind", "kernel", "--name", "elementwise")
    merged = run("mltrace-merge", *selection, "-", DDP[1], stdin=DDP[0].read_bytes()).stdout
    assert rows("kstats", *KEYS, stdin=merged) == rows("kstats", *KEYS, *selection, *DDP) != []


def test_a_name_for_another_format_is_refused(tmp_path):
    result = run("mltrace-merge", "-o", tmp_path / "job.pftrace", *DDP, status=2)
    assert "mltrace-convert" in result.stderr
    assert not list(tmp_path.iterdir())


def test_a_cut_input_is_reported_once():
    result = run("mltrace-merge", DAMAGED / "D08-cut-in-event.json", DDP[1], status=3)
    assert len([line for line in result.stderr.splitlines() if "byte" in line]) == 1
    assert load(result)["traceEvents"]
