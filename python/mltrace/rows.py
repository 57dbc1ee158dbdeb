"""Frames with a row for each event, or for each stack."""

import itertools
import json
from collections.abc import Iterable, Iterator, Mapping
from typing import overload

import pandas as pd

from mltrace.command import Flag, run, start
from mltrace.errors import UsageError
from mltrace.inputs import Trace, local

# Times can have fractions, and a pid, a tid or an id can be a word.
_EVENT_TYPES = {
    "rank": "int64",
    "pid": object,
    "tid": object,
    "process": str,
    "thread": str,
    "kind": str,
    "phase": str,
    "category": str,
    "name": str,
    "start_ns": "float64",
    "duration_ns": "float64",
    "unix_ns": "Int64",
    "device": "Int64",
    "stream": "Int64",
    "correlation": "Int64",
    "id": object,
    "args": object,
}


def _frame(lines: Iterable[bytes]) -> pd.DataFrame:
    rows = [json.loads(line) for line in lines]
    return pd.DataFrame(
        {
            name: pd.Series([row[name] for row in rows], dtype=kind)
            for name, kind in _EVENT_TYPES.items()
        }
    )


def _chunks(trace: Trace, size: int, flags: Mapping[str, Flag]) -> Iterator[pd.DataFrame]:
    with local(trace) as inputs, start("mltrace-convert", inputs, flags) as running:
        # Every line ends in a newline, unless the tool died while it wrote that one.
        whole = (line for line in running.output if line.endswith(b"\n"))
        first = 0
        while lines := list(itertools.islice(whole, size)):
            yield _frame(lines).set_axis(pd.RangeIndex(first, first + len(lines)))
            first += len(lines)
        running.finish().warn(flags)


@overload
def events(trace: Trace, *, chunksize: None = None, **flags: Flag) -> pd.DataFrame: ...
@overload
def events(trace: Trace, *, chunksize: int, **flags: Flag) -> Iterator[pd.DataFrame]: ...
def events(
    trace: Trace, *, chunksize: int | None = None, **flags: Flag
) -> pd.DataFrame | Iterator[pd.DataFrame]:
    """The selected events of one trace, with the columns that mltrace-convert(1) lists for jsonl.

    With `chunksize` it gives frames of that many rows, and warns or raises after the last.
    For several ranks, give it the result of merge().
    """
    flags = {**flags, "to": "jsonl"}
    if chunksize is not None:
        if chunksize < 1:
            raise UsageError("chunksize must be 1 or more")
        return _chunks(trace, chunksize, flags)
    outcome = run("mltrace-convert", trace, flags)
    frame = _frame(outcome.output.splitlines())
    frame.attrs["partial"] = outcome.warn(flags)
    return frame


def stacks(*traces: Trace, **flags: Flag) -> pd.DataFrame:
    """Each stack, with ";" between its frames, and its own time. See mltrace-stacks(1)."""
    outcome = run("mltrace-stacks", traces, {**flags, "to": "folded", "unit": "ns"})
    rows = [line.rsplit(b" ", 1) for line in outcome.output.splitlines()]
    frame = pd.DataFrame(
        {
            "stack": pd.Series([stack.decode() for stack, _ in rows], dtype=str),
            "self_ns": pd.Series([int(weight) for _, weight in rows], dtype="int64"),
        }
    )
    frame.attrs["partial"] = outcome.warn(flags)
    return frame
