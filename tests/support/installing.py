"""What the tests of installations share."""

import os
import subprocess

from support.tools import BUILD, DAMAGED, RECORDED, ROOT, rows, run

TOOLS = sorted(path.stem for path in ROOT.glob("tools/*.c"))
XPLANE = RECORDED / "jax-h200-gpt.xplane.pb"
# Between them they need every library that reading can load.
TRACES = [
    XPLANE,
    RECORDED / "torch-h200-plain.trace.json.gz",
    DAMAGED / "valid.json.xz",
    DAMAGED / "valid-log-directory.tar.gz",
    DAMAGED / "valid-two-traces.zip",
]


def output(*command, cwd=ROOT, **env):
    done = subprocess.run(
        command, cwd=cwd, env={**os.environ, **env}, capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, f"{command}\n{done.stdout[-3000:]}{done.stderr[-3000:]}"
    return done.stdout


def make(*words, cwd=ROOT):
    flags = f"--silent --jobs={len(os.sched_getaffinity(0))}"
    return output("make", f"BUILD={os.path.relpath(BUILD, ROOT)}", *words, cwd=cwd, MAKEFLAGS=flags)


def check_tools(folder, tools):
    for tool in tools:
        assert run(folder / tool, "--version").text == run(tool, "--version").text
    for trace in TRACES:
        assert rows(folder / "kstats", trace) == rows("kstats", trace) != []
