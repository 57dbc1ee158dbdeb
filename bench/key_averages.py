"""opstats against PyTorch's own table.

PyTorch cannot read a saved trace, so each of its runs profiles the same work anew and times only
the table. The totals that must agree are the numbers of calls.
"""

import json
import os
import shlex
import subprocess
import tempfile
from pathlib import Path
from typing import IO

from bench.inputs import HERE, Input, Totals
from bench.measure import FRAMEWORKS, Command, search_path

SCRIPT = HERE / "peers/torch_key_averages.py"


def record(out: IO[bytes]) -> Totals:
    env = {**os.environ, "PATH": search_path(FRAMEWORKS)}
    with tempfile.TemporaryDirectory() as folder:
        calls = subprocess.check_output(["python", SCRIPT, "trace.json"], cwd=folder, env=env)
        out.write((Path(folder) / "trace.json").read_bytes())
    return Totals(int(calls), 0)


def our_calls(folder: Path) -> Totals:
    return Totals(sum(row["count"] for row in json.loads((folder / "stdout").read_bytes())), 0)


def their_calls(folder: Path) -> Totals:
    return Totals(int((folder / "stdout").read_text()), 0)


RECORDING = Input("torch-cpu.json", record)
OURS = Command("opstats", "opstats --format json {input}", our_calls)
PYTORCH = Command("key_averages", f"python {shlex.quote(str(SCRIPT))}", their_calls, FRAMEWORKS)
