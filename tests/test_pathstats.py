"""pathstats: paths and replays worked by hand, and what must hold of any trace."""

import json
import random
import shlex

import pytest

from support import RECORDED, rows, run
from support import xplane as x
from support.chrome import annotation, kernel, launch, memcpy, op, span, step, trace
from support.report import HOSTILE, Report

PARTS = ["host", "launch", "compute", "comm", "copy", "gap", "sync"]
NCCL = "ncclDevKernel_AllReduce"
LOADER = "enumerate(DataLoader)#_SingleProcessDataLoaderIter.__next__"


def parts(events, *flags):
    """For each step, its parts in microseconds."""
    found = rows("pathstats", *flags, stdin=trace(events))
    return [
        {part: row[f"{part}_ns"] / 1000 for part in PARTS if row[f"{part}_ns"]} for row in found
    ]


def replayed(events, *changes):
    flags = [f"--what-if={change}" for change in changes]
    return [row["new_ns"] / 1000 for row in rows("pathstats", *flags, stdin=trace(events))]


def launched(number, at, name, start, length, tid=1000, **args):
    return [launch(number, at, 2, tid=tid), kernel(name, start, length, correlation=number, **args)]


def sync(number, at, length, name="cudaDeviceSynchronize"):
    return launch(number, at, length, name)


CHAIN = [
    step(1, 100, 200),
    *launched(1, 110, "a", 115, 50),
    *launched(2, 120, "b", 166, 80),
    op("aten::item", 129, 121),
    sync(3, 130, 119),
]


def test_the_host_waits_for_two_kernels():
    assert parts(CHAIN) == [{"host": 61, "launch": 5, "compute": 130, "gap": 1, "sync": 3}]
    assert replayed(CHAIN, "compute=0.5") == [135]
    assert replayed(CHAIN, "name:^b$=0.5", "compute=0.5") == [115]
    assert replayed(CHAIN, "name:b=2") == [280]
    assert replayed(CHAIN, "host=0") == [131]
    assert replayed(CHAIN, "sync:item") == [146]


def test_work_off_the_path_gains_nothing():
    events = [step(1, 100, 200), *launched(1, 110, "a", 115, 50), sync(3, 200, 4)]
    assert parts(events) == [{"host": 194, "launch": 2, "sync": 4}]
    assert replayed(events, "compute=0.1") == [200]


def record(number, kind, stream, **args):
    about = {"cuda_sync_kind": kind, "stream": stream, "device": 0, "correlation": number}
    return span(kind, 1, 1, "cuda_sync", 0, stream, **about, **args)


@pytest.mark.parametrize("has_records", [False, True])
def test_time_on_the_path_is_not_the_gain(has_records):
    events = [
        step(1, 100, 50),
        *launched(1, 101, "a", 105, 40),
        launch(2, 104, 1, "cudaEventRecord"),
        launch(3, 106, 1, "cudaStreamWaitEvent"),
        *launched(4, 108, NCCL, 146, 100, stream=9),
        *launched(5, 111, "b", 146, 70),
        launch(6, 114, 1, "cudaEventRecord"),
        launch(7, 116, 1, "cudaStreamWaitEvent"),
        *launched(8, 118, "c", 247, 10),
    ]
    for call, waiting, awaited in [(3, 9, 7), (7, 7, 9)] * has_records:
        link = {"wait_on_stream": awaited, "wait_on_cuda_event_record_corr_id": call - 1}
        events.append(record(call, "Stream Wait Event", waiting, **link))
    assert parts(events) == [{"host": 1, "launch": 4, "compute": 50, "comm": 100, "gap": 2}]
    assert replayed(events, "comm=0") == [127]
    assert replayed(events, "name:^b$=0") == [157]
    assert ("inferred" in run("pathstats", stdin=trace(events)).text) != has_records


def test_a_record_narrows_a_wait_to_its_stream():
    events = [
        step(1, 100, 100),
        *launched(1, 101, "awaited", 105, 40),
        *launched(2, 104, "other", 108, 41, stream=9),
        sync(3, 110, 40, "cudaStreamSynchronize"),
    ]
    assert parts(events)[0]["compute"] == 41
    assert parts([*events, record(3, "Stream Sync", 7)])[0]["compute"] == 40


@pytest.mark.parametrize(
    "task",
    [
        op("autograd::engine::evaluate_function: MmBackward0", 120, 40, tid=2),
        op("MmBackward", 120, 40, tid=2, **{"Fwd thread id": 1, "Sequence number": 4}),
    ],
)
def test_the_step_waits_for_autograds_thread(task):
    events = [step(1, 100, 100), *launched(1, 101, "a", 105, 1), task]
    events += launched(2, 150, "b", 155, 80, tid=2)
    assert parts(events) == [{"host": 48, "launch": 7, "compute": 80}]
    assert replayed(events, "host=0") == [82]


