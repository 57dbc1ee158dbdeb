"""Run one tool. No argument passes through a shell."""

import functools
import os
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import timedelta
from enum import IntEnum
from importlib import metadata
from pathlib import Path
from typing import IO

import numpy as np
import pandas as pd

from mltrace.errors import PartialResultWarning, ToolError, TraceWarning, UsageError
from mltrace.inputs import Inputs, Trace, local

Value = str | int | float | timedelta | os.PathLike[str]
Flag = Value | bool | Iterable[Value] | None

# Of these a tool takes only the last, so a list is joined.
_ONE_LIST = {"columns", "sort"}
_PATHS = {"output", "save_state", "log_dir", "ui", "samples"}
# How long a tool gets to remove its temporary files.
_GRACE_S = 2
_PACKAGE = Path(__file__).parent


class Status(IntEnum):
    DONE = 0
    USAGE = 2
    PARTIAL = 3
    THRESHOLD = 4


@functools.cache
def _own_folder() -> str:
    """Where pip put the tools that came with this package; empty if none did."""
    owners = metadata.distributions(name="mltrace-tools", path=[str(_PACKAGE.parent)])
    listed = (Path(str(file.locate())) for owner in owners for file in owner.files or ())
    # `pip install --target` moves them after it has listed them.
    found = (*(path for path in listed if path.name == "kstats"), _PACKAGE.parent / "bin/kstats")
    return next(
        (
            str(path.resolve().parent)
            for path in found
            if path.parent.name == "bin" and path.exists()
        ),
        "",
    )


def _spell(name: str, value: Value) -> str:
    if isinstance(value, timedelta):
        return f"{pd.Timedelta(value).value}ns"
    text = os.fspath(value) if isinstance(value, os.PathLike) else str(value)
    return os.path.expanduser(text) if name in _PATHS else text


def _arguments(flags: Mapping[str, Flag]) -> Iterator[str]:
    for name, value in flags.items():
        flag = "--" + name.replace("_", "-")
        if isinstance(value, bool | np.bool_) or value is None:
            yield from [flag] * bool(value)
        elif isinstance(value, str) or not isinstance(value, Iterable):
            yield f"{flag}={_spell(name, value)}"
        elif name in _ONE_LIST:
            yield f"{flag}={','.join(_spell(name, item) for item in value)}"
        else:
            yield from (f"{flag}={_spell(name, item)}" for item in value)


def _warn(message: str, category: type[TraceWarning]) -> None:
    """It points to the first caller outside this package."""
    level, frame = 1, sys._getframe()
    while frame.f_back and Path(frame.f_code.co_filename).parent == _PACKAGE:
        level, frame = level + 1, frame.f_back
    warnings.warn(message, category, stacklevel=level)


@dataclass
class Outcome:
    """A run that gave results."""

    tool: str
    status: int
    messages: list[str]
    inputs: Inputs = field(default_factory=Inputs)
    output: bytes = b""

    def warn(self, flags: Mapping[str, Flag], losses: Sequence[str] = ()) -> bool:
        """Gives the warnings, and says whether part of the input could not be read."""
        is_partial = self.status == Status.PARTIAL or bool(losses)
        for message in (*losses, *self.messages):
            _warn(message, TraceWarning)
        if is_partial and not flags.get("allow_partial"):
            message = f"{self.tool}: part of the input could not be read, so totals may be too low"
            _warn(message, PartialResultWarning)
        return is_partial


@dataclass
class Running:
    """A tool whose standard output is being read."""

    tool: str
    process: subprocess.Popen[bytes]
    output: IO[bytes]
    log: IO[bytes]
    inputs: Inputs

    def messages(self) -> list[str]:
        """What it has written to standard error so far."""
        text = os.pread(self.log.fileno(), os.fstat(self.log.fileno()).st_size, 0)
        return self.inputs.rename(text.decode(errors="replace")).splitlines()

    def finish(self) -> Outcome:
        """Waits for its end, and raises unless it gave results."""
        output = self.output.read()
        status = self.process.wait()
        messages = self.messages()
        if status in (Status.DONE, Status.PARTIAL, Status.THRESHOLD):
            return Outcome(self.tool, status, messages, self.inputs, output)
        if status < 0:
            messages.append(f"{self.tool} was killed by signal {-status}")
        raise (UsageError if status == Status.USAGE else ToolError)("\n".join(messages))


def _stop(process: subprocess.Popen[bytes]) -> None:
    process.terminate()
    try:
        process.wait(_GRACE_S)
    except subprocess.TimeoutExpired:
        pass
    finally:
        process.kill()


@contextmanager
def start(tool: str, inputs: Inputs, flags: Mapping[str, Flag]) -> Iterator[Running]:
    """Runs a tool from $MLTRACE_BIN, else the package's own, else from $PATH.

    However the block ends, an interrupt included, the tool is then stopped.
    """
    if not inputs.paths:
        raise UsageError(f"{tool}: name at least one trace")
    program = os.path.join(os.environ.get("MLTRACE_BIN") or _own_folder(), tool)
    command = [program, *_arguments(flags), "--", *inputs.paths]
    with tempfile.TemporaryFile() as log:
        try:
            process = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=log
            )
        except FileNotFoundError as error:
            advice = "install the wheel, or set MLTRACE_BIN to the folder of the tools"
            raise ToolError(f"{program} was not found; {advice}") from error
        with process:
            try:
                assert process.stdout
                yield Running(tool, process, process.stdout, log, inputs)
            finally:
                _stop(process)


def run(tool: str, traces: Trace, flags: Mapping[str, Flag]) -> Outcome:
    """Runs a tool to its end, and raises unless it gave results."""
    with local(traces) as inputs, start(tool, inputs, flags) as running:
        return running.finish()
