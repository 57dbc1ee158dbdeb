"""The shared libraries that the portable wheel carries, and their notices, from a conda prefix."""

import json
import re
import shutil
import subprocess
from collections.abc import Iterable
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
# The compiler's own, which every system with glibc has.
RUNTIME = {"libgcc_s.so.1"}
# Its code is compiled in, from a header.
COMPILED_IN = {"xxhash"}
PUBLIC_DOMAIN = {"blessing"}
PREAMBLE = """\
The wheel holds these libraries as conda-forge built them, less their symbol tables and with another
search path. Each is a shared object in libexec/mltrace/, which you may replace with your own build.
The recipe in each package names its source. xxHash is compiled into the tools.

"""


def needed_by(file: Path) -> list[str]:
    return subprocess.check_output(["patchelf", "--print-needed", file], text=True).split()


def loaded_on_demand() -> set[str]:
    sources = "".join(path.read_text() for path in (ROOT / "libtrace").rglob("lib*.c"))
    return set(re.findall(r'"(lib\w+\.so\.\d+)"', sources))


def copy_libraries(prefix: Path, users: Iterable[Path], folder: Path) -> list[Path]:
    """Returns the files in the prefix. What it lacks is the C library's."""
    waiting = loaded_on_demand().union(*map(needed_by, users))
    missing = [name for name in loaded_on_demand() if not (prefix / "lib" / name).exists()]
    if missing:
        raise SystemExit(f"wheel: the toolchain has no {', '.join(missing)}")
    copied = []
    while waiting:
        source = prefix / "lib" / waiting.pop()
        if source.exists() and source.name not in RUNTIME and not (folder / source.name).exists():
            shutil.copy(source, folder / source.name)
            copied.append(source)
            waiting.update(needed_by(source))
    return copied


def copy_notices(prefix: Path, libraries: Iterable[Path], folder: Path) -> None:
    wanted = {str(library.resolve().relative_to(prefix.resolve())) for library in libraries}
    lines = []
    for record in sorted(prefix.glob("conda-meta/*.json")):
        package = json.loads(record.read_text())
        if wanted.isdisjoint(package["files"]) and package["name"] not in COMPILED_IN:
            continue
        lines.append(
            f"{package['name']} {package['version']} {package['build']}: {package['license']}\n"
        )
        if package["license"] not in PUBLIC_DOMAIN:
            shutil.copytree(
                Path(package["extracted_package_dir"], "info/licenses"), folder / package["name"]
            )
    (folder / "BUNDLED").write_text(PREAMBLE + "".join(lines))
