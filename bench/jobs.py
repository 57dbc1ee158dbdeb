"""What is measured. To add a job, add a row to JOBS."""

import json
import shlex
import subprocess
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from bench import inputs, key_averages, nsight
from bench.inputs import HERE, Input, Totals
from bench.measure import BIN, FRAMEWORKS, Command


@dataclass(frozen=True)
class Peer:
    command: Command
    # The goal: the peer's time over ours should reach this. 1 / 1.5 reads "at most 1.5x its time".
    speedup: float | None = None
    # Its input, if that is not the job's.
    source: Input | None = None
    has_same_output: bool = False


@dataclass(frozen=True)
class Job:
    name: str
    source: Input
    ours: Command
    peers: list[Peer]
    # The goal for our peak memory.
    peak_mib: int | None = None
    # It needs gigabytes of disk and minutes of preparation, so it runs only if it is named.
    on_request: bool = False


def sum_rows(table: bytes) -> Totals:
    rows = json.loads(table)
    return Totals(sum(row["count"] for row in rows), sum(row["total_ns"] for row in rows))


def printed_table(folder: Path) -> Totals:
    return sum_rows((folder / "stdout").read_bytes())


def written_trace(pattern: str) -> Callable[[Path], Totals]:
    def answer(folder: Path) -> Totals:
        (trace,) = folder.glob(pattern)
        return sum_rows(subprocess.check_output([BIN / "kstats", "--format", "json", trace]))

    return answer


def step_table(folder: Path) -> Totals:
    rows = json.loads((folder / "stdout").read_bytes())
    return Totals(sum(row["kernel_count"] for row in rows), sum(row["kernel_ns"] for row in rows))


def xprof_table(folder: Path) -> Totals:
    """XProf lists copies and fills among the kernels."""
    rows = json.loads((folder / "stdout").read_bytes())["kernel_records"]
    rows = [row for row in rows if not row["kernel_name"].startswith(("Memcpy", "Memset"))]
    return Totals(
        sum(row["execution_count"] for row in rows),
        sum(round(row["total_duration_us"] * 1000) for row in rows),
    )


KSTATS = Command("kstats", "kstats --format json {input}", printed_table)
EXPORT = Command("xplane2json", "xplane2json -o x.json.gz {input}", written_trace("x.json.gz"))
FILTER = Command("mltrace-filter", "mltrace-filter --kind kernel {input}", written_trace("stdout"))
STEPSTATS = Command(
    "stepstats", "stepstats --format json --columns +kernel_count,kernel_ns {input}", step_table
)
COMPILESTATS = Command(
    "compilestats", "compilestats --format json --name ^entire_frame_compile {input}", printed_table
)

CAT = Command("cat", "cat {input}")
WC = Command("wc -l", "wc -l {input}")
GZIP = Command("gzip -t", "gzip -t {input}")
IGZIP = Command("igzip -t", "igzip -t {input}")
SIMDJSON = Command("simdjson On-Demand", "simdjson_kernels {input}", printed_table)
PROTOBUF = Command("protobuf-c unpack", "protobuf_unpack {input}")
JQ = Command(
    "jq",
    """jq -c '.traceEvents |= map(select(.ph == "M" or .cat == "kernel"))' {input}""",
    written_trace("stdout"),
)
JAXLIB = Command(
    "jaxlib's exporter",
    f"python {shlex.quote(str(HERE / 'peers/jaxlib_export.py'))} {{input}} logs",
    written_trace("logs/**/*.trace.json.gz"),
    FRAMEWORKS,
)
# It rounds times to microseconds and leaves out the last step, so its totals cannot be checked.
HTA = Command(
    "HTA",
    f"python {shlex.quote(str(HERE / 'peers/hta_breakdown.py'))} {{input}}",
    requirements=HERE / "peers/hta.txt",
)
HTA_PATH = Command(
    "HTA, one step",
    f"python {shlex.quote(str(HERE / 'peers/hta_path.py'))} {{input}}",
    requirements=HERE / "peers/hta-path.txt",
)
SQLITE = Command(
    "sqlite3, GROUP BY", f"sqlite3 -json -readonly {{input}} '{nsight.GROUP_BY}'", printed_table
)
TRACE_PROCESSOR = Command(
    "trace processor (wasm)",
    f"python {shlex.quote(str(HERE / 'peers/trace_processor_sum.py'))} {{input}}",
    printed_table,
    FRAMEWORKS,
)
KERNEL_STATS = "get_kernel_stats {input} --limit=100000 --include_summary"
XPROF = Command("XProf", f"xprof {KERNEL_STATS} --bypass_cache", xprof_table, FRAMEWORKS)
XPROF_RS = Command("xprof-rs", f"xprof-rs {KERNEL_STATS}", xprof_table, HERE / "peers/xprof-rs.txt")


def scaled(name: str, command: Command, usual: Input, large: Input, factor: float) -> Job:
    """A command against itself on the usual input. Its rate may fall by a fifth, for noise."""
    peer = Peer(Command("the usual size", command.line, command.answer), 0.8 / factor, usual)
    return Job(name, large, command, [peer], 64 if command is KSTATS else None, on_request=True)


def tool(line: str) -> Command:
    return Command(line.split()[0], f"{line} {{input}}")


def released(command: Command, speedup: float | None = None) -> Peer:
    return Peer(replace(command, label=f"released {command.label}", is_released=True), speedup)


def linked(name: str, command: Command, source: Input, times_kstats: float, *peers: Peer) -> Job:
    """A question that links events, against the plainest one."""
    peers = (released(KSTATS, 1 / times_kstats), released(command), *peers)
    return Job(name, source, command, list(peers))