def test_a_host_that_runs_ahead_measures_from_the_last_steps_end():
    events = [step(1, 100, 10), *launched(1, 101, "a", 105, 100)]
    events += [step(2, 110, 10), *launched(2, 111, "a", 206, 100)]
    assert parts(events)[1] == {"gap": 1, "compute": 100}
    assert parts(events, "--step=2") == parts(events)[1:]


def test_every_kernel_of_a_graph_hangs_on_its_launch():
    work = [kernel("k", 130 + 11 * i, 10, correlation=1) for i in range(3)]
    events = [step(1, 100, 30), launch(1, 105, 20, "cudaGraphLaunch"), *work]
    assert parts(events) == [{"host": 5, "launch": 25, "compute": 30, "gap": 2}]


def test_a_full_queue_holds_the_host_back():
    events = [step(1, 1, 70_100)]
    for i in range(600):
        events += launched(i + 1, 2 + 3 * i, "k", 2000 + 100 * i, 100)
    events += [launch(999, 2000, 105), kernel("last", 62_000, 1, correlation=999)]
    assert replayed(events, "compute=0.5") == [70_050]


def test_a_pageable_copy_blocks_and_leaves_the_device_idle():
    events = [
        step(1, 100, 100),
        op("aten::to", 101, 40),
        launch(1, 102, 38, "cudaMemcpyAsync"),
        memcpy(105, 30, "Memcpy DtoH (Device -> Pageable)", correlation=1),
        *launched(2, 150, "k", 155, 5),
    ]
    (row,) = rows("pathstats", "--syncs", stdin=trace(events))
    assert (row["op"], row["count"], row["wait_ns"], row["idle_ns"]) == (
        "aten::to",
        1,
        38_000,
        20_000,
    )
    assert replayed(events, "copy=0") == [70]


LOADING = [step(1, 100, 100), annotation(LOADER, 100, 60), op("aten::mm", 165, 20)]


def test_the_hosts_pieces_are_named_and_can_be_changed():
    found = rows("pathstats", "--by=part,name", stdin=trace(LOADING))
    assert {row["name"]: row["pct"] for row in found} == {
        LOADER: 60,
        "aten::mm": 20,
        "(nothing recorded)": 20,
    }
    assert replayed(LOADING, "input=0") == [40]
    assert replayed(LOADING, "name:mm=0.5") == [90]
    assert replayed(LOADING, "overhead=0") == [60]
    assert replayed(LOADING, "overhead=0", "input=0.5") == [30]


@pytest.fixture
def ranks(save):
    """Rank 1 computes for 60 us longer, on a clock of its own, and rank 0 waits for it."""

    def of(rank):
        base, late = 100 + 7000 * rank, 60 * rank
        events = [step(1, base, 10), *launched(1, base + 1, f"k{rank}", base + 5, 20 + late)]
        events += launched(2, base + 4, NCCL, base + 25 + late, 90 - late)
        return save(trace(events, distributedInfo={"rank": rank}), f"rank{rank}.json")

    return [of(0), of(1)]


