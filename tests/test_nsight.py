"""Exports and reports of Nsight Systems, and what holds for any SQLite input."""

import contextlib
import gzip
import json
import os
import random
import sqlite3
import tarfile

import pytest

from support import kernel_totals, rows, run
from support.nsight import CANARY, Export, training, writing

GEMM = "void gemm<(int)8>(float *)"
TOTALS = {GEMM: (2, 40_000), "relu": (2, 6000)}
KERNELS = "CUPTI_ACTIVITY_KIND_KERNEL"


@pytest.fixture
def export(tmp_path):
    return training().save(tmp_path / "report.sqlite")


def changed(path, *statements):
    with writing(path) as database:
        for statement in statements:
            database.execute(statement)
    return path


def cells(table, *columns):
    return sorted(tuple(row[column] for column in columns) for row in table)


def test_kernels_copies_and_calls(export):
    assert kernel_totals(export) == TOTALS
    table = rows("kstats", "--by=device,stream,grid,block", "--columns=+registers", export)
    assert cells(table, "device", "stream", "grid", "block") == [(0, 7, "4x2x1", "128x1x1")]
    assert kernel_totals("--kind=memcpy", export) == {"Memcpy DtoH (Device -> Pinned)": (2, 1000)}
    calls = {"cudaLaunchKernel", "cuLaunchKernelEx", "cudaMemcpyAsync"}
    assert set(kernel_totals("--kind=launch", export)) == calls


def test_ranges_own_what_they_launch(export):
    assert ("aten::mm", GEMM, 2) in cells(
        rows("kstats", "--by=op,name", export), "op", "name", "count"
    )
    assert kernel_totals("--within=aten::mm", export) == {GEMM: TOTALS[GEMM]}
    assert kernel_totals("--within=iteration 1", export)["relu"] == (1, 3000)
    steps = rows("stepstats", "--step-marker=^iteration", "--columns=+kernel_ns", export)
    assert [row["kernel_ns"] for row in steps] == [23_000, 23_000]


def test_processes_are_ranks_with_ids_of_their_own(tmp_path):
    both = training(1, pid=100, device=1, export=training(3, pid=200, device=0))
    table = rows("kstats", "--by=rank,device,op", "--name=gemm", both.save(tmp_path / "a"))
    assert cells(table, "rank", "device", "op", "count") == [
        (0, 0, "aten::mm", 3),
        (1, 1, "aten::mm", 1),
    ]


@pytest.mark.parametrize("through", [None, "chrome", "perfetto"])
def test_a_whole_graph_is_busy_time_and_no_kernel(tmp_path, through):
    export = Export().call("cudaLaunchKernel", 1000, 100, 1).kernel("k", 2000, 78, launch=1)
    export.call("cudaGraphLaunch", 3000, 100, 2).work("GRAPH_TRACE", 4000, 7_800_000, 5, launch=2)
    data = export.save(tmp_path / "a").read_bytes()
    if through:
        data = run("mltrace-convert", "--to", through, stdin=data).stdout
    assert kernel_totals(stdin=data) == {"k": (1, 78)}
    warning = run("kstats", stdin=data).stderr
    assert "7.80 ms in 1 run" in warning
    assert "--cuda-graph-trace=node" in warning
    assert sum(row["busy_ns"] for row in rows("stepstats", stdin=data)) == 7_800_078
    assert rows("modestats", stdin=data)[0]["static_ns"] == 7_800_000


@pytest.mark.parametrize("to", ["chrome", "perfetto"])
def test_a_range_that_never_ends_takes_no_time(tmp_path, to):
    path = training().range("open", 5, None).save(tmp_path / "a")
    copy = run("mltrace-convert", "--to", to, path).stdout
    assert kernel_totals("--name=open", "--kind=annotation", stdin=copy) == {"open": (1, 0)}
    assert rows("pathstats", stdin=copy) == rows("pathstats", path)


def test_short_names_match_kinetos(save, tmp_path):
    ours = "void at::native::<unnamed>::softmax<(int)4, (bool)1, float>(T3 *, int)"
    kinetos = "void at::native::(anonymous namespace)::softmax<4, true, float>(float*, int)"
    event = {"ph": "X", "cat": "kernel", "name": kinetos, "pid": 0, "tid": 7, "ts": 1, "dur": 3}
    export = Export().kernel(ours, 10, 2000).save(tmp_path / "a")
    (row,) = rows("mltrace-diff", "--short", export, save(json.dumps([event])))
    assert row["delta_ns"] == 1000


def test_any_way_in_leaves_nothing_behind(export, tmp_path):
    with tarfile.open(tmp_path / "a.tar.xz", "w:xz") as archive:
        archive.add(export, "run/report.sqlite")
    changed(export, "PRAGMA journal_mode = WAL")
    before = sorted(tmp_path.iterdir())
    assert kernel_totals(export) == kernel_totals(tmp_path / "a.tar.xz") == TOTALS
    assert kernel_totals(stdin=gzip.compress(export.read_bytes())) == TOTALS
    assert sorted(tmp_path.iterdir()) == before


@pytest.mark.parametrize(
    "command",
    [
        *(f"mltrace-convert --to={to}" for to in ("chrome", "perfetto", "xplane", "csv", "jsonl")),
        *("mltrace-filter", "mltrace-merge", "mltrace-report", "mltrace-info"),
    ],
)
def test_the_environment_stays_inside(export, command):
    result = run(*command.split(), export)
    assert result.stdout
    assert CANARY.split("=")[1].encode() not in result.stdout + result.stderr.encode()


