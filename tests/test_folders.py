"""Each thing that ran counts once: copies, older runs and lost ranks in a folder."""

import gzip
import json
import lzma
import os
import shutil
import tarfile

import pytest

from support import (
    PADDLE,
    RECORDED,
    chrome,
    kernel_totals,
    rows,
    run,
    torch_trace,
    unpacked,
    xplane,
)

DDP = [RECORDED / f"torch-h200-ddp.rank{rank}.trace.json.gz" for rank in (0, 1)]
JAX = RECORDED / "jax-h200-gpt.xplane.pb"
DAY_US = 86400 * 10**6
EPOCH_US = 1_780_000_000 * 10**6


@pytest.fixture
def ranks(tmp_path):
    """A folder with the two ranks of a recording, which are older than what a test adds."""
    folder = tmp_path / "job"
    folder.mkdir()
    for rank, source in enumerate(DDP):
        os.utime(shutil.copy(source, folder / f"rank{rank}.json.gz"), (0, 0))
    return folder


def document(path):
    return json.loads(unpacked(path))


def joined_by_script(folder, header=()):
    events = []
    for rank, source in enumerate(DDP):
        for event in document(source)["traceEvents"]:
            events.append({**event, "pid": f"{rank}:{event['pid']}"})
    (folder / "all.json").write_text(json.dumps({**dict(header), "traceEvents": events}))


def archived(folder):
    with tarfile.open(folder.parent / "all.tar.gz", "w:gz") as archive:
        archive.add(folder, "job")
    shutil.move(folder.parent / "all.tar.gz", folder)


def first_header():
    return {key: value for key, value in document(DDP[0]).items() if key != "traceEvents"}


COPIERS = {
    "merge": lambda d: run("mltrace-merge", "-o", d / "all.json.gz", d),
    "moved merge": lambda d: run("mltrace-merge", "--offset=1=3ms", "-o", d / "all.json", d),
    "script": joined_by_script,
    "script with a header": lambda d: joined_by_script(d, first_header()),
    "filter": lambda d: run("mltrace-filter", "--kind=kernel", "-o", d / "all.json", DDP[1]),
    "scrub": lambda d: run("mltrace-filter", "--scrub", "-o", d / "all.json", DDP[1]),
    "convert": lambda d: run("mltrace-convert", "-o", d / "all.xplane.pb", DDP[0]),
    "cp": lambda d: shutil.copy(DDP[0], d / "all.json.gz"),
    "gunzip": lambda d: (d / "all.json").write_bytes(unpacked(DDP[0])),
    "cut": lambda d: (d / "all.json.part").write_bytes(unpacked(DDP[0])[:300_000]),
    "symlink": lambda d: (d / "all.json.gz").symlink_to("rank1.json.gz"),
    "state": lambda d: run("kstats", "--save-state", d / "all.state", d),
    "state of a merge": lambda d: run(
        "kstats", "--save-state", d / "all.state", stdin=run("mltrace-merge", d).stdout
    ),
    "archive": archived,
}


@pytest.mark.parametrize("kind", COPIERS)
def test_a_copy_beside_its_sources_is_skipped_and_named(ranks, kind):
    COPIERS[kind](ranks)
    result = run("kstats", "--by=rank,name", "--format=json", ranks)
    assert result.json() == rows("kstats", "--by=rank,name", *DDP)
    (warning,) = result.stderr.splitlines()
    assert warning.startswith(f"kstats: {ranks}/all.")
    assert "skipped as" in warning


def test_files_that_are_named_are_all_read():
    once, twice = kernel_totals(DDP[0]), kernel_totals(DDP[0], DDP[0])
    assert twice == {name: (2 * count, 2 * time) for name, (count, time) in once.items()}


def test_a_merge_stands_for_the_sources_that_are_gone(ranks):
    run("mltrace-merge", "-o", ranks / "all.json", ranks)
    (ranks / "rank1.json.gz").unlink()
    assert kernel_totals(ranks) == kernel_totals(*DDP)


def test_many_copies(tmp_path):
    for number in range(80):
        (tmp_path / f"{number}.json").write_bytes(job(0))
    assert kernel_totals(tmp_path) == {"gemm": (1, 10_000)}


def test_the_conversion_of_an_xplane(tmp_path):
    shutil.copy(JAX, tmp_path / "host.xplane.pb")
    run("xplane2json", "-o", tmp_path / "view.json", JAX)
    run("mltrace-filter", "--kind=kernel", "-o", tmp_path / "kernels.xplane.pb", JAX)
    assert [row["file"] for row in rows("mltrace-info", tmp_path)] == [f"{tmp_path}/host.xplane.pb"]


def test_copies_of_a_packed_xplane_in_a_run_folder(save, tmp_path):
    folder = save(JAX.read_bytes(), "logs/plugins/profile/2026_01_01_00_00_00/h.xplane.pb").parent
    run("mltrace-filter", "--scrub", "-o", folder / "shared.xplane.pb.gz", JAX)
    with tarfile.open(tmp_path / "logs.tgz", "w:gz") as archive:
        archive.add(tmp_path / "logs", "logs")
    for path in tmp_path / "logs", tmp_path / "logs.tgz", tmp_path:
        assert kernel_totals(path) == kernel_totals(JAX)


