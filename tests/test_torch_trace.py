"""The reader of TORCH_TRACE logs: how they are saved, how they break, and the other tools."""

import gzip
import itertools
import random
import re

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


def log_of(number, pid, rank):
    """The recorded log as another process would write it: later, and with other files."""
    text = re.sub(rb"(?m)^(V\S+ \S+) \d+ ", rb"\1 %d " % pid, TEXT)
    text = re.sub(rb'"ts": (\d+)', lambda ts: b'"ts": %d' % (int(ts[1]) + 1000 * number), text)
    text = text.replace(b'{"str": ["', b'{"str": ["%d/' % number)
    if rank is None:
        return text
    return re.sub(rb'(?m)^(V(?!.*\] \{"str").*)\}$', rb'\1, "rank": %d}' % rank, text)


def interleaved(logs):
    records = [re.findall(rb"(?m)^V.*\n(?:\t.*\n)*", log) for log in logs]
    return b"".join(itertools.chain(*itertools.zip_longest(*records, fillvalue=b"")))


@pytest.mark.parametrize(
    ("join", "pids", "ranks"),
    [
        (b"".join, (5, 6, 7), (2, 0, 1)),
        (b"".join, (5, 6, 7), (None,) * 3),
        (b"".join, (1, 1, 1), (2, 0, 1)),
        (b"".join, (1, 1, 1), (None,) * 3),
        (interleaved, (5, 6, 7), (2, 0, 1)),
        (interleaved, (5, 6, 7), (None,) * 3),
    ],
)
def test_joined_logs_answer_as_their_files(save, join, pids, ranks):
    logs = [log_of(number, *who) for number, who in enumerate(zip(pids, ranks, strict=True))]
    paths = [save(log, f"{number}.log") for number, log in enumerate(logs)]
    for keys in "phase", "rank,frame":
        args = "--strict", "--by", keys
        assert rows("compilestats", *args, stdin=join(logs)) == rows("compilestats", *args, *paths)


def test_joined_logs_and_their_copies_have_no_single_rank():
    log = phase("a", 0, 5, rank=2) + phase("a", 0, 7, pid=PID + 1, rank=0)
    for saved in log, run("mltrace-convert", "--to", "chrome", stdin=log).stdout:
        assert rows("mltrace-info", stdin=saved)[0]["rank"] is None
        found = rows("compilestats", "--by", "rank", stdin=saved)
        assert {row["rank"]: row["total_ns"] for row in found} == {2: 5000, 0: 7000}


def test_many_ranks_with_one_pid_record_by_record():
    edges = [edge("a", *when, rank=n) for when in (("B", 0), ("E", 5)) for n in range(300)]
    found = rows("compilestats", "--strict", "--by", "rank", stdin="".join(edges))
    assert {row["rank"]: row["total_ns"] for row in found} == dict.fromkeys(range(300), 5000)


@pytest.mark.parametrize("cut", [0, 60, -30])
def test_a_killed_process_among_joined_logs(cut):
    killed = edge("a", "B", 0) + phase("b", 1, 2) + edge("c", "B", 3)[:cut]
    log = killed + phase("d", 50, 90, pid=PID + 1)
    assert totals(stdin=log, status=3 if cut else 0) == {"a": 2000, "b": 1000, "d": 40_000}


@pytest.mark.parametrize("chunk", [97, 1 << 20])
@pytest.mark.parametrize("zeros", [1, 4096])
def test_a_hole_joins_no_two_compiles(zeros, chunk):
    graph = record("dynamo_output_graph", {}, "0/0", "x = add(x, 1)\n" * 50)
    log = edge("a", "B", 0) + phase("b", 1, 2) + graph[:300] + "\0" * zeros + graph[400:]
    log += edge("a", "E", 900, "1/0") + graph[:300] + "\0" * zeros
    log += phase("c", 1000, 1007, frame="2/0")
    how = {"stdin": log, "status": 3, "env": {"MLTRACE_CHUNK_BYTES": chunk}}
    assert "hole of zeros" in run("compilestats", **how).stderr
    assert totals(**how) == {"a": 2000, "b": 1000, "c": 7000}


def test_lines_that_were_removed_join_no_two_compiles():
    log = edge("a", "B", 0) + phase("b", 1, 2) + edge("a", "E", 900, "1/0")
    log += phase("c", 1000, 1007, frame="2/0")
    assert totals(stdin=log, status=3) == {"a": 2000, "b": 1000, "c": 7000}


def test_a_hole_of_any_size(save):
    path = save(phase("a", 0, 5, "\0" * (60 << 20)))
    assert totals("--threads=1", path, memory_mib=48, status=3) == {"a": 5000}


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
