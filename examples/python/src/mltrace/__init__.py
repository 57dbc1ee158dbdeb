"""The mltrace tools' tables as pandas frames.

Each keyword is the tool's flag of that name: kstats("t.json", by=["class", "rank"], min_dur="5us").
"""

from mltrace.errors import (
    PartialResultWarning,
    ThresholdError,
    ToolError,
    TraceWarning,
    UsageError,
)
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

__all__ = [
    "PartialResultWarning",
    "ThresholdError",
    "ToolError",
    "TraceWarning",
    "UsageError",
    "commstats",
    "compilestats",
    "diff",
    "info",
    "kstats",
    "memstats",
    "modestats",
    "opstats",
    "pathstats",
    "roofstats",
    "stepstats",
]
