"""mltrace-report: its findings, its data and its limits. tests/interop opens it in a browser."""

import re
import shlex

import pytest

from support import DAMAGED, PADDLE, RECORDED, rows, run, unpacked
from support.chrome import kernel, launch, memcpy, op, step, trace
from support.report import HOSTILE, Report, compiling, named_everywhere

PLAIN = RECORDED / "torch-h200-plain.trace.json.gz"
RANKS = sorted(RECORDED.glob("torch-h200-ddp.*.trace.json.gz"))


def stalling(steps=5):
    """In each step of 1 ms, the device works for 590 us and waits for aten::item."""
    events = []
    for number in range(1, steps + 1):
        start = 1000 * number
        events += [step(number, start, 1000), launch(number, start)]
        events += [
            kernel("gemm", start + 2, 590, correlation=number),
            op("aten::item", start + 9, 990),
        ]
    return events


def test_the_first_finding_names_what_the_device_waits_for(save):
    path = save(trace(stalling(1000)))
    first = Report(path).findings[0]
    assert first.is_problem
    assert first.text.startswith(
        "The device is idle 41% of the time from first work to last, "
        "mostly waiting for the host in aten::item."
    )
    assert first.commands == [f"stepstats --total {path}", f"stepstats --idle-by-host {path}"]


def test_a_busy_device_is_no_problem():
    report = Report(stdin=trace([kernel("gemm", 1, 990), kernel("gemm", 1001, 1000)]))
    assert "idle 0.5% of the time from" in report.finding("idle").text
    assert not any(finding.is_problem for finding in report.findings)


def test_a_slow_rank_and_exposed_communication(save):
    paths = []
    for rank, work in enumerate([100, 100, 700, 100]):
        events = [kernel("gemm", 1, work), kernel("ncclKernel_AllReduce", 1 + work, 800 - work)]
        paths.append(save(trace(events, distributedInfo={"rank": rank}), f"{rank}.json"))
    report = Report(*paths)
    assert "wait for rank 2, which causes 100% of the waiting" in report.finding("rank").text
    assert "for 69% of the time" in report.finding("Communication").text


def test_exposed_copies_a_slow_step_and_tiny_kernels():
    late = [step(6, 6000, 5000), launch(6, 8000), memcpy(8002, 2590, correlation=6)]
    report = Report(stdin=trace(stalling() + late))
    assert "for 27% of the time" in report.finding("Copies").text
    assert report.finding("Step 6 takes 5.0 times as long as the median").is_problem
    tiny = [
        e
        for n in range(1, 200)
        for e in (launch(n, 10 * n), kernel("k", 10 * n + 2, 3, correlation=n))
    ]
    assert "3.00 us" in Report(stdin=trace(tiny)).finding("kernels last only").text


def test_a_slow_step_is_not_charged_to_the_next():
    report = Report(RECORDED / "jax-h200-gpt.xplane.pb")
    assert report.finding("as long as").text.startswith("Step 0 takes 1.9 times")


def test_the_static_share_names_a_total_that_leaves_out_compiling():
    events = [
        op("dynamo", 0, 100),
        op("CompiledFunction", 200, 100),
        op("aten::add", 400, 100),
    ]
    for number, (at, length) in enumerate([(10, 80), (210, 30), (410, 10)], 1):
        events += [launch(number, at), kernel("k", at + 5, length, correlation=number)]
    finding = Report(stdin=trace(events)).finding("Compiled graphs")
    assert "75% of kernel time outside compiling" in finding.text


@pytest.mark.parametrize(
    "args",
    [
        RANKS,
        ["--step", 3, "--exclude", "it's a (name|other)", PLAIN],
        ["--step-marker", "^forward$", PLAIN],
        [RECORDED / "jax-h200-gpt.xplane.pb"],
        [RECORDED / "torch-h200-graph.trace.json.gz"],
        [PADDLE / "mixed.paddle_trace.pb"],
    ],
    ids=["ranks", "selection", "marker", "jax", "graph", "paddle"],
)
def test_each_table_is_what_its_command_prints(args):
    report = Report(*args)
    commands = {name: part["command"] for name, part in report.data.items() if part["command"]}
    assert {"devices", "steps", "kernels", "ops", "files"} <= commands.keys()
    for name, command in commands.items():
        printed = rows(*shlex.split(command))
        assert len(printed) == report.data[name]["count"]
        for ours, theirs in zip(report.rows(name), printed, strict=True):
            figures = {key: value for key, value in theirs.items() if not isinstance(value, str)}
            assert {key: ours[key] for key in figures} == pytest.approx(figures, abs=1e-4)
    cited = {command for finding in report.findings for command in finding.commands}
    assert cited <= set(commands.values())


