"""What the tests share: running the built tools, and making traces (support.chrome, .xplane)."""

from support.tools import (
    BIN,
    BUILD,
    DAMAGED,
    PADDLE,
    RECORDED,
    ROOT,
    SANITIZED,
    Result,
    answers,
    kernel_totals,
    rows,
    run,
    unpacked,
)

__all__ = [
    "BIN",
    "BUILD",
    "DAMAGED",
    "PADDLE",
    "RECORDED",
    "ROOT",
    "SANITIZED",
    "Result",
    "answers",
    "kernel_totals",
    "rows",
    "run",
    "unpacked",
]
