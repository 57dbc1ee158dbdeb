"""The ways to install mltrace. These compile, so they run apart: `make test-install`."""

import gzip
import os
import re
import shlex
import shutil
import subprocess
import tarfile
from pathlib import Path

import pytest

from support import BUILD, ROOT, chrome, rows, run
from support.installing import TOOLS, TRACES, XPLANE, check_tools, make, output


def files_under(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if not path.is_dir()}


def link_flags(prefix, *options):
    query = "pkg-config", "--cflags", "--libs", *options, "mltrace"
    return shlex.split(output(*query, PKG_CONFIG_PATH=str(prefix / "lib/pkgconfig")))


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """An installation from the tarball, whose source tree is gone."""
    make("dist")
    top = tmp_path_factory.mktemp("dist")
    with tarfile.open(max(BUILD.glob("mltrace-*.tar.gz"), key=os.path.getmtime)) as archive:
        archive.extractall(top)
    (source,) = top.iterdir()
    installed = top / "some prefix"
    make("install", f"PREFIX={installed}", "CFLAGS=-O0", cwd=source)
    shutil.rmtree(source)
    return installed


def test_the_installed_tools_work(prefix):
    check_tools(prefix / "bin", TOOLS)


def test_every_tool_has_its_man_page(prefix):
    assert files_under(prefix / "share/man/man1") == {f"{tool}.1" for tool in TOOLS}


def test_a_function_leads_to_a_page_whose_program_works(prefix, tmp_path):
    page = output("mandoc", "-Tmarkdown", "man3/mltrace_open.3", cwd=prefix / "share/man")
    assert "int mltrace_open(struct mltrace *handle" in page
    (tmp_path / "a.c").write_text(
        re.search(r"#include <mltrace.h>.*?\n\t}\n", page.split("# EXAMPLES")[1], re.S)[0]
    )
    output("cc", "-Wall", "-Werror", "-o", tmp_path / "a", tmp_path / "a.c", *link_flags(prefix))
    assert rows("kstats", XPLANE)[0]["name"] in output(tmp_path / "a", XPLANE)


def test_the_manual_can_be_read_without_man():
    make("manual")
    for page in (BUILD / "manual").glob("*.html"):
        for link in re.findall(r'href="(\w[\w-]*\.\d\.html)"', page.read_text()):
            assert (page.parent / link).exists() or not re.search("mltrace|stats|json", link)
    assert "# SYNOPSIS" in (BUILD / "manual/kstats.1.md").read_text()


@pytest.mark.parametrize("linking", ["shared", "static"])
def test_the_example_builds_against_the_installed_library(prefix, linking, tmp_path):
    flags = (
        ["-static", *link_flags(prefix, "--static")] if linking == "static" else link_flags(prefix)
    )
    program = tmp_path / "top_kernels"
    warnings = ["-std=c99", "-Wall", "-Wextra", "-Wpedantic", "-Werror"]
    output("cc", *warnings, "-o", program, "examples/top_kernels.c", *flags)

    assert ("libmltrace.so.0" in output("readelf", "--dynamic", program)) == (linking == "shared")
    for trace in TRACES[:3]:
        assert (
            output(program, trace).split()
            == " ".join(
                f"{row['total_ns']} ns {row['count']} calls {row['name']}"
                for row in rows("kstats", "--top", 5, trace)
            ).split()
        )


def test_the_example_of_events_lists_long_kernels(prefix, tmp_path):
    flags = link_flags(prefix)
    program, path = tmp_path / "long_kernels", tmp_path / "trace.json"
    output("cc", "-Wall", "-Werror", "-o", program, "examples/long_kernels.c", *flags)
    events = [chrome.kernel("a\x1b", 1, 2000, grid=[1, 2, 3]), chrome.kernel("b", 3000, 999)]
    path.write_bytes(chrome.trace([*events, chrome.kernel("c", 5000, 1000)]))
    printed = output(program, path)
    assert printed.splitlines() == ["2000 us  grid [1,2,3]  a?", "1000 us  grid -  c"]


def test_every_public_function_is_exported(prefix):
    headers = "".join(path.read_text() for path in (prefix / "include").rglob("*.h"))
    symbols = output("nm", "--dynamic", "--defined-only", prefix / "lib/libmltrace.so")
    assert set(re.findall(r"\bmltrace_\w+", symbols)) == set(
        re.findall(r"(mltrace_\w+)\(", headers)
    )