def job_name(prefix: str, line: str) -> str:
    words = [word for word in line.split() if not word.startswith(("-", "{"))]
    return "-".join([prefix, *words]).replace("mltrace-", "")


def capped(line: str) -> Job:
    """Ten times the input, with 256 MiB of heap."""
    free = tool(line)
    peers = [
        Peer(replace(free, label="the usual size"), 1 / 12.5, inputs.JSON),
        Peer(replace(free, label="with no cap"), has_same_output=True),
    ]
    ours = replace(free, line=f"prlimit --data={256 << 20} {free.line}")
    return Job(job_name("capped", line), inputs.JSON_TENFOLD, ours, peers, on_request=True)


def advising(line: str) -> Job:
    """Against the released opstats, on a trace with all that the question needs, under one cap."""
    ours, theirs = (
        replace(command, line=f"prlimit --data={256 << 20} {command.line}")
        for command in (tool(line), tool("opstats"))
    )
    name = "-".join(["advice", *(word.lstrip("-") for word in line.split())])
    return Job(name, inputs.DETAILED, ours, [released(theirs, 1)])


def tenfold(line: str, usual: Input = inputs.JSON, large: Input = inputs.JSON_TENFOLD) -> Job:
    return scaled(job_name("tenfold", line), Command(line.split()[0], line), usual, large, 10)


def four_times(command: Command) -> Command:
    return Command(command.label, command.line.replace("{input}", "{input} " * 4))


REPORT = tool("mltrace-report")
CONVERT = Command("mltrace-convert", "mltrace-convert --to chrome {input}", written_trace("stdout"))

JOBS = [
    Job(
        "json", inputs.JSON, KSTATS, [Peer(SIMDJSON, 5), Peer(WC, 1 / 1.5), released(KSTATS, 1)], 64
    ),
    Job("gzip", inputs.JSON_GZIP, KSTATS, [Peer(IGZIP, 1 / 1.3), Peer(GZIP, 5)], 64),
    Job(
        "xplane",
        inputs.XPLANE,
        KSTATS,
        [Peer(PROTOBUF, 30), Peer(XPROF_RS, 3), Peer(XPROF, 100), released(KSTATS, 1.4)],
        64,
    ),
    Job("nsight", nsight.EXPORT, KSTATS, [Peer(SQLITE, 1)], 64),
    Job("perfetto", nsight.TIMELINE, KSTATS, [Peer(TRACE_PROCESSOR, 10)], 64),
    Job("export", inputs.XPLANE, EXPORT, [Peer(JAXLIB, 20), released(EXPORT, 1.5)], 128),
    Job("filter", inputs.JSON, FILTER, [Peer(JQ, 30)], 128),
    Job("convert", inputs.JSON, CONVERT, [released(CONVERT, 2.5)], 128),
    Job("ranks", inputs.JSON_GZIP, four_times(KSTATS), [Peer(four_times(IGZIP), 1)], 64),
    Job("report", inputs.JSON, REPORT, [released(REPORT, 2.5)]),
    Job("report-xplane", inputs.XPLANE, REPORT, [released(REPORT, 2.5)]),
    linked("steps", STEPSTATS, inputs.JSON, 3, Peer(HTA, 100)),
    linked("ops", tool("opstats"), inputs.JSON, 3),
    linked("owners", tool("kstats --by step,op"), inputs.JSON, 3),
    linked("steps-xplane", STEPSTATS, inputs.XPLANE, 4),
    linked("ops-xplane", tool("opstats"), inputs.XPLANE, 4),
    advising("roofstats"),
    advising("commstats"),
    advising("pathstats"),
    advising("pathstats --gains"),
    advising("memstats --at-peak"),
    Job("path", inputs.ONE_RECORDING, tool("pathstats"), [Peer(HTA_PATH, 30)]),
    Job("modes", inputs.JSON, Command("modestats", "modestats {input}"), [Peer(SIMDJSON, 1)], 200),
    Job(
        "key-averages", key_averages.RECORDING, key_averages.OURS, [Peer(key_averages.PYTORCH, 50)]
    ),
    Job("compile", inputs.LOG, COMPILESTATS, [Peer(WC, 1 / 5)], 128),
    Job("small", inputs.SMALL, KSTATS, [Peer(CAT, 1 / 3)]),
    Job("minified", inputs.MINIFIED, KSTATS, [Peer(SIMDJSON), Peer(WC)], 64),
    Job("frames", inputs.FRAMES, KSTATS, [Peer(SIMDJSON), Peer(WC)], 64),
    Job("names", inputs.NAMES, KSTATS, [Peer(SIMDJSON, 1), Peer(WC)]),
    scaled("5gb-json", KSTATS, inputs.JSON, inputs.JSON_5GB, 184 / 12),
    scaled("5gb-xplane", KSTATS, inputs.XPLANE, inputs.XPLANE_5GB, 1025 / 25),
    tenfold("xplane2json {input}", inputs.XPLANE, inputs.XPLANE_TENFOLD),
    tenfold("kstats {input}"),
    capped("kstats --by step,op"),
    capped("modestats"),
    capped("opstats"),
    capped("stepstats"),
    capped("compilestats"),
    capped("mltrace-info"),
    capped("pathstats --gains"),
    capped("kstats --by layer,pass"),
    tenfold("mltrace-filter --min-dur=10us {input}"),
    tenfold("mltrace-convert --to chrome {input}"),
    tenfold("mltrace-convert --to perfetto {input}"),
    tenfold("mltrace-convert --to xplane {input}"),
    tenfold("mltrace-merge {input} {input}"),
    capped("mltrace-stacks --to folded"),
    capped("mltrace-diff {input}"),
    capped("mltrace-report"),
]
