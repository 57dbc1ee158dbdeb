"""A trace in the Perfetto UI."""

import atexit
import html
import itertools
from contextlib import ExitStack

from mltrace.command import Flag, Outcome, Status, start
from mltrace.errors import ToolError
from mltrace.inputs import Trace, local


class Viewer:
    """A server on loopback. It runs until close(), the end of a `with` block, or Python's exit."""

    def __init__(self, link: str, resources: ExitStack) -> None:
        self.link = link
        self._resources = resources
        atexit.register(self.close)

    def close(self) -> None:
        """Stops the server."""
        atexit.unregister(self.close)
        self._resources.close()

    def __enter__(self) -> "Viewer":
        return self

    def __exit__(self, *details: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"Viewer({self.link!r})"

    def _repr_html_(self) -> str:
        return f'<a href="{html.escape(self.link)}" target="_blank">Open the trace in Perfetto</a>'


def serve(trace: Trace, **flags: Flag) -> Viewer:
    """Serves a trace, and gives the link that opens it. See mltrace-serve(1)."""
    with ExitStack() as resources:
        inputs = resources.enter_context(local(trace))
        running = resources.enter_context(start("mltrace-serve", inputs, flags))
        line = running.output.readline().decode()
        if not line:
            raise ToolError("\n".join(running.finish().messages))
        # What it says last is for a terminal: how to forward the port, and how to stop it.
        damage = itertools.takewhile(lambda said: "ssh -N" not in said, running.messages())
        Outcome("mltrace-serve", Status.DONE, list(damage)).warn(flags)
        return Viewer(line.split()[-1], resources.pop_all())
