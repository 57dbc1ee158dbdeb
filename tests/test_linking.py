"""What the library exports, and what the tools load."""

import os
import re
import subprocess
from pathlib import Path

import pytest

from support import BIN, BUILD, RECORDED, ROOT

pytestmark = pytest.mark.unsanitized


def declared_functions():
    headers = "".join(path.read_text() for path in ROOT.glob("libtrace/include/**/*.h"))
    return set(re.findall(r"\b(mltrace_\w+)\(", re.sub(r"/\*.*?\*/", "", headers, flags=re.S)))


@pytest.mark.parametrize(
    ("library", "option"), [("libmltrace.so", "--dynamic"), ("libmltrace.a", "--extern-only")]
)
def test_the_library_exports_its_header_and_nothing_else(library, option):
    listing = subprocess.check_output(["nm", option, "--defined-only", BUILD / "lib" / library])
    # Type A is the name of a version, not a symbol.
    assert set(re.findall(r"^\w+ [^A] (\w+)", listing.decode(), re.M)) == declared_functions()


@pytest.mark.parametrize("trace", ["jax-h200-gpt.xplane.pb", "torch-h200-graph.trace.json.gz"])
def test_kstats_loads_no_large_library(trace, tmp_path):
    """It waits on its second input once it has read the first."""
    os.mkfifo(tmp_path / "pipe")
    command = [BIN / "kstats", RECORDED / trace, tmp_path / "pipe"]
    with (
        subprocess.Popen(command, stdout=subprocess.DEVNULL) as tool,
        (tmp_path / "pipe").open("w"),
    ):
        loaded = set(re.findall(r"/(lib[a-z+]+)", Path(f"/proc/{tool.pid}/maps").read_text()))
    assert "libjansson" in loaded
    assert not loaded & {"libarchive", "libsqlite", "libcurl", "libmicrohttpd", "libstdc++"}
