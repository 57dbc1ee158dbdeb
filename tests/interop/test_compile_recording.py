"""compilestats --record on a real torch.compile, with the real py-spy."""

import csv
import sys
from pathlib import Path

import pytest

from support import run

PROGRAM = Path(__file__).with_name("compiling_program.py")
PHASES = {
    "entire_frame_compile": "_compile.compile_inner",
    "backend_compile": "OutputGraph.call_user_compiler",
    "bytecode_tracing": "bytecode_tracing",
    "build_guards": "build_guards",
}


def read(path, key):
    with path.open() as table:
        return {row[key]: row for row in csv.DictReader(table)}


def test_recording(tmp_path):
    command = ["--record", "--dir", tmp_path, "--", sys.executable, PROGRAM]
    theirs = run("compilestats", *command, status=7, timeout=600).json()
    (folder,) = tmp_path.iterdir()

    phases = read(folder / "phases.csv", "phase")
    for phase, function in PHASES.items():
        assert int(phases[phase]["count"]) == len(theirs[function])
        assert int(phases[phase]["total_ns"]) == pytest.approx(sum(theirs[function]) * 1e9, 0.01)
    frames = read(folder / "frames.csv", "frame")
    assert frames.keys() == {"0/0", "0/1", "1/0", "1/1"}
    assert frames["0/0"]["graph_breaks"] == "1"
    assert "size mismatch" in frames["0/1"]["recompile_reason"]

    folded = (folder / "stacks.folded").read_text()
    slow = [line.rsplit(" ", 1) for line in folded.splitlines() if "slow_on_purpose" in line]
    in_place = sum(int(us) for stack, us in slow if stack.startswith("0/1;backend_compile;"))
    # It runs for a second. A busy machine keeps the sampler waiting, which blurs both ends.
    assert in_place > 0.7e6
    assert in_place > 0.7 * sum(int(us) for _, us in slow)
    assert "slow_on_purpose" in (folder / "flame.html").read_text()
    assert "busy_outside" not in folded and "waits_beside" not in folded
