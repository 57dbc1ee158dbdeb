"""The reader of TORCH_TRACE logs: how they are saved, how they break, and the other tools."""

import gzip
import random

import pytest

from support import ROOT, rows, run, unpacked
from support.torch_trace import PID, artifact, edge, phase, record

LOG = ROOT / "testdata/compile/train.log.gz"
TEXT = unpacked(LOG)


def table(*args, **how):
    return rows("compilestats", "--by", "frame,phase", *args, **how)


def totals(*args, **how):
    return {row["phase"]: row["total_ns"] for row in rows("compilestats", *args, **how)}


@pytest.mark.parametrize(
    "saved",
    [
        TEXT,
        TEXT.replace(b"\n", b"\r\n"),
        b"\xef\xbb\xbf" + TEXT,
        TEXT.replace(b"\n\t", b"\n    "),
        TEXT.replace(b"\n\t\n", b"\n\n").rstrip(),
    ],
    ids=["plain", "crlf", "bom", "spaces", "stripped"],
)
def test_however_it_was_saved(saved):
    assert table("--strict", stdin=saved) == table(LOG)


@pytest.mark.parametrize("size", [64, 65, 199, 4096])
def test_chunks_and_threads_change_nothing(save, size):
    env = {"MLTRACE_CHUNK_BYTES": size}
    assert table("--strict", "--threads=3", save(TEXT), env=env) == table(LOG)


@pytest.mark.parametrize("target", ["chrome", "xplane"])
def test_conversion_keeps_phases(target):
    converted = run("mltrace-convert", "--to", target, LOG).stdout
    assert totals(stdin=converted) == totals(LOG)


def test_json_keeps_the_facts_too():
    assert table(stdin=run("mltrace-convert", "--to", "chrome", LOG).stdout) == table(LOG)


def test_other_tools():
    assert "torch_trace" in run("mltrace-info", LOG).text
    ops = {row["name"]: row["cpu_ns"] for row in rows("opstats", LOG)}
    assert ops == totals(LOG)
    assert totals(stdin=run("mltrace-filter", "--name", "^gc$", LOG).stdout) == {"gc": ops["gc"]}


def test_a_directory_of_ranks(save):
    for rank in 1, 0:
        log = phase("dynamo", 0, 10 + rank, rank=rank).encode()
        path = save(gzip.compress(log), f"logs/dedicated_log_torch_trace_{1 - rank}.log.gz")
    save(phase("dynamo", 0, 3), "logs/dedicated_log_torch_trace_rank_12_x.log")
    save("notes\n", "logs/stdout.log")
    found = rows("compilestats", "--by", "rank", path.parent)
    assert {row["rank"]: row["total_ns"] for row in found} == {1: 11_000, 0: 10_000, 12: 3000}


def test_processes_that_share_a_file():
    log = edge("a", "B", 0) + edge("a", "B", 1, pid=PID + 1)
    log += edge("a", "E", 5) + edge("a", "E", 21, pid=PID + 1)
    assert totals("--strict", stdin=log) == {"a": 25_000}


def test_threads_that_overlap():
    log = edge("a", "B", 0) + edge("b", "B", 1) + edge("a", "E", 5) + edge("b", "E", 9)
    assert totals("--strict", stdin=log) == {"a": 5000, "b": 8000}


def test_a_payload_is_never_a_record():
    quoted = artifact("fx_graph_runnable", phase("quoted", 1, 2))
    assert totals("--strict", stdin=phase("a", 0, 5, quoted)) == {"a": 5000}


def test_a_graph_of_any_size(save):
    graph = record("dynamo_output_graph", {}, "0/0", ("x" * 999 + "\n") * 60_000)
    path = save(phase("a", 0, 5, graph))
    assert totals("--threads=1", path, memory_mib=48) == {"a": 5000}


def test_an_event_past_the_limit():
    log = phase("a", 0, 5, args={"text": "x" * (17 << 20)})
    assert "16 MiB" in run("compilestats", stdin=log, status=1).stderr


def test_numbers_that_json_lacks():
    log = phase("a", 0, 5, args={"ratio": float("nan"), "most": float("inf")})
    assert totals(stdin=log) == {"a": 5000}
    failure = record("compilation_metrics", {"ratio": float("nan"), "fail_type": "E"}, "0/0")
    assert table(stdin=phase("a", 0, 5, failure))[0]["outcome"] == "failed"


def test_a_killed_process():
    log = edge("entire_frame_compile", "B", 0) + phase("inner", 2, 7)
    done = run("compilestats", "--by", "frame", stdin=log)
    assert "never ends" in done.stderr
    assert "unfinished" in done.text and "0 profiled, 1 failed" in done.text
    assert totals(stdin=log) == {"entire_frame_compile": 7000, "inner": 5000}
    run("compilestats", "--strict", stdin=log, status=1)


@pytest.mark.parametrize(
    "damaged",
    [
        phase("a", 0, 5) + edge("b", "B", 6)[:-30],
        phase("a", 0, 5) + edge("b", "B", 6)[:70],
        phase("a", 0, 5, "Segmentation fault\n"),
        phase("a", 0, 5, edge("b", "B", 1).replace('"ts": ', '"ts": "soon", "was": ')),
        edge("b", "E", 0)[-40:] + phase("a", 0, 5),
    ],
    ids=["cut-in-payload", "cut-in-envelope", "stray-line", "no-time", "headless"],
)
def test_damage_is_partial(damaged):
    assert "cut short or damaged" in run("compilestats", stdin=damaged, status=3).stderr
    assert totals("--allow-partial", stdin=damaged) == {"a": 5000}


def test_random_damage_reads_alike_in_any_chunks():
    dice = random.Random(7)
    for _ in range(25):
        data = bytearray(TEXT[:40_000])
        for _ in range(6):
            at = dice.randrange(300, len(data))
            data[at : at + dice.choice([0, 1, 90])] = dice.choice([b"", b"\n", b'"', b"\0", b"}"])
        whole, pieces = (
            run("compilestats", stdin=bytes(data), status=[0, 3], env={"MLTRACE_CHUNK_BYTES": size})
            for size in (1 << 20, 97)
        )
        assert whole == pieces
