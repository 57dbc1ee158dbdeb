"""Fresh PaddlePaddle recordings, against its own KernelStatsVisitor and step profiler."""

import subprocess
import sys

import pytest

from support import PADDLE, run
from support.paddle_checks import check_profile


def record(what, folder):
    command = [sys.executable, PADDLE / "record.py", what, folder]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


@pytest.fixture(scope="module")
def profile(tmp_path_factory):
    folder = tmp_path_factory.mktemp("paddle")
    record("both", folder)
    return folder


@pytest.mark.parametrize("suffix", ["json", "pb"])
def test_summary_and_tree(profile, suffix):
    check_profile(profile, suffix)


def test_step_profiler(tmp_path):
    printed = record("steps", tmp_path)
    assert "ColdStart" in printed and "Warmup" in printed
    assert run("modestats", tmp_path / "sot-chrome-tracing").text == printed
