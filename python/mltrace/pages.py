"""Pages of HTML, which show themselves in a notebook."""

import html
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from mltrace.command import Flag, run
from mltrace.errors import UsageError
from mltrace.inputs import Location, Trace


@dataclass
class Page:
    """One file that needs no network. As the last value of a cell, it is shown there."""

    html: str = field(repr=False)
    height: int = 800

    def save(self, path: Location) -> Path:
        """Writes it to a file, and returns that file's path."""
        file = Path(path).expanduser()
        if file.suffix not in (".html", ".htm"):
            raise UsageError(f"{file}: a page's name ends in .html")
        file.write_text(self.html, encoding="utf-8")
        return file

    def _repr_html_(self) -> str:
        # In a sandbox its styles stay its own, and its scripts cannot reach the notebook's server.
        return (
            f'<iframe sandbox="allow-scripts allow-downloads" srcdoc="{html.escape(self.html)}"'
            f' style="width: 100%; height: {self.height:d}px; border: 0"></iframe>'
        )


def _page(tool: str, traces: Trace, output: Location | None, flags: Mapping[str, Flag]) -> Page:
    outcome = run(tool, traces, flags)
    outcome.warn(flags)
    page = Page(outcome.output.decode())
    if output is not None:
        page.save(output)
    return page


def report(*traces: Trace, output: Location | None = None, **flags: Flag) -> Page:
    """What to change, ranked by gain, and every table. See mltrace-report(1)."""
    return _page("mltrace-report", traces, output, flags)


def flame(*traces: Trace, output: Location | None = None, **flags: Flag) -> Page:
    """A flame graph, from Python frames down to kernels. See mltrace-stacks(1)."""
    return _page("mltrace-stacks", traces, output, {**flags, "to": "html"})
