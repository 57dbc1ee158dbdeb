"""The tools of the last release, built once outside the checkout."""

import functools
import os
import subprocess
import sys
from pathlib import Path

from bench.inputs import CACHE, HERE

COMMIT = os.environ.get("MLTRACE_BASELINE", "5696ba948e3add976a2efe272eba0a74859d1d30")


@functools.cache
def tools() -> Path:
    folder = CACHE / f"release-{COMMIT[:12]}"
    if not (folder / "built").exists():
        print(f"building {folder}", file=sys.stderr)
        folder.mkdir(parents=True, exist_ok=True)
        source = subprocess.check_output(["git", "-C", HERE.parent, "archive", COMMIT])
        subprocess.run(["tar", "-xC", folder], input=source, check=True)
        env = {key: value for key, value in os.environ.items() if not key.startswith("MAKE")}
        subprocess.run(["make", "-sj4", "-C", folder, "tools"], env=env, check=True)
        (folder / "built").touch()
    return folder / "build/bin"
