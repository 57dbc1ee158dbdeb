"""The tools that write traces. Each returns the path of what it wrote.

With no `output`, that lies in a new folder in $TMPDIR, which is the caller's to remove.
"""

import shutil
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path

from mltrace.command import Flag, run, start
from mltrace.errors import UsageError
from mltrace.inputs import Inputs, Location, Trace

_SUFFIXES = {
    "chrome": ".json",
    "perfetto": ".pftrace",
    "xplane": ".xplane.pb",
    "csv": ".csv",
    "jsonl": ".jsonl",
}


@contextmanager
def _destination(given: Location | None, name: str) -> Iterator[Path]:
    if given is not None:
        if "://" in str(given):
            raise UsageError(f"{given}: output goes to this machine only")
        yield Path(given).expanduser()
        return
    folder = tempfile.mkdtemp(prefix="mltrace-")
    try:
        yield Path(folder, name)
    except BaseException:
        shutil.rmtree(folder)
        raise


def _write(
    tool: str, traces: Trace, output: Location | None, name: str, flags: Mapping[str, Flag]
) -> Path:
    with _destination(output, name) as path:
        run(tool, traces, {**flags, "output": path}).warn(flags)
        return path


def convert(
    trace: Trace, *, output: Location | None = None, to: str | None = None, **flags: Flag
) -> Path:
    """The trace in the format that `to` or the suffix of `output` names. See mltrace-convert(1)."""
    name = "trace" + _SUFFIXES.get(to or "chrome", "")
    return _write("mltrace-convert", trace, output, name, {**flags, "to": to})


def xplane2json(trace: Trace, *, output: Location | None = None, **flags: Flag) -> Path:
    """An XPlane as the JSON that jax.profiler writes, with nothing cut. See xplane2json(1)."""
    return _write("xplane2json", trace, output, "trace.json.gz", flags)


def filter(trace: Trace, *, output: Location | None = None, **flags: Flag) -> Path:  # noqa: A001
    """A smaller, mended or shareable copy, in the trace's own format. See mltrace-filter(1)."""
    return _write("mltrace-filter", trace, output, "filtered", flags)


def merge(*traces: Trace, output: Location | None = None, **flags: Flag) -> Path:
    """Many ranks on one clock, as Chrome JSON. See mltrace-merge(1)."""
    return _write("mltrace-merge", traces, output, "merged.json.gz", flags)


def collect(
    targets: str | int | Iterable[str | int],
    duration: str | int | timedelta,
    *,
    output: Location | None = None,
    log_dir: Location | None = None,
    **flags: Flag,
) -> Path:
    """Captures from running JAX or TensorFlow jobs. See mltrace-collect(1).

    A target is a port or "host:port". `duration` is like "2s", or is in milliseconds.
    It returns `output`, which is one XPlane, or else the log folder; every function reads either.
    """
    if isinstance(duration, timedelta):
        duration = round(duration / timedelta(milliseconds=1))
    listed = [targets] if isinstance(targets, str | int) else targets
    operands = Inputs([*map(str, listed), str(duration)])
    with _destination(output or log_dir, "logs") as path:
        where: dict[str, Flag] = (
            {"output": path, "log_dir": log_dir} if output else {"log_dir": path}
        )
        flags = {**flags, **where, "no_perfetto_link": True}
        with start("mltrace-collect", operands, flags) as running:
            running.finish().warn(flags)
        return path