def test_ranks_are_replayed_together(ranks):
    def lengths(change, *paths):
        return [row["new_ns"] // 1000 for row in rows("pathstats", "--what-if", change, *paths)]

    assert lengths("compute=1", *ranks) == [115, 115]
    assert lengths("name:k0=0", *ranks) == [115, 115]
    assert lengths("name:k1=0.5", *ranks) == [75, 75]
    assert lengths("comm=0", *ranks) == [85, 85]
    assert lengths("name:k0=0.5", ranks[0]) == [105]
    gains = {row["change"]: row["gain_ns"] for row in rows("pathstats", "--gains", *ranks)}
    assert gains["rank:1"] == 60_000


@pytest.mark.parametrize("wait", ["np.asarray(jax.Array)", None])
def test_xlas_waits_are_inferred(wait):
    us = 10**6
    host = [x.step(1, us, 1000 * us), x.event("go", 10 * us, us, correlation_id=1)]
    host += [x.event(wait, 20 * us, 900 * us)] if wait else []
    work = x.kernel("k", 15 * us, 900 * us, correlation_id=1)
    data = x.space(x.gpu(x.stream(work)), x.host(x.line("python", *host)))
    (row,) = rows("pathstats", "--what-if=compute=0.5", stdin=data)
    assert (row["compute_ns"], row["new_ns"]) == (900_000, 550_000)


def test_an_op_at_its_roofline_gains_only_on_the_path():
    def product(at, size):
        return op(
            "aten::mm", at, 4, **{"Input Dims": [[size] * 2] * 2, "Input type": ["float"] * 2}
        )

    data = trace([*CHAIN, product(119, 1000)])
    flags = ["--peak-tflops=100", "--peak-gb-per-s=1000"]
    gains = {row["change"]: row for row in rows("pathstats", "--gains", *flags, stdin=data)}
    assert (gains["roof:^aten::mm$"]["gain_ns"], gains["roof:^aten::mm$"]["estimate"]) == (
        60_000,
        "at best",
    )
    aside = trace([step(1, 100, 500), *CHAIN[1:5], product(119, 1000)])
    assert not any(
        "roof" in row["change"] for row in rows("pathstats", "--gains", *flags, stdin=aside)
    )


@pytest.mark.parametrize(
    "change", ["", "gpu=0", "comm", "comm=-1", "comm=1e9", "comm:a=1", "name:(=1", "rank:x"]
)
def test_a_wrong_change_is_refused(change):
    assert (
        "--what-if" in run("pathstats", f"--what-if={change}", stdin=trace(CHAIN), status=2).stderr
    )


@pytest.mark.parametrize("change", ["name:absent=0", "input=0", "roof:mm", "sync:to", "rank:1"])
def test_a_change_that_touches_nothing_says_so(change):
    assert "--what-if: " in run("pathstats", f"--what-if={change}", stdin=trace(CHAIN)).stderr


def check_invariants(*inputs, **how):
    steps = rows("pathstats", "--what-if=compute=1", *inputs, **how)
    assert steps
    for row in steps:
        assert abs(sum(row[f"{part}_ns"] for part in PARTS) - row["length_ns"]) <= len(PARTS)
        assert row["new_ns"] == row["length_ns"]
    pieces = rows("pathstats", "--by=part,name", *inputs, **how)
    whole = sum(row["length_ns"] for row in steps)
    assert abs(sum(row["path_ns"] for row in pieces) - whole) <= len(pieces) + len(steps)


@pytest.mark.parametrize("name", ["torch-h200-*.trace.json.gz", "jax-*.xplane.pb"])
def test_real_paths_add_up_and_replay_unchanged(name):
    for path in RECORDED.glob(name):
        check_invariants(path)


@pytest.mark.parametrize("seed", range(25))
def test_so_do_those_of_nonsense(save, seed):
    dice = random.Random(seed)
    calls = ["cudaLaunchKernel"] * 4 + [
        "cudaStreamWaitEvent",
        "cudaDeviceSynchronize",
        "cudaMemcpy",
    ]

    def of(rank):
        events = [step(i, 300 * i + dice.randint(1, 50), dice.randrange(400)) for i in range(3)]
        for i in range(1, 60):
            where = {"tid": dice.choice([1000, 1000, 2])}
            events.append(
                launch(i, dice.randint(1, 900), dice.randrange(40), dice.choice(calls), **where)
            )
            if i % 10:
                work = {"stream": dice.randrange(3), "correlation": dice.randint(1, 70)}
                name = NCCL if i % 7 == 0 else "k"
                events.append(kernel(name, dice.randint(1, 900), dice.randrange(40), **work))
        return save(trace(events, distributedInfo={"rank": rank}), f"{rank}.json")

    paths = [of(0), of(1)]
    check_invariants(*paths)
    assert all(row["new_ns"] >= 0 for row in rows("pathstats", "--gains", *paths))


def test_a_copy_can_have_the_path_as_a_track():
    copy = run("mltrace-convert", "--critical-path", stdin=trace(CHAIN)).stdout
    events = json.loads(copy)["traceEvents"]
    (track,) = (e["tid"] for e in events if e.get("args", {}).get("name") == "Critical path")
    drawn = sorted(
        (e["ts"], e["dur"], e["name"]) for e in events if e["ph"] == "X" and e["tid"] == track
    )
    assert sum(length for _, length, _ in drawn) == 200
    assert [name for *_, name in drawn if "compute" in name] == ["compute: a", "compute: b"]
    for tool in "pathstats", "opstats", "stepstats":
        assert rows(tool, stdin=copy) == rows(tool, stdin=trace(CHAIN))
    native = run("mltrace-convert", "--critical-path", "--to=perfetto", stdin=trace(CHAIN)).stdout
    assert b"Critical path" in native
    assert b"compute: b" in native


@pytest.mark.parametrize("name", ["aten::item", "a.b[0] (x)\n", *HOSTILE])
def test_the_report_leads_with_gains_whose_commands_give_them(save, name):
    events = [*CHAIN[:-2], op(name, 129, 121), CHAIN[-1], annotation(LOADER, 100, 9)]
    report = Report(save(trace(events), "t.json"))
    assert report.page.index('id="gains"') < report.page.index('id="findings"')
    assert "<img" not in report.page
    savings = [
        "at best 60.00 us, 30%",
        "about 54.00 us, 27%",
        "about 9.00 us, 4.5%",
        "would save 65.00 us",
    ]
    assert [saving in gain.text for saving, gain in zip(savings, report.gains, strict=True)] == [
        True
    ] * 4
    gained = [rows(*shlex.split(gain.commands[0]))[0]["gain_ns"] for gain in report.gains]
    assert gained == [60_000, 54_000, 9000, 65_000]
