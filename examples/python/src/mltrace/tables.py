"""One function for each tool that prints a table."""

import json
import warnings
from collections.abc import Mapping, Sequence

import pandas as pd

from mltrace.command import Flag, Status, Trace, run
from mltrace.errors import PartialResultWarning, ThresholdError, TraceWarning

# From warn() to the code that called one of the public functions.
_CALLER = 3


def _frame(text: bytes) -> pd.DataFrame:
    rows = json.loads(text)
    columns = {}
    for name in rows[0] if rows else ():
        values = [row[name] for row in rows]
        # Left alone, one null would turn a column of nanoseconds into floats.
        has_gaps = {type(value) for value in values} == {int, type(None)}
        columns[name] = pd.Series(values, dtype="Int64" if has_gaps else None)
    return pd.DataFrame(columns)


def table(
    tool: str, traces: Sequence[Trace], flags: Mapping[str, Flag], losses: Sequence[str] = ()
) -> pd.DataFrame:
    """A tool's table. `losses` names inputs that were given up before it ran."""
    outcome = run(tool, traces, {**flags, "format": "json"})
    frame = _frame(outcome.output)
    frame.attrs["partial"] = outcome.status == Status.PARTIAL or bool(losses)
    for message in (*losses, *outcome.messages):
        warnings.warn(message, TraceWarning, stacklevel=_CALLER)
    if frame.attrs["partial"] and not flags.get("allow_partial"):
        message = f"{tool}: part of the input could not be read, so totals may be too low"
        warnings.warn(message, PartialResultWarning, stacklevel=_CALLER)
    if outcome.status == Status.THRESHOLD:
        raise ThresholdError("\n".join(outcome.messages), frame)
    return frame


def kstats(*traces: Trace, **flags: Flag) -> pd.DataFrame:
    """Which kernels take the time? See kstats(1)."""
    return table("kstats", traces, flags)


def modestats(*traces: Trace, **flags: Flag) -> pd.DataFrame:
    """How much runs as a static graph? See modestats(1)."""
    return table("modestats", traces, flags)


def opstats(*traces: Trace, **flags: Flag) -> pd.DataFrame:
    """PyTorch's key_averages, from the file. See opstats(1)."""
    return table("opstats", traces, flags)


def stepstats(*traces: Trace, **flags: Flag) -> pd.DataFrame:
    """Where does a step's time go? See stepstats(1)."""
    return table("stepstats", traces, flags)


def pathstats(*traces: Trace, **flags: Flag) -> pd.DataFrame:
    """What bounds a step, and what would a change gain? See pathstats(1)."""
    return table("pathstats", traces, flags)


def roofstats(*traces: Trace, **flags: Flag) -> pd.DataFrame:
    """How far is each op from the hardware's limit? See roofstats(1)."""
    return table("roofstats", traces, flags)


def commstats(*traces: Trace, **flags: Flag) -> pd.DataFrame:
    """Are the collectives slow, or waiting? See commstats(1)."""
    return table("commstats", traces, flags)


def memstats(*traces: Trace, **flags: Flag) -> pd.DataFrame:
    """How high does memory go, and who holds it? See memstats(1)."""
    return table("memstats", traces, flags)


def compilestats(*traces: Trace, **flags: Flag) -> pd.DataFrame:
    """Why is compiling slow? See compilestats(1)."""
    return table("compilestats", traces, flags)


def info(*traces: Trace, **flags: Flag) -> pd.DataFrame:
    """What is each file, and is it whole? See mltrace-info(1)."""
    return table("mltrace-info", traces, flags)


def diff(before: Trace, after: Trace, **flags: Flag) -> pd.DataFrame:
    """What changed between two runs? See mltrace-diff(1)."""
    return table("mltrace-diff", (before, after), flags)
