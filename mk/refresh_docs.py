"""usage: refresh_docs.py [--check]    Bring what the docs copy from the product up to date.

That is the output after each "$ " command on a sample, and the headers in libmltrace(3).
With --check it names the files that would change, and fails if there are any.
"""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
BIN = Path(os.environ.get("MLTRACE_BIN", ROOT / "build/bin")).resolve()
SAMPLES = ROOT / "python/mltrace/samples"
HEADERS = ROOT / "libtrace/include"
GENERATED = '.\\" From here to RETURN VALUES, `make refresh-docs` copies the headers.\n'


def output_of(command: str, folder: Path) -> str:
    done = subprocess.run(
        ["bash", "-o", "pipefail", "-c", command],
        cwd=folder,
        env={"PATH": f"{BIN}:{os.environ['PATH']}", **sanitizer_options()},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        check=False,
    )
    if done.returncode:
        raise SystemExit(f"{command}\n{done.stderr}")
    return done.stdout


def sanitizer_options() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if name.endswith("SAN_OPTIONS")}


def as_roff(text: str) -> str:
    text = text.replace("\\", "\\e").replace("…", "\\[u2026]")
    return re.sub(r"^[.']", r"\\&\g<0>", text, flags=re.M)


def session(text: str, folder: Path, is_roff: bool) -> str:
    """Commands, each after "$ ", with what they print."""
    commands = re.findall(r"^\$ ((?:.*\\e?\n)*.*\n)", text, re.M)
    outputs = (output_of(each.replace("\\e\n", "\\\n"), folder) for each in commands)
    shown = map(as_roff, outputs) if is_roff else outputs
    return "".join(f"$ {command}{output}" for command, output in zip(commands, shown, strict=True))


def declarations() -> str:
    sections = []
    for name in re.findall(r"#include <(.*)>", (HEADERS / "mltrace.h").read_text()):
        text = (HEADERS / name).read_text()
        body = text.split('extern "C" {\n#endif\n')[1].split("#ifdef __cplusplus")[0].strip()
        sections.append(f".Ss {name}\n.Bd -literal\n{as_roff(body.expandtabs(2))}\n.Ed\n")
    return "".join(sections)


def refreshed(path: Path, folder: Path) -> str:
    text = path.read_text()
    if path.suffix == ".md":
        blocks = r"(?<=```console\n)(?s:.*?)(?=```)"
        return re.sub(blocks, lambda block: session(block[0], folder, False), text)
    if GENERATED in text:
        before, rest = text.split(GENERATED)
        return before + GENERATED + declarations() + rest[rest.index(".Sh RETURN VALUES") :]
    blocks = r"(?<=^\.Bd -literal\n)\$ (.*\\e\n)?.*(testdata|samples)/(?s:.*?)(?=^\.Ed)"
    return re.sub(blocks, lambda block: session(block[0], folder, True), text, flags=re.M)


def main() -> None:
    stale = []
    for path in ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("man/*"):
        with tempfile.TemporaryDirectory() as name:
            Path(name, "testdata").symlink_to(ROOT / "testdata")
            Path(name, "samples").symlink_to(SAMPLES)
            text = refreshed(path, Path(name))
        if text != path.read_text():
            stale.append(str(path.relative_to(ROOT)))
            if "--check" not in sys.argv:
                path.write_text(text)
    if stale and "--check" in sys.argv:
        raise SystemExit(f"run `make refresh-docs` for {', '.join(stale)}")


if __name__ == "__main__":
    main()
