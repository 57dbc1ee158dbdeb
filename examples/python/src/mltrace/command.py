"""Run one tool. No argument passes through a shell."""

import os
import subprocess
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum

from mltrace.errors import ToolError, UsageError

Trace = str | os.PathLike[str]
Value = str | int | float | os.PathLike[str]
Flag = Value | bool | Sequence[Value] | None


class Status(IntEnum):
    DONE = 0
    USAGE = 2
    PARTIAL = 3
    THRESHOLD = 4


@dataclass(frozen=True)
class Outcome:
    """A run that gave results."""

    status: int
    output: bytes
    messages: list[str]


def _arguments(flags: Mapping[str, Flag]) -> Iterable[str]:
    for name, value in flags.items():
        flag = "--" + name.replace("_", "-")
        if value is True:
            yield flag
        elif isinstance(value, Sequence) and not isinstance(value, str):
            yield from (f"{flag}={item}" for item in value)
        elif value is not None and value is not False:
            yield f"{flag}={value}"


def run(tool: str, traces: Sequence[Trace], flags: Mapping[str, Flag]) -> Outcome:
    """Run a tool from $MLTRACE_BIN, else from $PATH, and raise unless it gave results."""
    if not traces:
        raise UsageError(f"{tool}: name at least one trace")
    program = os.path.join(os.environ.get("MLTRACE_BIN", ""), tool)
    command = [program, *_arguments(flags), "--", *(os.fspath(trace) for trace in traces)]
    try:
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, check=False)
    except FileNotFoundError as error:
        advice = "install mltrace, or set MLTRACE_BIN to the folder of its tools"
        raise ToolError(f"{program} was not found; {advice}") from error

    messages = done.stderr.decode(errors="replace").splitlines()
    if done.returncode in (Status.DONE, Status.PARTIAL, Status.THRESHOLD):
        return Outcome(done.returncode, done.stdout, messages)
    if done.returncode < 0:
        messages.append(f"{tool} was killed by signal {-done.returncode}")
    raise (UsageError if done.returncode == Status.USAGE else ToolError)("\n".join(messages))