@pytest.mark.parametrize("language", ["c", "c++"])
def test_each_header_compiles_alone(prefix, language):
    include = prefix / "include"
    assert files_under(include) == files_under(ROOT / "libtrace/include")
    headers = sorted(include.rglob("*.h"))
    output("cc", "-fsyntax-only", "-Wall", "-Werror", f"-I{include}", "-x", language, *headers)


def test_uninstall_removes_all_that_install_stages(tmp_path):
    make("install", f"DESTDIR={tmp_path}", "PREFIX=/opt/ml")
    assert files_under(tmp_path) >= {"opt/ml/bin/kstats", "opt/ml/lib/libmltrace.so.0"}
    assert "prefix=/opt/ml\n" in (tmp_path / "opt/ml/lib/pkgconfig/mltrace.pc").read_text()

    make("uninstall", f"DESTDIR={tmp_path}", "PREFIX=/opt/ml")
    assert files_under(tmp_path) == set()


def test_the_demo_shows_kernels_and_writes_a_trace():
    assert rows("kstats", "--top", 1, XPLANE)[0]["name"] in make("demo")
    assert rows("kstats", BUILD / "demo.json.gz") == rows("kstats", XPLANE)


def test_the_static_tools_need_no_library(tmp_path):
    make("static")
    folder = BUILD / "static/bin"
    tools = sorted(set(TOOLS) - {"mltrace-collect", "mltrace-serve"})
    for tool in tools:
        assert "no dynamic section" in output("readelf", "--dynamic", folder / tool, LC_ALL="C")
    check_tools(folder, tools)

    run(folder / "xplane2json", "-o", tmp_path / "x.json.gz", XPLANE)
    assert (
        gzip.decompress((tmp_path / "x.json.gz").read_bytes()) == run("xplane2json", XPLANE).stdout
    )


@pytest.mark.skipif(not os.environ.get("CI") or os.getuid(), reason="changes the system: CI only")
def test_the_debian_package_installs_runs_and_goes():
    make("deb")
    output("dpkg", "--install", max(BUILD.glob("mltrace_*.deb"), key=os.path.getmtime))
    try:
        check_tools(Path("/usr/bin"), TOOLS)
        assert "-lmltrace" in output("pkg-config", "--libs", "mltrace")
        assert "libmltrace.so.0" in output("/sbin/ldconfig", "--print-cache")
    finally:
        output("dpkg", "--purge", "mltrace")
    assert not Path("/usr/bin/kstats").exists()


def completed(shell, setup, typed, prefix, folder):
    """The command that an interactive shell runs after `typed`, a tab and Enter."""
    keys = f"{setup}\n{typed}\t\x01echo RAN=\nexit\n"
    env = {**os.environ, "PATH": f"{prefix}/bin:{os.environ['PATH']}", "HOME": str(folder)}
    screen = subprocess.run(
        ["script", "--quiet", "--command", shell, "/dev/null"],
        input=keys.encode(),
        stdout=subprocess.PIPE,
        cwd=folder,
        env={**env, "TERM": "dumb"},
        timeout=60,
        check=True,
    ).stdout.decode()
    return re.findall(r"RAN=(.*?)\s*$", screen, re.M)[-1]


@pytest.mark.parametrize(
    ("shell", "setup"),
    [
        ("bash --norc", 'for f in "{}"/share/bash-completion/completions/*; do . "$f"; done'),
        (
            "zsh -f",
            'bindkey -e; fpath+=("{}/share/zsh/site-functions"); autoload compinit; compinit -u',
        ),
    ],
    ids=["bash", "zsh"],
)
@pytest.mark.parametrize(
    ("typed", "wanted"),
    [
        ("kstats --no-h", "kstats --no-header"),
        ("kstats --format c", "kstats --format csv"),
        ("kstats --format=c", "kstats --format=csv"),
        ("kstats --strict ru", "kstats --strict run.json"),
        ("kstats -o ru", "kstats -o run.json"),
        ("kstats --top ru", "kstats --top ru"),
        ("mltrace rep", "mltrace report"),
        ("mltrace kstats --no-h", "mltrace kstats --no-header"),
    ],
)
def test_completion(prefix, shell, setup, typed, wanted, tmp_path):
    (tmp_path / "run.json").touch()
    assert completed(shell, setup.format(prefix), typed, prefix, tmp_path) == wanted
