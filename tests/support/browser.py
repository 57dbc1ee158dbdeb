"""Headless Chromium, driven over its DevTools pipe, that reaches only the servers it is given."""

import base64
import contextlib
import json
import os
import select
import shutil
import subprocess
import time

from support.offline import offline
from support.tools import TIMEOUT_S

FLAGS = [
    "--headless",
    "--remote-debugging-pipe",
    "--window-size=1600,1000",
    "--no-sandbox",
    "--disable-gpu",
    "--no-first-run",
    "--no-proxy-server",
    "--disable-background-networking",
    "--disable-component-update",
    "--ignore-certificate-errors",
]


class ScriptError(Exception):
    pass


class Page:
    def __init__(self, process):
        self.process = process
        self.unread = b""
        self.last_id = 0
        self.session = {}
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **target)

    def receive(self):
        while b"\0" not in self.unread:
            assert select.select([self.process.stdout], [], [], TIMEOUT_S)[0], "Chromium is silent"
            more = os.read(self.process.stdout.fileno(), 1 << 20)
            assert more, "Chromium has ended"
            self.unread += more
        message, self.unread = self.unread.split(b"\0", 1)
        return json.loads(message)

    def call(self, method, **params):
        self.last_id += 1
        request = {"id": self.last_id, "method": method, "params": params, **self.session}
        self.process.stdin.write(json.dumps(request).encode() + b"\0")
        self.process.stdin.flush()
        while (reply := self.receive()).get("id") != self.last_id:
            pass
        if "error" in reply:
            raise ScriptError(reply["error"])
        return reply["result"]

    def open(self, url):
        """Returns Chromium's name for what went wrong, or None."""
        return self.call("Page.navigate", url=url).get("errorText")

    def evaluate(self, script):
        how = {"awaitPromise": True, "returnByValue": True}
        reply = self.call("Runtime.evaluate", expression=script, **how)
        if "exceptionDetails" in reply:
            raise ScriptError(reply["exceptionDetails"])
        return reply["result"].get("value")

    def wait_for(self, condition):
        deadline = time.monotonic() + TIMEOUT_S
        while not self.evaluate(f"Boolean({condition})"):
            assert time.monotonic() < deadline, self.evaluate("document.body.innerText")
            time.sleep(0.2)

    def screenshot(self, path):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(base64.b64decode(self.call("Page.captureScreenshot")["data"]))


@contextlib.contextmanager
def browser(profile, routes):
    """`routes` maps each "host:port" that a page may ask for to a port of ours on loopback.

    Nothing else resolves. Flags do not stop Chromium's own probes of public DNS servers, so it also
    runs with no network.
    """
    assert shutil.which("chromium"), "`make deps-dev` installs Chromium"
    rules = [f"MAP {name} 127.0.0.1:{port}" for name, port in routes.items()]
    flags = [
        f"--user-data-dir={profile}",
        f"--host-resolver-rules={','.join([*rules, 'MAP * ^NOTFOUND'])}",
    ]
    # DevTools reads descriptor 3 and writes descriptor 4.
    command = ["sh", "-c", 'exec chromium "$@" 3<&0 4>&1 >&2 </dev/null', "sh", *FLAGS, *flags]
    with offline(
        command, routes.values(), stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as process:
        yield Page(process)
