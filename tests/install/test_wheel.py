"""The wheel, and pip's build from git, each in an empty environment outside the checkout."""

import os
import re
import shutil
import subprocess
import sys
import zipfile

import pytest

from support import BUILD, ROOT, kernel_totals, nsight, rows, run
from support.installing import TOOLS, XPLANE, check_tools, make, output
from support.web import served

README_JOB = """
import mltrace
page = mltrace.report(mltrace.sample())
assert "srcdoc" in page._repr_html_()
print(mltrace.kstats(mltrace.sample("jax"))["total_ns"].sum())
"""


def install(folder, what):
    output(sys.executable, "-m", "venv", folder)
    output(folder / "bin/pip", "install", "--quiet", "--no-compile", what, cwd=folder)
    return folder


def check_python(python, folder, **env):
    """With nothing on PATH, and so no compiler either."""
    printed = subprocess.check_output(
        [python, "-c", README_JOB], cwd=folder, env={"PATH": "", **env}
    )
    assert int(printed) == sum(row["total_ns"] for row in rows("kstats", XPLANE))


@pytest.fixture(scope="module")
def wheel():
    if not shutil.which("micromamba"):
        pytest.skip("the portable wheel needs micromamba")
    make("wheel")
    return max(BUILD.glob("mltrace_tools-*manylinux_2_28*.whl"), key=os.path.getmtime)


@pytest.fixture(scope="module")
def venv(wheel, tmp_path_factory):
    return install(tmp_path_factory.mktemp("venv"), wheel)


def test_the_tools_and_the_package_work(venv):
    check_tools(venv / "bin", TOOLS)
    check_python(venv / "bin/python", venv)
    assert (venv / "bin/kstats").read_bytes().startswith(b"\x7fELF")
    assert (venv / "share/man/man1/kstats.1").exists()


def test_the_package_finds_its_tools_in_a_target_folder(wheel, venv, tmp_path):
    output(venv / "bin/pip", "install", "--quiet", "--no-deps", "--target", tmp_path, wheel)
    check_python(venv / "bin/python", venv, PYTHONPATH=str(tmp_path))


def loaded_from_the_system(log, venv):
    paths = re.findall(r"calling init: (\S+)", log)
    assert paths
    return {
        re.match(r"[a-z]+", os.path.basename(path))[0] for path in paths if str(venv) not in path
    }


def test_only_the_c_library_comes_from_the_system(venv, tmp_path):
    database = nsight.training().save(tmp_path / "a.sqlite")
    output("xz", "--keep", database)
    output("zstd", "--quiet", database)
    env = {"LD_DEBUG": "files", "LD_LIBRARY_PATH": "/usr/lib/x86_64-linux-gnu"}
    logs = []
    for path in tmp_path.iterdir():
        assert kernel_totals(path) == {
            row["name"]: (row["count"], row["total_ns"]) for row in rows(venv / "bin/kstats", path)
        }
        logs.append(
            run(venv / "bin/opstats", path, "-o", tmp_path.with_name("x.csv.gz"), env=env).stderr
        )
    with served(venv / "bin/mltrace-serve", "--port", 0, XPLANE, env=env) as site:
        # Our own server speaks no gRPC, so the capture fails, but only once libcurl has tried.
        logs.append(
            run(
                venv / "bin/mltrace-collect",
                site.port,
                "1ms",
                "-o",
                tmp_path / "x",
                env=env,
                status=1,
            ).stderr
        )
    logs.append(site.stderr)
    assert "libcurl" in logs[-2]
    assert "libmicrohttpd" in logs[-1]
    assert loaded_from_the_system("".join(logs), venv) <= {
        "ld",
        "libc",
        "libdl",
        "libm",
        "libpthread",
        "libresolv",
        "librt",
    }


def test_it_runs_on_the_oldest_glibc_that_it_claims(wheel, venv):
    auditor = output(ROOT / "mk/python-env", ROOT / "tests/install/auditwheel.txt").strip()
    verdict = " ".join(output(f"{auditor}/bin/auditwheel", "show", wheel).split())
    assert 'the following platform tag: "manylinux_2_28_' in verdict
    sysroot = output(ROOT / "packaging/toolchain", "gcc", "-print-sysroot").strip()
    old = f"{sysroot}/lib64/ld-2.28.so", "--library-path", f"{sysroot}/lib64"
    trace = ROOT / "testdata/damaged/valid.json.xz"
    assert output(*old, venv / "bin/mltrace-info", trace) == run("mltrace-info", trace).text


def test_every_bundled_library_has_its_notice(wheel):
    with zipfile.ZipFile(wheel) as archive:
        names = archive.namelist()
        listing = archive.read(next(name for name in names if name.endswith("/BUNDLED"))).decode()
        assert b"Apache License" in archive.read(
            next(name for name in names if name.endswith("licenses/LICENSE"))
        )
    packages = re.findall(r"^(\S+) \S+ \S+: (.*)", listing, re.M)
    assert {"libarchive", "libmicrohttpd", "isa-l", "libsqlite"} <= {name for name, _ in packages}
    for package, licence in packages:
        assert "GPL" not in licence or "LGPL" in licence
        assert licence == "blessing" or any(f"licenses/{package}/" in name for name in names)


def test_pip_builds_from_git(tmp_path):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CFLAGS", "-O0")
        install(tmp_path, f"git+file://{ROOT}")
    check_tools(tmp_path / "bin", TOOLS)
    check_python(tmp_path / "bin/python", tmp_path)
