"""Under compilestats --record, a program gets each signal once, as it would alone."""

import contextlib
import os
import pty
import select
import signal
import subprocess
import sys
from pathlib import Path
from signal import SIGCONT, SIGRTMAX, SIGRTMIN, SIGTERM, SIGTSTP

import pytest

from support import BIN
from support.tools import TIMEOUT_S

# It prints the number of each signal that it gets. Signals that are passed on keep their order,
# so once SIGRTMAX has come that way, no second copy of an earlier one can follow.
COUNTER = """
import os, signal, sys
wanted = {int(word) for word in sys.argv[1:]} | {signal.SIGRTMAX}
signal.pthread_sigmask(signal.SIG_BLOCK, wanted)
print(os.getpid(), flush=True)
while (number := signal.sigwait(wanted)) != signal.SIGRTMAX:
    print(int(number), flush=True)
"""
UNCATCHABLE = {signal.SIGKILL, signal.SIGSTOP}
# musl keeps the first for itself.
QUEUED = SIGRTMIN + 1
CATCHABLE = sorted({*range(1, 32), QUEUED} - UNCATCHABLE)


def record(folder, *command):
    return [BIN / "compilestats", "--record", "--dir", folder, "--", *map(str, command)]


class Job:
    def __init__(self, tool):
        self.tool = tool
        self.pid = self.read()

    def read(self):
        assert select.select([self.tool.stdout], [], [], TIMEOUT_S)[0]
        return int(self.tool.stdout.readline())

    def finish(self):
        """The signals that it got and that have not been read."""
        os.kill(self.tool.pid, SIGRTMAX)
        rest = self.tool.communicate(timeout=TIMEOUT_S)[0]
        assert self.tool.returncode == 0
        return [int(word) for word in rest.split()]


@contextlib.contextmanager
def counting(folder, numbers, prelude="", **popen):
    command = record(folder, sys.executable, "-c", prelude + COUNTER, *map(int, numbers))
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "bufsize": 0}
    with subprocess.Popen(command, process_group=0, **pipes, **popen) as tool:
        try:
            yield Job(tool)
        finally:
            tool.kill()


@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_every_signal_comes_once(tmp_path, send):
    with counting(tmp_path, CATCHABLE) as job:
        for number in CATCHABLE:
            send(job.tool.pid, number)
            assert job.read() == number
        assert job.finish() == []


def test_queued_signals_all_come(tmp_path):
    with counting(tmp_path, [QUEUED]) as job:
        for send in [os.kill, os.killpg, os.kill] * 5:
            send(job.tool.pid, QUEUED)
        assert job.finish() == [QUEUED] * 15


def test_a_signal_to_each_process_in_turn(tmp_path):
    with counting(tmp_path, [SIGTERM]) as job:
        children = Path(f"/proc/{job.tool.pid}/task/{job.tool.pid}/children").read_text().split()
        for pid in [*map(int, children), job.tool.pid]:
            os.kill(pid, SIGTERM)
        assert job.finish() == [SIGTERM]


def test_a_program_that_makes_a_group_of_its_own(tmp_path):
    with counting(tmp_path, [SIGTERM], "import os; os.setpgid(0, 0)") as job:
        os.killpg(job.tool.pid, SIGTERM)
        assert job.read() == SIGTERM
        assert job.finish() == []


def ignore_and_block():
    for number in signal.SIGHUP, signal.SIGPIPE, signal.SIGCHLD:
        signal.signal(number, signal.SIG_IGN)
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])


@pytest.mark.parametrize("prepare", [None, ignore_and_block])
def test_what_is_ignored_and_blocked_is_inherited(tmp_path, prepare):
    show = ["grep", "^Sig[BI]", "/proc/self/status"]
    alone, recorded = (
        subprocess.check_output(command, preexec_fn=prepare)
        for command in (show, record(tmp_path, *show))
    )
    assert recorded == alone


def test_a_program_may_take_a_signal_that_it_inherited_ignored(tmp_path):
    with counting(tmp_path, [signal.SIGHUP], preexec_fn=ignore_and_block) as job:
        os.kill(job.tool.pid, signal.SIGHUP)
        assert job.finish() == [signal.SIGHUP]


@pytest.mark.parametrize("resume", [os.kill, os.killpg])
@pytest.mark.parametrize(
    ("stop", "number"), [(os.kill, SIGTSTP), (os.killpg, SIGTSTP), (os.killpg, signal.SIGSTOP)]
)
def test_the_tool_stops_and_goes_on_with_the_program(tmp_path, stop, number, resume):
    with counting(tmp_path, [SIGCONT]) as job:
        stop(job.tool.pid, number)
        assert os.WSTOPSIG(os.waitpid(job.tool.pid, os.WUNTRACED)[1]) == number
        resume(job.tool.pid, SIGCONT)
        assert job.finish() == [SIGCONT]


def test_killing_the_tool_kills_the_program(tmp_path):
    with counting(tmp_path, []) as job:
        job.tool.kill()
        assert job.tool.communicate(timeout=TIMEOUT_S)[0] == b""


def test_the_terminal_is_the_programs(tmp_path):
    ours, theirs = pty.openpty()
    prelude = "assert open('/dev/tty').readline() == 'hello\\n'"
    numbers = [int(signal.SIGINT), int(signal.SIGQUIT)]
    command = record(tmp_path, sys.executable, "-c", prelude + COUNTER, *numbers)
    pipes = {"stdin": theirs, "stdout": subprocess.PIPE, "bufsize": 0}
    with subprocess.Popen(["setsid", "--ctty", *command], **pipes) as tool:
        os.write(ours, b"hello\n")
        job = Job(tool)
        for key, number in zip(b"\x03\x1c", numbers, strict=True):
            os.write(ours, bytes([key]))
            assert job.read() == number
        assert job.finish() == []
    os.close(ours)
    os.close(theirs)
