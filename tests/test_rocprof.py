"""AMD's formats, which must all tell the same of one run."""

import csv
import gzip
import io
import json
import tarfile

import pytest

from support import kernel_totals, rocprof, rows, run
from support.rocprof import GEMM, MARKER, TOTALS, T, csv_set, document

FORMATS = ["csv", "json", "db", "rpd", "pftrace"]


@pytest.fixture
def write(save, tmp_path):
    """write(format) puts the run in one folder, and gives its path."""

    def one(form, folder="run"):
        (tmp_path / folder).mkdir(exist_ok=True, parents=True)
        path = tmp_path / folder / f"77_results.{form}"
        if form == "csv":
            for name, text in csv_set().items():
                save(text, f"{folder}/{name}")
            return path.parent
        if form in ("db", "rpd"):
            return rocprof.rpd(path) if form == "rpd" else rocprof.rocpd(path)
        return save(json.dumps(document()) if form == "json" else rocprof.pftrace(), path)

    return one


def check_run(*inputs, **how):
    assert kernel_totals(*inputs, **how) == TOTALS
    (row,) = rows("kstats", "--by=device,stream,grid,block", *inputs, **how)
    assert [row[key] for key in ("device", "stream", "grid", "block")] == [0, 1, "11x2x1", "64x1x1"]
    assert list(kernel_totals("--kind=memcpy", *inputs, **how).values()) == [(1, 400)]
    assert kernel_totals("--kind=launch", *inputs, **how)["hipLaunchKernel"] == (2, 1200)
    assert kernel_totals("--kind=annotation", *inputs, **how) == {MARKER[0]: (1, 1000)}
    assert kernel_totals("--within=^layer", *inputs, **how) == {GEMM: TOTALS[GEMM]}


@pytest.mark.parametrize("form", FORMATS)
def test_each_format_and_its_copies(write, form):
    path = write(form)
    check_run(path)
    for command in "mltrace-filter", "mltrace-convert --to=chrome", "mltrace-convert --to=perfetto":
        copy = run(*command.split(), path).stdout
        assert b"must-not-be-shown" not in copy
        check_run(stdin=copy)


def test_version_1_has_exact_times_and_arrows():
    text = rocprof.results_v1()
    copies = (
        run("mltrace-convert", "--to", to, stdin=text).stdout for to in ("chrome", "perfetto")
    )
    for data in text, *copies:
        assert kernel_totals(stdin=data) == TOTALS
        assert kernel_totals("--kind=memcpy", stdin=data) == {"CopyHostToDevice": (1, 400)}
        assert kernel_totals("--within=hipLaunchKernel", stdin=data) == TOTALS


@pytest.mark.parametrize("formats", ["csv db", "csv json", "json pftrace", "csv json db pftrace"])
def test_one_run_in_several_formats_counts_once(write, tmp_path, formats):
    for form in formats.split():
        write(form)
    check_run(tmp_path / "run")
    check_run(*sorted((tmp_path / "run").iterdir()))
    assert "the same run" in run("kstats", tmp_path / "run").stderr


def test_a_set_is_one_trace_wherever_it_lies(write, save, tmp_path):
    folder = write("csv")
    files = sorted(folder.iterdir())
    with tarfile.open(tmp_path / "a.tgz", "w:gz") as archive:
        for file in reversed(files):
            archive.add(file, file.name)
    for file in files:
        save(gzip.compress(file.read_bytes()), f"packed/{file.name}.gz")
    for inputs in [tmp_path / "a.tgz"], [tmp_path / "packed"], reversed(files):
        check_run(*inputs)
    check_run(stdin="".join(csv_set().values()))
    assert rocprof.PRODUCT in run("mltrace-info", folder).text
    run("mltrace-convert", "--to=csv", "-o", folder / "77_hip_api_trace.csv", folder, status=(1, 2))
    check_run(folder)


def test_each_process_is_a_rank(save, tmp_path):
    for prefix, shift in ("77_", 0), ("78_", 333):
        for name, text in csv_set(prefix, shift).items():
            save(text.replace("relu", f"relu{shift}"), f"sets/host/{name}")
    merged = rocprof.rocpd(tmp_path / "merged.db", suffixes=("_a", "_b"))
    for path in tmp_path / "sets", merged, save(json.dumps(document(2))):
        table = rows("kstats", "--by=rank", "--within=^layer", path)
        assert sorted((row["rank"], row["count"]) for row in table) == [(0, 1), (1, 1)]


def test_files_that_scripts_rewrote(save, tmp_path):
    for name, text in csv_set().items():
        out = io.StringIO()
        table = csv.reader(io.StringIO(text.replace('"one"', '""one""')))
        csv.writer(out).writerows([number or "", *row] for number, row in enumerate(table))
        save("\ufeff" + out.getvalue().rstrip(), f"run/{name}")
    check_run(tmp_path / "run")
    check_run(stdin="\ufeff" + json.dumps(document(), sort_keys=True, indent=2))


def test_a_marker_with_a_line_break():
    text = csv_set()["77_marker_api_trace.csv"].replace("layer", "two\nlines")
    assert list(kernel_totals("--kind=annotation", stdin=text)) == [
        MARKER[0].replace("layer", "two\nlines")
    ]


def test_with_hsa_traced_the_launch_is_the_call_around():
    files = csv_set()
    files["77_kernel_trace.csv"] = files["77_kernel_trace.csv"].replace('int)",2,', 'int)",20,')
    inner = f'"HSA_CORE_API","hsa_signal_store_screlease",77,77,20,{T + 1200},{T + 1300}\n'
    files["77_hip_api_trace.csv"] += inner
    text = "".join(files.values())
    assert kernel_totals("--within=^layer", stdin=text) == {GEMM: TOTALS[GEMM]}
    assert not run("mltrace-info", stdin=text).stderr


def test_a_cut_or_joined_line_is_damage():
    text = csv_set()["77_kernel_trace.csv"]
    last = text.rindex("\n", 0, -1)
    for size in range(last + 2, len(text) - 2):
        assert kernel_totals(stdin=text[:size], status=3) == {GEMM: TOTALS[GEMM]}
    assert kernel_totals(stdin=text[:last] + text[last + 1 :], status=3) == {}


def test_an_emptied_part_of_a_set_is_a_loss(write):
    folder = write("csv")
    (folder / "77_memory_copy_trace.csv").write_text("")
    assert "77_memory_copy_trace.csv" in run("kstats", folder, status=3).stderr


def test_cut_json_gives_its_whole_records():
    text = json.dumps(document())
    second = text.index(str(rocprof.KERNELS[1][1]))
    assert kernel_totals(stdin=text[:second], status=3) == {GEMM: TOTALS[GEMM]}
    for size in range(30, len(text), 97):
        assert "cut short" in run("kstats", stdin=text[:size], status=3).stderr


def test_schema_versions(tmp_path):
    assert "version 4 " in run("kstats", rocprof.rocpd(tmp_path / "a", "4"), status=1).stderr
    assert "version 9 " in run("kstats", rocprof.rpd(tmp_path / "b", "9"), status=1).stderr
    check_run(rocprof.rpd(tmp_path / "c", "3"))


def test_summaries_are_named_for_what_they_are():
    assert (
        "kernel_trace.csv" in run("kstats", stdin=csv_set()["77_kernel_stats.csv"], status=1).stderr
    )
