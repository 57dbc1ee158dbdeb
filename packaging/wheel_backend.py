"""usage: wheel_backend.py BUILD FOLDER    Make the portable wheel, within packaging/toolchain.

It is also pip's build backend, which uses the system's compiler and libraries and bundles none.

The tools are the wheel's scripts, so they start without Python. Their libraries are its data, which
lands in libexec/mltrace/ beside bin/, wherever the package itself goes. `pip install --target`
would drop them from lib/.
"""

import base64
import hashlib
import io
import os
import platform
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
import zipfile
from collections.abc import Iterator
from pathlib import Path

import bundle

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

ROOT = Path(__file__).resolve().parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
VERSION = re.findall(r"^VERSION := (.*)", (ROOT / "Makefile").read_text(), re.M)[0]
STEM = f"{PROJECT['name'].replace('-', '_')}-{VERSION}"
LICENSE_TEXT = Path(os.environ.get("APACHE_LICENSE", "/usr/share/common-licenses/Apache-2.0"))
SIZE_LIMIT = 20_000_000
# The second is where they lie within the wheel, for auditwheel.
TOOLS_SEARCH = "$ORIGIN/../libexec/mltrace:$ORIGIN/../data/libexec/mltrace"


def files_under(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("*") if path.is_file())


def metadata(notices: list[Path]) -> Iterator[str]:
    yield f"Metadata-Version: 2.4\nName: {PROJECT['name']}\nVersion: {VERSION}"
    yield f"Summary: {PROJECT['description']}\nRequires-Python: {PROJECT['requires-python']}"
    yield f"License-Expression: {PROJECT['license']}"
    yield from (f"License-File: {notice}" for notice in notices)
    yield from (f"Requires-Dist: {each}" for each in PROJECT["dependencies"])
    for extra, requirements in PROJECT["optional-dependencies"].items():
        yield f"Provides-Extra: {extra}"
        yield from (f'Requires-Dist: {each}; extra == "{extra}"' for each in requirements)
    yield "Description-Content-Type: text/markdown\n"
    yield (ROOT / PROJECT["readme"]).read_text(encoding="utf-8")


def make(*words: str) -> None:
    """On its own, since the job server of a make above does not reach through Python."""
    env = {name: value for name, value in os.environ.items() if not name.startswith("MAKE")}
    subprocess.run(["make", *words], cwd=ROOT, env=env, check=True)


def stage_programs(build: Path, data: Path, notices: Path, prefix: Path | None) -> None:
    make(f"BUILD={build}", *([f"CC={prefix}/bin/gcc"] if prefix else []), "wheel-tools")
    tools = shutil.copytree(ROOT / build / "wheel-tools", data / "scripts")
    libraries = data / "data/libexec/mltrace"
    libraries.mkdir(parents=True)
    (ours,) = (ROOT / build / "lib").glob("libmltrace.so.?")
    shutil.copy(ours, libraries)
    if prefix:
        users = files_under(tools) + files_under(libraries)
        bundle.copy_notices(prefix, bundle.copy_libraries(prefix, users, libraries), notices)
    for folder, search in (tools, TOOLS_SEARCH), (libraries, "$ORIGIN"):
        for file in files_under(folder):
            file.chmod(0o755)
            subprocess.run([os.environ.get("STRIP", "strip"), "--strip-unneeded", file], check=True)
            # An RPATH comes before LD_LIBRARY_PATH, which on a cluster holds other versions.
            subprocess.run(["patchelf", "--force-rpath", "--set-rpath", search, file], check=True)
    make("install-manual", f"DESTDIR={data / 'data'}", "PREFIX=")


def write_archive(stage: Path, wheel: Path) -> None:
    record = f"{STEM}.dist-info/RECORD"
    lines = []
    with zipfile.ZipFile(wheel, "w") as archive:

        def add(name: str, data: bytes, mode: int) -> None:
            member = zipfile.ZipInfo(name)
            member.external_attr = mode << 16
            archive.writestr(member, data, zipfile.ZIP_DEFLATED)

        for file in sorted(files_under(stage), key=lambda path: ".dist-info" in str(path)):
            name, data = str(file.relative_to(stage)), file.read_bytes()
            digest = base64.urlsafe_b64encode(hashlib.sha256(data).digest()).decode().rstrip("=")
            add(name, data, 0o100755 if os.access(file, os.X_OK) else 0o100644)
            lines.append(f"{name},sha256={digest},{len(data)}\n")
        add(record, "".join([*lines, f"{record},,\n"]).encode(), 0o100644)


def make_wheel(build: Path, folder: Path, prefix: Path | None) -> Path:
    """With a conda prefix, it carries that prefix's libraries."""
    tag = f"py3-none-{'manylinux_2_28' if prefix else 'linux'}_{platform.machine()}"
    wheel = folder / f"{STEM}-{tag}.whl"
    with tempfile.TemporaryDirectory() as name:
        stage = Path(name)
        about = stage / f"{STEM}.dist-info"
        notices = about / "licenses"
        notices.mkdir(parents=True)
        shutil.copy(LICENSE_TEXT, notices / "LICENSE")
        ignored = shutil.ignore_patterns("__pycache__")
        shutil.copytree(ROOT / "python/mltrace", stage / "mltrace", ignore=ignored)
        shutil.copy(ROOT / "examples/batch_report.ipynb", stage / "mltrace")
        stage_programs(build, stage / f"{STEM}.data", notices, prefix)
        listed = [path.relative_to(notices) for path in files_under(notices)]
        (about / "METADATA").write_text("\n".join(metadata(listed)), encoding="utf-8")
        (about / "WHEEL").write_text(
            f"Wheel-Version: 1.0\nGenerator: mltrace\nRoot-Is-Purelib: false\nTag: {tag}\n"
        )
        write_archive(stage, wheel)
    if wheel.stat().st_size > SIZE_LIMIT:
        raise SystemExit(f"{wheel} is over 20 MB; see packaging/wheel-specs.txt")
    return wheel


def build_wheel(
    wheel_directory: str, config_settings: object = None, metadata_directory: object = None
) -> str:
    return make_wheel(Path("build/pip"), Path(wheel_directory), None).name


def build_sdist(sdist_directory: str, config_settings: object = None) -> str:
    """The last commit."""
    source = subprocess.check_output(["git", "archive", f"--prefix={STEM}/", "HEAD"], cwd=ROOT)
    about = "\n".join(metadata([Path("LICENSE")])).encode()
    with (
        tarfile.open(fileobj=io.BytesIO(source)) as files,
        tarfile.open(Path(sdist_directory, f"{STEM}.tar.gz"), "w:gz") as archive,
    ):
        for member in files:
            archive.addfile(member, files.extractfile(member) if member.isfile() else None)
        member = tarfile.TarInfo(f"{STEM}/PKG-INFO")
        member.size = len(about)
        archive.addfile(member, io.BytesIO(about))
    return f"{STEM}.tar.gz"


if __name__ == "__main__":
    print(make_wheel(Path(sys.argv[1]), Path(sys.argv[2]), Path(os.environ["CONDA_PREFIX"])))
