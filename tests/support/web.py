"""Run a tool that serves a trace, and ask it for things."""

import contextlib
import http.client
import re
import signal
import subprocess
from dataclasses import dataclass

from support.tools import BIN, TIMEOUT_S

LINK = re.compile(r"Open URL in browser: (\S+url=http://127\.0\.0\.1:(\d+)(/\S+))\n")


@dataclass
class Site:
    process: subprocess.Popen
    link: str
    port: int
    path: str
    stderr: str = ""
    """Known once the tool has ended."""


@dataclass
class Response:
    status: int
    headers: http.client.HTTPMessage
    body: bytes


@contextlib.contextmanager
def served(tool, *args, status=0, **popen):
    """Waits for the tool's link. At the end it presses Ctrl-C, and asserts the exit status."""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([BIN / tool, *map(str, args)], **pipes, **popen) as process:
        try:
            found = next(filter(None, map(LINK.fullmatch, process.stdout)), None)
            assert found, process.stderr.read()
            site = Site(process, found[1], int(found[2]), found[3])
            yield site
        finally:
            process.send_signal(signal.SIGINT)
        site.stderr = process.stderr.read()
    assert process.returncode == status, site.stderr


def fetch(port, path, method="GET", **headers):
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port, TIMEOUT_S)) as link:
        link.request(method, path, headers=headers)
        response = link.getresponse()
        return Response(response.status, response.headers, response.read())
