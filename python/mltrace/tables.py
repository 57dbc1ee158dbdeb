"""One function for each tool that prints a table."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from mltrace.command import Flag, Status, run
from mltrace.errors import ThresholdError, UsageError
from mltrace.inputs import Trace, each


def _column(kind: str, values: list[Any]) -> pd.Series:
    if kind == "integer":
        # Left alone, one null would turn a column of nanoseconds into floats.
        return pd.Series(values, dtype="Int64" if None in values else "int64")
    return pd.Series(values, dtype=str if kind == "string" else "float64")


def table(
    tool: str, traces: Trace, flags: Mapping[str, Flag], losses: Sequence[str] = ()
) -> pd.DataFrame:
    """A tool's table. `losses` names inputs that were given up before it ran."""
    if flags.get("output"):
        raise UsageError(f"{tool}: the table is returned; save it with the frame's to_csv()")
    outcome = run(tool, traces, {**flags, "format": "json-table"})
    document = json.loads(outcome.output)
    rows = document["data"]
    for row in rows if outcome.inputs.names else ():
        if row.get("file"):
            row["file"] = outcome.inputs.rename(row["file"])
    fields = ((field["name"], field["type"]) for field in document["schema"]["fields"])
    frame = pd.DataFrame(
        {name: _column(kind, [row[name] for row in rows]) for name, kind in fields}
    )
    frame.attrs["partial"] = outcome.warn(flags, losses)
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
    runs = [list(each(before)), list(each(after))]
    if any(len(paths) != 1 for paths in runs):
        raise UsageError("mltrace-diff: each run is one file, folder or archive")
    return table("mltrace-diff", runs[0] + runs[1], flags)
