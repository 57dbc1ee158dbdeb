"""What the library exports, and what the tools load."""

import re
import subprocess

import pytest

from support import BUILD, RECORDED, ROOT, run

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
def test_kstats_loads_no_large_library(trace):
    log = run("kstats", RECORDED / trace, env={"LD_DEBUG": "files"}).stderr
    loaded = set(re.findall(r"file=(lib[\w+]+)", log))
    assert "libc" in loaded
    assert not loaded & {"libarchive", "libcurl", "libmicrohttpd", "libstdc++"}