def test_an_unknown_schema_is_refused_by_name(tmp_path):
    assert (
        "version 4.0.1 "
        in run("kstats", training(export=Export("4.0.1")).save(tmp_path / "a"), status=1).stderr
    )


@pytest.mark.parametrize(
    ("statements", "words"),
    [
        (
            [
                f"ALTER TABLE {KERNELS} RENAME TO t",
                (
                    f"CREATE VIEW {KERNELS} AS WITH RECURSIVE r(n) AS"
                    " (SELECT 1 UNION ALL SELECT n FROM r) SELECT t.* FROM t, r"
                ),
            ],
            "a view",
        ),
        ([f"ALTER TABLE {KERNELS} ADD COLUMN big AS (zeroblob(1e9))"], "computed column"),
        ([f"ALTER TABLE {KERNELS} DROP COLUMN demangledName"], "no column demangledName"),
    ],
)
def test_only_stored_rows_are_read(export, statements, words):
    assert words in run("kstats", changed(export, *statements), status=1).stderr


@pytest.mark.parametrize("value", ["'soon'", "NULL", "x'00'", "1.5", "-1"])
def test_a_cell_of_the_wrong_type_is_damage(export, value):
    changed(export, f"UPDATE {KERNELS} SET end = {value} WHERE rowid = 2")
    assert kernel_totals(export, status=3) == {**TOTALS, "relu": (1, 3000)}


def test_a_cut_database_never_gives_a_short_total(tmp_path):
    data = training(200).save(tmp_path / "a").read_bytes()
    for size in range(50, len(data), len(data) // 20):
        assert "cut short" in run("kstats", stdin=data[:size], status=1).stderr


def test_a_lost_page_never_gives_a_short_total(tmp_path):
    path = training(200).save(tmp_path / "a")
    data, whole = path.read_bytes(), kernel_totals(path)
    refused = 0
    for page in random.Random(1).sample(range(1024, len(data), 1024), 30):
        damaged = data[:page] + bytes(1024) + data[page + 1024 :]
        if run("kstats", stdin=damaged, status=(0, 1, 3)).returncode:
            refused += 1
        else:
            assert kernel_totals(stdin=damaged) == whole
    assert refused


def test_a_database_that_is_being_written_is_refused(export, tmp_path):
    with contextlib.closing(sqlite3.connect(export, isolation_level=None)) as writer:
        writer.execute("BEGIN EXCLUSIVE")
        assert "locked" in run("kstats", export, status=1).stderr
        writer.execute("COMMIT")
        writer.execute("PRAGMA journal_mode = WAL")
        writer.execute(f"INSERT INTO {KERNELS} SELECT * FROM {KERNELS}")
        assert "-wal" in run("kstats", export, status=1).stderr
        with tarfile.open(tmp_path / "a.tar", "w") as archive:
            for name in "report.sqlite", "report.sqlite-wal":
                archive.add(tmp_path / name, name)
    assert "-wal" in run("kstats", tmp_path / "a.tar", status=1).stderr
    assert kernel_totals(export)["relu"] == (4, 12_000)


def test_other_databases_in_a_folder_are_passed_over(export, tmp_path):
    changed(tmp_path / "optuna.sqlite", "CREATE TABLE trials (id)")
    assert kernel_totals(export.parent) == TOTALS


REPORT = b"NVIDIA Tegra Profiler Report 2024@5\n"
FAKE_NSYS = f"""#!/bin/sh
for word; do [ "$last" = --output ] && out=$word; last=$word; done
/usr/bin/tail -c +{len(REPORT) + 1} "$last" >"$out"
[ -s "$out" ] || {{ echo 'bad report' >&2; exit 1; }}
"""


@pytest.fixture
def with_nsys(save, tmp_path):
    """An nsys that takes a report for a header and a database."""
    save(FAKE_NSYS, "bin/nsys").chmod(0o755)
    (tmp_path / "scratch").mkdir()
    return {"PATH": tmp_path / "bin", "TMPDIR": tmp_path / "scratch"}


def test_a_report_is_exported_by_nsys(save, export, with_nsys):
    report = save(REPORT + export.read_bytes(), "-o $(x) 'y.nsys-rep")
    assert kernel_totals(report, env=with_nsys) == TOTALS
    assert kernel_totals(stdin=report.read_bytes(), env=with_nsys) == TOTALS
    assert "bad report" in run("kstats", stdin=REPORT, env=with_nsys, status=1).stderr
    assert not list(with_nsys["TMPDIR"].iterdir())


def test_without_nsys_the_message_has_the_command(save):
    report = save(REPORT, "my run.nsys-rep")
    message = run("kstats", report, env={"PATH": ""}, status=1).stderr
    assert f"nsys export --type sqlite '{report}'" in message


def test_a_report_and_its_export_are_one_run(save, tmp_path, with_nsys):
    report = save(REPORT + training(3).save(tmp_path / "new").read_bytes(), "run/a.nsys-rep")
    export = training().save(tmp_path / "run/a.sqlite")
    for env in with_nsys, {"PATH": ""}:
        assert (
            kernel_totals(report.parent, env=env)
            == kernel_totals(report, export, env=env)
            == TOTALS
        )
    os.utime(export, (1, 1))
    assert kernel_totals(report.parent, env=with_nsys)["relu"] == (3, 9000)
