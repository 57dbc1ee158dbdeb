"""Spread a job's traces over a Dask cluster, and merge the workers' saved states.

Every worker needs this package, and the traces under the same paths or URLs.
"""

import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import pandas as pd

from mltrace.command import Flag, run
from mltrace.errors import ToolError, UsageError
from mltrace.inputs import Trace, each
from mltrace.tables import table

if TYPE_CHECKING:
    from distributed import Client

Tool = Literal[
    "kstats",
    "opstats",
    "stepstats",
    "modestats",
    "compilestats",
    "pathstats",
    "roofstats",
    "commstats",
    "memstats",
]

# How many states one task merges.
_FAN_IN = 16


@dataclass(frozen=True)
class _Part:
    """The state of some traces, or None if none could be read, and the reasons for each loss."""

    state: bytes | None
    losses: tuple[str, ...] = ()


@contextmanager
def _as_files(parts: Sequence[_Part]) -> Iterator[list[Path]]:
    with tempfile.TemporaryDirectory(prefix="mltrace-") as folder:
        files = []
        for number, part in enumerate(parts):
            if part.state is not None:
                files.append(Path(folder, f"{number}.state"))
                files[-1].write_bytes(part.state)
        yield files


def _state_of(tool: Tool, inputs: Trace, flags: Mapping[str, Flag]) -> bytes:
    return run(tool, inputs, {**flags, "save_state": "-"}).output


def _read(trace: str, tool: Tool, flags: Mapping[str, Flag]) -> _Part:
    try:
        return _Part(_state_of(tool, [trace], flags))
    except ToolError as error:
        # Only a fault of the file itself may be passed over; the next worker could do no better.
        if isinstance(error, UsageError) or error.__cause__ or flags.get("strict"):
            raise
        return _Part(None, (str(error) if trace in str(error) else f"{trace}: {error}",))


def _merge(parts: Sequence[_Part], tool: Tool, flags: Mapping[str, Flag]) -> _Part:
    losses = tuple(loss for part in parts for loss in part.losses)
    with _as_files(parts) as files:
        return _Part(_state_of(tool, files, flags) if files else None, losses)


def gather(client: "Client", tool: Tool, traces: Trace, **flags: Flag) -> pd.DataFrame:
    """The table that one process would give for these traces, in this order.

    A file that cannot be read is named in a warning and in the frame's attrs["losses"], and the
    rest are kept. Dask runs again whatever a worker that dies had done.
    """
    found = list(each(traces))
    paths = [path for path in found if isinstance(path, str)]
    if len(paths) < len(found):
        raise UsageError(f"{tool}: workers cannot read a file object; give its path or URL")
    if not paths:
        raise UsageError(f"{tool}: name at least one trace")
    # A file may have changed since the last call, so no task's result is reused.
    level = client.map(_read, paths, tool=tool, flags=flags, pure=False)
    while len(level) > 1:
        groups = (level[first : first + _FAN_IN] for first in range(0, len(level), _FAN_IN))
        level = [client.submit(_merge, group, tool, flags, pure=False) for group in groups]
    whole: _Part = level[0].result()

    with _as_files([whole]) as files:
        if not files:
            raise ToolError("\n".join(whole.losses))
        frame = table(tool, files, flags, whole.losses)
    frame.attrs["losses"] = list(whole.losses)
    return frame
