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
from mltrace.tables import compilestats, diff, info, kstats, modestats, opstats, stepstats

__all__ = [
    "PartialResultWarning",
    "ThresholdError",
    "ToolError",
    "TraceWarning",
    "UsageError",
    "compilestats",
    "diff",
    "info",
    "kstats",
    "modestats",
    "opstats",
    "stepstats",
]
