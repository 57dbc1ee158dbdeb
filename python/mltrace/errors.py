"""What the tools' messages and exit statuses become."""

import pandas as pd


class TraceWarning(UserWarning):
    """One line that a tool wrote to standard error."""


class PartialResultWarning(TraceWarning):
    """Part of the input could not be read, so totals may be too low (exit status 3)."""


class ToolError(RuntimeError):
    """The tool gave no results (exit status 1), was killed, or is not installed."""


class UsageError(ToolError, ValueError):
    """A flag or its value is wrong (exit status 2)."""


class ThresholdError(ToolError):
    """A limit such as max_regression was crossed (exit status 4). `table` holds the results."""

    def __init__(self, message: str, table: pd.DataFrame | None = None) -> None:
        super().__init__(message)
        self.table = table
