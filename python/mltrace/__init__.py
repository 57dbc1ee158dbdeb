"""Ask ML profiler traces questions, and get pandas frames, pages and files.

Each function runs the tool of its name, and each keyword is that tool's flag:

    mltrace.kstats("logs/", by=["class", "rank"], min_dur="5us")
"""

from mltrace.errors import (
    PartialResultWarning,
    ThresholdError,
    ToolError,
    TraceWarning,
    UsageError,
)
from mltrace.files import collect, convert, merge, xplane2json
from mltrace.files import filter as filter  # noqa: A004
from mltrace.inputs import sample
from mltrace.pages import Page, flame, report
from mltrace.rows import events, stacks
from mltrace.tables import (
    commstats,
    compilestats,
    diff,
    info,
    kstats,
    memstats,
    modestats,
    opstats,
    pathstats,
    roofstats,
    stepstats,
)
from mltrace.viewer import Viewer, serve

# `filter` is left out, so that `import *` hides no builtin.
__all__ = [
    "Page",
    "PartialResultWarning",
    "ThresholdError",
    "ToolError",
    "TraceWarning",
    "UsageError",
    "Viewer",
    "collect",
    "commstats",
    "compilestats",
    "convert",
    "diff",
    "events",
    "flame",
    "info",
    "kstats",
    "memstats",
    "merge",
    "modestats",
    "opstats",
    "pathstats",
    "report",
    "roofstats",
    "sample",
    "serve",
    "stacks",
    "stepstats",
    "xplane2json",
]
