"""What every tool promises: help, usage errors, exit statuses and terminals."""

import contextlib
import fcntl
import os
import pty
import select
import struct
import subprocess
import termios

import pytest

from support import BIN, ROOT, kernel_totals, rows, run
from support.chrome import kernel, memcpy, trace
from support.xplane import gpu, space, stream
from support.xplane import kernel as xplane_kernel

TOOLS = sorted(path.stem for path in (ROOT / "tools").glob("*.c") if path.stem != "mltrace")
SMALL = trace([kernel("gemm", 1, 5), kernel("relu", 10, 3), kernel("SUM", 15, 2), memcpy(20, 1)])


@contextlib.contextmanager
def terminal(columns=80):
    """The screen's end and the tool's end of a pseudo-terminal."""
    screen, tool = pty.openpty()
    fcntl.ioctl(tool, termios.TIOCSWINSZ, struct.pack("HHHH", 24, columns, 0, 0))
    try:
        yield screen, tool
    finally:
        os.close(screen)
        os.close(tool)


def read_until(screen, ending):
    seen = b""
    while ending not in seen:
        assert select.select([screen], [], [], 60)[0], seen
        seen += os.read(screen, 65536)
    return seen.decode()


@pytest.mark.parametrize("tool", TOOLS)
def test_help_version_and_completion(tool):
    text = run(tool, "--help").text
    assert text.startswith(f"Usage: {tool} ")
    assert f"{tool}(1)" in text
    options = [line.split("\t")[0] for line in run(tool, "--list-options").text.splitlines()]
    assert {"--help", "--version"} <= set(options)
    assert all(option in text for option in options)
    assert run(tool, "--version").text.startswith(f"{tool} (mltrace) 0.")
    assert "unknown option '--nonsense'" in run(tool, "--nonsense", status=2).stderr


def test_help_lists_the_columns():
    text = run("kstats", "--help").text
    assert all(f"\n  {column} " in text for column in rows("kstats", stdin=SMALL)[0])


@pytest.mark.parametrize(
    ("args", "message"),
    [
        ("--format xml", "table|csv|tsv|json|jsonl"),
        ("--sort speed", "--sort 'speed': choose from name, "),
        ("--sort count:up", "asc or desc"),
        ("--sort device", "'device' is a column only if"),
        ("--columns name,,count", "--columns ''"),
        ("--by colour", "--by 'colour': choose from name, "),
        ("--top -1", "whole number"),
        ("--top 99999999999999999999", "smaller number"),
        ("--threads two", "whole number"),
        ("--kind kernels", "--kind"),
        ("--name (", "--name"),
        ("--min-dur 10", "with its unit"),
        ("--short=yes", "--short takes no value"),
        ("-x", "unknown option '-x'"),
        ("--top", "--top needs a value"),
    ],
)
def test_usage_errors_come_before_any_reading(args, message):
    result = run("kstats", *args.split(), stdin=b"not a trace", status=2)
    assert message in result.stderr
    assert result.stderr.endswith("Try 'kstats --help'.\n")
    assert not result.stdout


def test_messages_cannot_drive_a_terminal():
    assert "'?[2J'" in run("kstats", "--top", "\x1b[2J", status=2).stderr


def test_repeated_conditions_add_up():
    assert set(kernel_totals("--name", "(?i)GEMM", "--name", "sum|relu", stdin=SMALL)) == {
        "gemm",
        "relu",
    }
    assert len(kernel_totals("--kind", "kernel", "--kind", "memcpy", stdin=SMALL)) == 4


def test_options_may_follow_operands_until_two_dashes(save, tmp_path):
    save(SMALL, "--top")
    assert len(rows("kstats", "./--top", "--top", 1, cwd=tmp_path)) == 1
    assert len(rows("kstats", "--", "--top", cwd=tmp_path)) == 3


def test_exit_statuses(tmp_path):
    cut = SMALL[: SMALL.index(b'"relu"')]
    assert run("kstats", stdin=SMALL).stderr == ""
    assert run("kstats", tmp_path / "absent", status=1).stdout == b""
    assert kernel_totals(stdin=cut, status=3) == {"gemm": (1, 5000)}
    assert "cut short" in run("kstats", "--allow-partial", stdin=cut).stderr
    assert run("kstats", "--strict", stdin=cut, status=1).stdout == b""


@pytest.mark.parametrize("command", [["kstats"], ["kstats", "--help"], ["mltrace-filter"]])
def test_a_closed_pipe_is_quiet_and_a_failed_write_is_not(command):
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "wb") as closed:
        assert run(*command, stdin=SMALL, stdout=closed).stderr == ""
    with open("/dev/full", "wb") as full:
        assert "No space left" in run(*command, stdin=SMALL, stdout=full, status=1).stderr


def test_a_table_fits_the_terminal_rather_than_the_variable():
    with terminal(60) as (screen, tool):
        run("kstats", stdin=trace([kernel("k" * 200, 1, 1)]), stdout=tool, env={"COLUMNS": 150})
        assert max(map(len, read_until(screen, b"total:").splitlines())) == 60


def test_a_terminal_is_neither_read_nor_sent_binary():
    with terminal() as (_, tool):
        done = subprocess.run(
            [BIN / "kstats"], stdin=tool, capture_output=True, timeout=60, check=False
        )
        assert done.returncode == 2
        data = space(gpu(stream(xplane_kernel("gemm", 0, 5000))))
        assert "terminal" in run("mltrace-filter", stdin=data, stdout=tool, status=2).stderr


def test_long_work_shows_progress_on_a_terminal_and_clears_it():
    events = trace([kernel("k", 1, 1)] * 5000).partition(b"[")[2][:-2] + b","
    with terminal() as (screen, tool):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.DEVNULL, "stderr": tool}
        with subprocess.Popen([BIN / "kstats"], **pipes) as process:
            process.stdin.write(b"[")
            for _ in range(600):
                process.stdin.write(events)
                if select.select([screen], [], [], 0.1)[0]:
                    break
        assert process.returncode == 0
        assert "MB of standard input" in read_until(screen, b"\r\x1b[K")