def test_the_two_exports_of_paddle_and_a_conversion(tmp_path):
    dump = PADDLE / "mixed.paddle_trace.pb"
    shutil.copy(dump, tmp_path)
    shutil.copy(PADDLE / "mixed.paddle_trace.json.gz", tmp_path)
    assert kernel_totals(tmp_path) == kernel_totals(dump)
    run("mltrace-convert", "-o", tmp_path / "view.json", dump)
    run("mltrace-filter", "--step=1", "-o", tmp_path / "step.json", dump)
    assert kernel_totals(tmp_path) == kernel_totals(dump)


def test_parts_that_overlap_bring_a_warning(tmp_path):
    plain = RECORDED / "torch-h200-plain.trace.json.gz"
    run("mltrace-filter", "--kind=kernel,op", "-o", tmp_path / "a.json", plain)
    run("mltrace-filter", "--kind=kernel,launch", "-o", tmp_path / "b.json", plain)
    assert "count twice" in run("kstats", tmp_path).stderr


def test_states_alone(tmp_path):
    for rank, source in enumerate(DDP):
        run("kstats", "--save-state", tmp_path / f"{rank}.state", source)
    assert kernel_totals(tmp_path) == kernel_totals(*DDP)
    run("kstats", "--save-state", tmp_path / "sum.state", tmp_path)
    assert kernel_totals(tmp_path) == kernel_totals(*DDP)


def test_each_tool_takes_its_own_states(tmp_path):
    for tool in "kstats", "opstats":
        for rank, source in enumerate(DDP):
            run(tool, "--save-state", tmp_path / f"{tool}{rank}.state", source)
    for tool in "kstats", "opstats":
        assert rows(tool, tmp_path) == rows(tool, *DDP)


def test_a_state_of_other_traces_is_added(tmp_path):
    run("kstats", "--save-state", tmp_path / "0.state", DDP[0])
    shutil.copy(DDP[1], tmp_path)
    assert kernel_totals(tmp_path) == kernel_totals(*DDP)


def job(rank, start=EPOCH_US, pid=50_000, step=1, us=10, world_size=None):
    events = [
        chrome.step(step, start, 900, pid=pid),
        chrome.launch(1, start + 10, pid=pid),
        chrome.kernel("gemm", start + 20, us, correlation=1),
    ]
    info = {"rank": rank, **({"world_size": world_size} if world_size else {})}
    return chrome.trace(events, **({} if rank is None else {"distributedInfo": info}))


def test_ranks_that_are_alike_are_no_copies(save, tmp_path):
    for rank in range(3):
        save(job(rank), f"rank{rank}.json")
    save(job(None), "front.json")
    assert kernel_totals(tmp_path) == {"gemm": (4, 40_000)}
    assert not run("kstats", tmp_path).stderr


def test_hosts_that_are_alike_are_no_copies(save, tmp_path):
    for host in "ab":
        device = xplane.gpu(xplane.stream(xplane.kernel("k", 0, 1_000_000)))
        save(xplane.space(device, hostnames=[host]), f"{host}.xplane.pb")
    assert kernel_totals(tmp_path) == {"k": (2, 2000)}


@pytest.mark.parametrize("has_ranks", [True, False])
def test_only_the_newest_run_is_read(save, tmp_path, has_ranks):
    for day, size, us in (0, 3, 100), (1, 2, 10):
        for rank in range(size):
            start, pid = EPOCH_US + day * DAY_US + rank, 50_000 + 10 * day + rank
            data = job(rank if has_ranks else None, start, pid, us=us)
            save(data, f"node_{pid}.{start * 1000}.pt.trace.json")
    assert kernel_totals(tmp_path) == {"gemm": (2, 20_000)}
    (warning,) = run("kstats", tmp_path).stderr.splitlines()
    assert "older run" in warning
    assert "node_50010" in warning


@pytest.mark.parametrize(
    ("pid", "second_step", "count"), [(50_000, 9, 2), (7, 9, 2), (7, 1, 1)], ids=str
)
def test_cycles_add_up_unless_a_container_started_again(save, tmp_path, pid, second_step, count):
    for start, step in (EPOCH_US, 1), (EPOCH_US + DAY_US, second_step):
        save(job(0, start, pid, step), f"node_{pid}.{start * 1000}.pt.trace.json")
    assert kernel_totals(tmp_path) == {"gemm": (count, count * 10_000)}


def given(save, rank, seconds, pid, step=1, host="node"):
    start = EPOCH_US + seconds * 10**6
    return save(job(rank, start, pid, step), f"{host}_{pid}.{start * 1000}.pt.trace.json")


