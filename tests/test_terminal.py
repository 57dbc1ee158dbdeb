"""Nothing in a trace or a file's name can drive a terminal; files and pipes stay exact."""

import csv
import io
import json
import os
import pty
import re
import subprocess
import tty

import pytest

from support import BIN, run
from support.chrome import kernel, launch, op, step, thread_name

HOSTILE = "a\x1b]0;t\x07\x9b2J\x7f\r\x08\u202eb"
EVENTS = [
    thread_name(0, 7, HOSTILE),
    step(1, 0, 100),
    op(HOSTILE, 1, 10),
    launch(1, 2),
    kernel(HOSTILE, 20, 5, correlation=1, note=HOSTILE),
]
TRACE = json.dumps({HOSTILE: HOSTILE, "traceEvents": EVENTS}, ensure_ascii=False, indent=1)
TRACE = TRACE.replace("\n", "\r\n").encode()
FILE_NAME = os.fsdecode(b"x\x1b[2J\x9b\xc2\x9b.json")
TABLES = ["kstats", "opstats", "mltrace-info"]
COMMANDS = [
    *([tool, "--format", to] for tool in TABLES for to in ("table", "csv", "tsv", "json", "jsonl")),
    *(["mltrace-convert", "--to", to] for to in ("chrome", "csv", "jsonl")),
    *(["mltrace-stacks", "--to", to] for to in ("folded", "html")),
    ["kstats", "--format", "csv", "--raw"],
    ["mltrace-filter"],
    ["mltrace-merge"],
    ["mltrace-report", "-o", "-"],
]


def written(tool, *args, stdin=subprocess.DEVNULL):
    """All that a tool writes to a terminal that is its standard output and error."""
    screen, line = pty.openpty()
    tty.setraw(line)
    seen = b""
    with subprocess.Popen([BIN / tool, *args], stdin=stdin, stdout=line, stderr=line):
        os.close(line)
        try:
            while chunk := os.read(screen, 65536):
                seen += chunk
        except OSError:  # the other end is closed
            os.close(screen)
    return seen.decode()


def shown(tool, *args):
    """The same without the progress bar, which a busy machine brings out."""
    return re.sub(rf"\r({tool}: [ -~]*)?\x1b\[K", "", written(tool, *args))


def controls(text):
    return {
        c for c in text if c not in "\n\t" and (c < " " or "\x7f" <= c < "\xa0" or c == "\u202e")
    }


@pytest.mark.parametrize("command", COMMANDS, ids=" ".join)
def test_no_control_character_reaches_a_terminal(save, command):
    text = shown(*command, save(TRACE, FILE_NAME))
    assert "2J" in text
    assert not controls(text)


@pytest.mark.parametrize("args", [[FILE_NAME], ["--top", FILE_NAME], ["--" + FILE_NAME]])
def test_nor_in_a_message(args):
    text = shown("kstats", *args)
    assert "2J" in text
    assert not controls(text)


def test_json_on_a_terminal_means_the_same(save):
    assert json.loads(shown("mltrace-filter", save(TRACE))) == json.loads(TRACE)


def test_a_character_that_a_flush_cuts_is_still_seen(save):
    note = "\x9b\u00e9\u202e" * 150_000
    text = json.dumps({"note": note, "traceEvents": EVENTS}, ensure_ascii=False)
    copy = shown("mltrace-convert", "-o", "/dev/stdout", save(text.encode()))
    assert not controls(copy)
    assert json.loads(copy)["note"] == note


@pytest.mark.parametrize(
    ("output", "has_bar"), [("-", False), ("/dev/stdout", False), ("/dev/null", True)]
)
def test_no_progress_bar_is_drawn_into_a_trace(save, output, has_bar):
    path = save(json.dumps([kernel("k", at, 1) for at in range(5000)]).encode())
    # The pipe is full until the tool reads, so the pause falls inside its work.
    slowly = ["sh", "-c", 'head -c 200000 "$0"; sleep 0.6; tail -c +200001 "$0"', path]
    with subprocess.Popen(slowly, stdout=subprocess.PIPE) as source:
        text = written("mltrace-convert", "-o", output, stdin=source.stdout)
    assert ("\r" in text) == has_bar


def test_a_line_break_in_a_name_makes_no_row_on_a_terminal(save):
    path = save(json.dumps([kernel("a\nb\tc", 1, 2)]).encode())
    assert shown("kstats", "--format", "tsv", "--columns", "name", path) == 'name\n"a\\nb\\tc"\n'


def test_a_pipe_gets_the_name_itself():
    text = run("kstats", "--format", "csv", stdin=TRACE).text
    assert next(csv.DictReader(io.StringIO(text, newline="")))["name"] == HOSTILE
