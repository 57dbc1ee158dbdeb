"""From whatever names or holds traces to paths that a tool can open."""

import glob
import os
import re
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, Protocol, TypeAlias, runtime_checkable

from mltrace.errors import ToolError, UsageError

_CHUNK = 1 << 20
_URL = re.compile(r"[A-Za-z][\w+.-]+(://|::)")


@runtime_checkable
class Readable(Protocol):
    def read(self, size: int, /) -> bytes | str: ...


Location = str | os.PathLike[str]
Trace: TypeAlias = "Location | Readable | Iterable[Trace]"


def sample(name: Literal["torch", "torch-graph", "jax", "ddp"] = "torch") -> Path:
    """A small recording to try things on: a GPT that trains on an H200.

    "torch" has shapes, stacks and memory; "torch-graph" runs as a CUDA graph; "ddp" has two ranks.
    """
    samples = {
        path.name.split(".")[0]: path for path in Path(__file__).with_name("samples").iterdir()
    }
    if name not in samples:
        raise UsageError(f"there is no sample {name!r}; choose from {', '.join(sorted(samples))}")
    return samples[name]


def _naturally(path: str) -> list[str | int]:
    """As the tools order a folder, so that rank10 comes after rank2."""
    return [int(part) if place % 2 else part for place, part in enumerate(re.split(r"(\d+)", path))]


def each(trace: Trace) -> Iterator[str | Readable]:
    """Lists are flattened, and "~" and patterns are expanded, but not in URLs."""
    if isinstance(trace, str | bytes | os.PathLike):
        path = os.fsdecode(trace)
        if os.path.lexists(path) or _URL.match(path):
            yield path
        else:
            path = os.path.expanduser(path)
            found = [] if os.path.lexists(path) else glob.glob(path, recursive=True)
            # With no match, the tool says that there is no such file.
            yield from sorted(found, key=_naturally) or [path]
    elif isinstance(trace, Readable):
        yield trace
    else:
        for part in trace:
            yield from each(part)


@dataclass
class Inputs:
    """Paths on this machine, and what the user calls those that are only copies."""

    paths: list[str] = field(default_factory=list)
    names: dict[str, str] = field(default_factory=dict)

    def rename(self, text: str) -> str:
        """A tool's words, with the user's names for the copies."""
        for path, name in self.names.items():
            text = text.replace(path, name)
        return text

    def copy(self, file: Readable, folder: Path) -> None:
        name = getattr(file, "name", None) or getattr(file, "path", None)
        name = name if isinstance(name, str) else "file object"
        path = folder / (os.path.basename(name) or "trace")
        with path.open("wb") as copy:
            while chunk := file.read(_CHUNK):
                copy.write(chunk.encode() if isinstance(chunk, str) else chunk)
        self.paths.append(str(path))
        self.names[str(path)] = name

    def fetch(self, url: str, folder: Path) -> None:
        """Files keep their folders and names, since those tell which belong to one run."""
        try:
            import fsspec

            system, pattern = fsspec.core.url_to_fs(url)
        except ImportError as error:
            advice = "fsspec, which the extra [remote] installs, and its package for this scheme"
            raise ToolError(f"{url}: a URL needs {advice}: {error}") from error

        def place(remote: str) -> Path:
            return folder.joinpath(*(part for part in remote.split("/") if part not in ("", "..")))

        matches = sorted(system.glob(pattern), key=_naturally)
        if not matches:
            raise ToolError(f"{url}: No such file or directory")
        for match in matches:
            for file in system.find(match):
                place(file).parent.mkdir(parents=True, exist_ok=True)
                system.get_file(file, str(place(file)))
            self.paths.append(str(place(match)))
            self.names[str(place(match))] = system.unstrip_protocol(match)


@contextmanager
def local(traces: Trace) -> Iterator[Inputs]:
    """File objects and URLs are copied into $TMPDIR for as long as this lasts."""
    inputs = Inputs()
    with tempfile.TemporaryDirectory(prefix="mltrace-") as scratch:
        for number, trace in enumerate(each(traces)):
            if isinstance(trace, str) and (os.path.lexists(trace) or not _URL.match(trace)):
                inputs.paths.append(trace)
                continue
            folder = Path(scratch, str(number))
            folder.mkdir()
            if isinstance(trace, str):
                inputs.fetch(trace, folder)
            else:
                inputs.copy(trace, folder)
        yield inputs
