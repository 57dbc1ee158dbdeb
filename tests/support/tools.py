"""Run the built tools, and find the test data."""

import gzip
import json
import lzma
import os
import resource
import subprocess
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BIN = Path(os.environ.get("MLTRACE_BIN", ROOT / "build/bin")).resolve()
BUILD = BIN.parent
RECORDED = ROOT / "testdata/recorded"
DAMAGED = ROOT / "testdata/damaged"
PADDLE = ROOT / "testdata/paddle"

# A sanitizer reserves terabytes of address space, so its builds cannot start under a memory cap.
SANITIZED = bool(os.environ.get("MLTRACE_SANITIZED"))
TIMEOUT_S = 120


@dataclass
class Result:
    returncode: int
    stdout: bytes
    stderr: str

    @property
    def text(self):
        return self.stdout.decode()

    def json(self):
        return json.loads(self.stdout)


def run(tool, *args, stdin=b"", status=0, env=None, memory_mib=None, **popen):
    """Run a tool and assert its exit status, which may be one number or several.

    `stdin` goes through a pipe, and `env` adds to the environment. `memory_mib` caps the data
    segment, except in a sanitizer build. Other keywords go to subprocess.run.
    """
    if memory_mib and not SANITIZED:
        cap = (memory_mib << 20, memory_mib << 20)
        popen["preexec_fn"] = lambda: resource.setrlimit(resource.RLIMIT_DATA, cap)
    popen.setdefault("stdout", subprocess.PIPE)
    popen.setdefault("timeout", TIMEOUT_S)
    command = [str(BIN / tool), *map(str, args)]
    done = subprocess.run(
        command,
        input=stdin.encode() if isinstance(stdin, str) else stdin,
        stderr=subprocess.PIPE,
        env={**os.environ, **{key: str(value) for key, value in (env or {}).items()}},
        check=False,
        **popen,
    )
    result = Result(done.returncode, done.stdout, done.stderr.decode(errors="replace"))
    wanted = [status] if isinstance(status, int) else list(status)
    assert result.returncode in wanted, f"{' '.join(command)}\n{result.stderr}"
    return result


def rows(tool, *args, **how):
    """A tool's table, as a list of dicts."""
    return run(tool, "--format", "json", *args, **how).json()


def kernel_totals(*args, **how):
    """{name: (count, total_ns)} according to kstats."""
    table = rows("kstats", *args, **how)
    totals = {row["name"]: (row["count"], row["total_ns"]) for row in table}
    assert len(totals) == len(table), "one name has several rows"
    return totals


def unpacked(path):
    """The bytes of a plain, .gz or .xz file."""
    opener = {".gz": gzip.open, ".xz": lzma.open}.get(Path(path).suffix, open)
    with opener(path, "rb") as file:
        return file.read()


def answers(recording):
    """What the framework itself said of a recording, such as "jax-h200-gpt"."""
    return json.loads(unpacked(RECORDED / f"{recording}.answers.json.gz"))
