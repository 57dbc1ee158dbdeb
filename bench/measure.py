"""Run one command, and take its time, its peak memory and its answer."""

import contextlib
import functools
import hashlib
import os
import shlex
import shutil
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from bench import baseline
from bench.inputs import CACHE, HERE, Input, Totals

BIN = Path(os.environ.get("MLTRACE_BIN", "build/bin")).resolve()
FRAMEWORKS = HERE.parent / "tests/interop/frameworks.txt"


class BenchError(Exception):
    """A command failed, or its answer was wrong."""


@dataclass(frozen=True)
class Command:
    """It runs in a fresh folder that is also its TMPDIR, so that no peer finds its own cache.

    In `line`, {input} is a link to the input in that folder. The built tools and peers are on PATH.
    If only a part of it is to be timed, it writes that time to the file "seconds" there.
    """

    label: str
    line: str
    # Reads the totals from that folder, where the file "stdout" holds standard output.
    answer: Callable[[Path], Totals] | None = None
    # The requirements of the Python environment that it runs in.
    requirements: Path | None = None
    # It runs the tools of the last release.
    is_released: bool = False


@functools.cache
def search_path(requirements: Path | None) -> str:
    folders = [str(BIN), str(BIN.parent / "bench"), os.environ["PATH"]]
    if requirements:
        made = subprocess.check_output([HERE.parent / "mk/python-env", "--fast", requirements])
        folders.insert(0, f"{made.decode().strip()}/bin")
    return os.pathsep.join(folders)


@dataclass
class Measurement:
    command: Command
    source: Input
    seconds: list[float] = field(default_factory=list)
    peak_mib: float = 0
    first_seconds: float = 0
    output_digest: bytes = b""

    @property
    def median(self) -> float:
        return statistics.median(self.seconds or [self.first_seconds])

    def check(self) -> None:
        """The first run: it warms the page cache, and gives the peak memory and the answer.

        GNU time reports the memory, since a child of Python would inherit Python's peak.
        """
        truth = self.source.prepare()
        with self._folder() as folder:
            self.first_seconds = self._run(folder, "stdout", "time -f %M -o peak")
            self.peak_mib = int((folder / "peak").read_text()) / 1024
            with (folder / "stdout").open("rb") as output:
                self.output_digest = hashlib.file_digest(output, "sha1").digest()
            if self.command.answer and (answer := self.command.answer(folder)) != truth:
                raise BenchError(f"{self.command.label} says {answer}, not {truth}")

    def repeat(self) -> None:
        with self._folder() as folder:
            self.seconds.append(self._run(folder, os.devnull))

    @contextlib.contextmanager
    def _folder(self) -> Iterator[Path]:
        with tempfile.TemporaryDirectory(dir=CACHE) as name:
            (Path(name) / self.source.name).hardlink_to(self.source.path)
            yield Path(name)

    def _run(self, folder: Path, stdout: str, prefix: str = "") -> float:
        words = shlex.split(f"{prefix} {self.command.line.format(input=self.source.name)}")
        path = search_path(self.command.requirements)
        if self.command.is_released:
            path = f"{baseline.tools()}{os.pathsep}{path}"
        env = {**os.environ, "PATH": path, "TMPDIR": str(folder)}
        # A peer in Python may keep its bytecode, as it would for its users.
        env.pop("PYTHONDONTWRITEBYTECODE", None)
        program = shutil.which(words[0], path=path) or words[0]
        streams = [
            (os.POSIX_SPAWN_OPEN, descriptor, name, os.O_RDWR | os.O_CREAT, 0o600)
            for descriptor, name in enumerate([os.devnull, stdout, "stderr"])
        ]
        # Not subprocess, whose own work would hide the difference between two short commands.
        with contextlib.chdir(folder):
            start = time.perf_counter()
            _, status = os.waitpid(os.posix_spawn(program, words, env, file_actions=streams), 0)
            seconds = time.perf_counter() - start
        if code := os.waitstatus_to_exitcode(status):
            reason = (folder / "stderr").read_text(errors="replace").strip()[-400:]
            raise BenchError(f"{self.command.label} exited with {code}: {reason}")
        own_time = folder / "seconds"
        return float(own_time.read_text()) if own_time.exists() else seconds