def test_processes_whose_cycles_alternate_are_one_run(save, tmp_path):
    for turn in range(4):
        given(save, None, 5 * turn, 50_000 + turn % 2, step=turn)
    given(save, None, 20, 50_000, host="other")
    assert kernel_totals(tmp_path) == {"gemm": (5, 50_000)}


def test_a_run_with_ranks_replaces_one_without(save, tmp_path):
    given(save, None, 0, 50_000)
    for rank in 0, 1:
        given(save, rank, 3600, 60_000 + rank)
    assert kernel_totals(tmp_path) == {"gemm": (2, 20_000)}


def test_the_merge_of_an_older_run_is_of_that_run(save, tmp_path):
    old = [given(save, rank, 0, 50_000 + rank) for rank in (0, 1)]
    run("mltrace-merge", "-o", tmp_path / "old.json", *old)
    for path in old:
        path.unlink()
    given(save, 0, 3600, 60_000)
    assert kernel_totals(tmp_path) == {"gemm": (1, 10_000)}


def test_run_folders_are_known_from_inside_and_outlast_their_conversions(save, tmp_path):
    older, newer = sorted(
        [JAX, RECORDED / "jax-cpu-gpt.xplane.pb"],
        key=lambda path: json.loads(run("mltrace-convert", path).stdout)["baseTimeNanoseconds"],
    )
    for year, source in (2025, older), (2026, newer):
        save(source.read_bytes(), f"plugins/profile/{year}_01_01_00_00_00/h.xplane.pb")
    assert kernel_totals(".", cwd=tmp_path / "plugins/profile") == kernel_totals(newer)
    run("xplane2json", "-o", tmp_path / "view.json", older)
    assert kernel_totals(tmp_path) == kernel_totals(newer)


def test_traces_that_a_user_named_are_no_runs_of_one_job(save, tmp_path):
    save(job(None), "before.json")
    save(job(None, EPOCH_US + DAY_US, pid=60_000), "after.json")
    assert kernel_totals(tmp_path) == {"gemm": (2, 20_000)}


def test_only_the_newest_compile_log_is_read(save, tmp_path):
    for name, start, length in ("zz", 0, 60), ("aa", DAY_US, 5), ("bb", DAY_US + 10, 2):
        log = torch_trace.phase("dynamo", start, start + length * 10**6)
        save(log, f"dedicated_log_torch_trace_{name}.log")
    assert [row["total_ns"] for row in rows("compilestats", tmp_path)] == [7 * 10**9]


def test_hosts_of_one_capture_in_two_run_folders(save, tmp_path):
    for time, host, us in ("03_10_00", "a", 1), ("04_47_36", "b", 20), ("04_47_38", "a", 300):
        device = xplane.gpu(xplane.stream(xplane.kernel("k", 0, us * 10**6)))
        save(xplane.space(device), f"plugins/profile/2026_05_06_{time}/{host}.xplane.pb")
    assert kernel_totals(tmp_path) == {"k": (2, 320_000)}


BROKEN = {
    "rank2.json": b"",
    "rank2.json.gz": gzip.compress(job(2))[:30],
    "rank2.json.xz": lzma.compress(job(2))[:60],
    "rank12.json": b"Access denied\n",
    "last.json": bytes(4096),
}


@pytest.mark.parametrize("name", BROKEN)
def test_a_broken_rank_is_a_loss(save, tmp_path, name):
    for rank in 0, 1:
        save(job(rank), f"rank{rank}.json")
    save(BROKEN[name], name)
    save(b"", "stdout.txt")
    save(b'{"schema": "1.0.1", "nodes": []}', "execution_trace.json")
    save(b'{"layers": 2}', "config.json")
    (warning,) = run("kstats", tmp_path, status=3).stderr.splitlines()
    assert name in warning


def test_missing_ranks_are_named_unless_one_was_recorded_alone(save, tmp_path):
    save(job(0, world_size=4), "rank0.json")
    assert not run("kstats", tmp_path).stderr
    save(job(2, world_size=4), "rank2.json")
    warning = run("kstats", tmp_path).stderr
    assert "2 of the job's 4 ranks; the first that is missing is rank 1" in warning
    state = save(b"", "states/all.state")
    run("kstats", "--save-state", state, *tmp_path.glob("*.json"))
    assert "2 of the job's 4 ranks" in run("kstats", state.parent).stderr


@pytest.mark.parametrize("header_is_last", [False, True])
def test_a_trace_with_no_rank_takes_no_other(save, tmp_path, header_is_last):
    worker = document(DDP[0])
    if header_is_last:
        worker = {"traceEvents": worker.pop("traceEvents"), **worker}
    files = [save(job(None), "a.json"), save(json.dumps(worker), "b.json")]
    state = tmp_path.parent / f"{tmp_path.name}.state"
    run("kstats", "--by=rank,name", "--save-state", state, files[1])
    for inputs in [tmp_path], files, [files[0], state]:
        table = rows("kstats", "--by=rank,name", *inputs)
        assert {row["rank"] for row in table if row["name"] == "gemm"} == {1}
        assert {row["rank"] for row in table if row["name"] != "gemm"} == {0}