def test_compiling_and_recompiles():
    first = Report(stdin=compiling()).findings[0]
    assert first.text.startswith("Compiling takes 8.00 ms, with 75% of it in backend_compile.")
    assert "again 1 time" in first.text
    assert first.commands == ["compilestats TRACE", "compilestats --by frame TRACE"]


def test_the_timeline_shows_where_the_work_is():
    events = [kernel("gemm", 1, 250), kernel("nccl", 201, 300, stream=8), memcpy(901, 100)]
    (lane,) = Report(stdin=trace(events)).rows("timeline")
    assert lane["fill"] == "ZZZZ" * 250 + "AZZZ" * 250 + "AAAA" * 400 + "AAZZ" * 100


def test_sections_without_data_are_left_out_quietly():
    report = Report(stdin=trace([op("aten::mm", 1, 50)]))
    assert report.data.keys() == {"files", "ops", "modes", "path", "pieces", "hostLayers"}
    assert not report.result.stderr
    assert "aten::mm" in report.findings[0].text


def test_an_empty_report_says_why():
    assert "nearly empty" in Report("--name", "no such name", PLAIN).result.stderr


def test_a_pipe_gives_the_same_figures():
    piped, named = Report(stdin=unpacked(PLAIN)), Report(PLAIN)
    assert [f.text for f in piped.findings] == [f.text for f in named.findings]
    assert piped.rows("kernels") == named.rows("kernels")
    assert piped.data["kernels"]["command"].endswith(" TRACE")


def test_the_page_does_not_depend_on_threads(tmp_path):
    run("mltrace-report", "--threads=1", *RANKS, "-o", tmp_path / "report.html")
    assert (tmp_path / "report.html").read_bytes() == run("mltrace-report", *RANKS).stdout


def test_lost_input_is_the_first_finding():
    report = Report(DAMAGED / "D08-cut-in-event.json", status=3)
    assert "could not be read" in report.findings[0].text
    assert len(report.rows("warnings")) == len(report.result.stderr.splitlines()) == 1
    dropped = Report(DAMAGED / "D32-dropped-events.xplane.pb")
    assert "not idle time" in dropped.findings[0].text


def test_a_file_that_is_no_trace_leaves_no_report(tmp_path):
    run("mltrace-report", DAMAGED / "not-a-trace.json", "-o", tmp_path / "r.html", status=1)
    assert not list(tmp_path.iterdir())


def test_names_stay_text_and_the_header_stays_private(save):
    clean = Report(stdin=named_everywhere("abcde"))
    data = named_everywhere(HOSTILE, environment={"TOKEN": "hunter2"})
    report = Report("--title", HOSTILE[3], save(data, "<b>'.json"))
    assert {row["name"] for row in report.rows("kernels")} == set(HOSTILE)
    for markup in "<script", "</script", "</style", "</title", "<img", "<!--", "<b>":
        assert report.page.count(markup) == clean.page.count(markup)
    assert "hunter2" not in report.page
    assert not re.search(r"https?:|\b(src|href)=\"", clean.page)


def test_the_page_stays_under_5_mb(save):
    names = [f"{number}" + "<\x01" * 600 for number in range(2500)]
    lanes = [kernel("nccl", 1 + n % 7, 9 + n % 5, device=n % 1000) for n in range(2000)]
    paths = [save(named_everywhere(names), "names.json"), *[save(trace(lanes), "<" * 200)] * 3]
    report = Report(*paths)
    assert len(report.result.stdout) < 5_000_000
    assert 0 < len(report.rows("kernels")) < report.data["kernels"]["count"] == 2501


@pytest.mark.parametrize("args", ["--kind=kernel", "--step-marker=("])
def test_usage_errors(args):
    assert not run("mltrace-report", *args.split(), PLAIN, status=2).stdout
