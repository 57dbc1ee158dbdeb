"""The inputs, each made on first use and kept outside the checkout, with its true totals."""

import gzip
import hashlib
import json
import lzma
import os
import re
import shutil
import sys
from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path
from typing import IO, NamedTuple

from bench import grow, xspace

HERE = Path(__file__).parent
RECORDED = HERE.parent / "testdata/recorded"
USER_CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
CACHE = Path(os.environ.get("MLTRACE_CACHE") or USER_CACHE / "mltrace") / "bench"


class Totals(NamedTuple):
    """Of all kernels."""

    kernels: int
    total_ns: int

    def times(self, copies: int) -> "Totals":
        return Totals(self.kernels * copies, self.total_ns * copies)


Maker = Callable[[IO[bytes]], Totals]


@dataclass(frozen=True)
class Input:
    name: str
    make: Maker

    @property
    def path(self) -> Path:
        return CACHE / self.name

    def prepare(self) -> Totals:
        """Make the file unless it is there. Its totals are saved last, and mark it as whole."""
        record = CACHE / f"{self.name}.totals"
        if not (record.exists() and self.path.exists()):
            print(f"making {self.path}", file=sys.stderr)
            CACHE.mkdir(parents=True, exist_ok=True)
            record.unlink(missing_ok=True)
            with self.path.open("wb") as out:
                totals = self.make(out)
            record.write_text(json.dumps(totals))
        return Totals(*json.loads(record.read_text()))


def recording(name: str) -> bytes:
    packed = (RECORDED / name).read_bytes()
    return lzma.decompress(packed) if name.endswith(".xz") else gzip.decompress(packed)


def json_totals(trace: bytes) -> Totals:
    events = json.loads(trace, parse_float=Decimal)["traceEvents"]
    durations = [event["dur"] for event in events if event.get("cat") == "kernel"]
    return Totals(len(durations), int(sum(durations) * 1000))


def kineto() -> bytes:
    return recording("torch-h200-gpt12.trace.json.xz")


def detailed() -> bytes:
    """It has shapes, memory events and Python frames."""
    return recording("torch-h200-detailed.trace.json.gz")


def minified() -> bytes:
    return re.sub(rb'("(?:[^"\\]|\\.)*")|\s+', rb"\1", kineto())


def keep_events(name: str, keep: Callable[[int, bytes], bool]) -> bytes:
    """A recording with only some events, byte for byte. `keep` sees each one's offset and text."""
    trace = recording(name)
    found = list(re.finditer(rb"\n  \{\n.*?\n  \}", trace[trace.index(b'"traceEvents"') :], re.S))
    kept = b",".join(event[0] for event in found if keep(event.start(), event[0]))
    return trace[: trace.index(b'"traceEvents"')] + b'"traceEvents": [' + kept + b"\n  ]\n}"


def python_frames() -> bytes:
    """Nine events in ten are Python frames."""
    wanted = re.compile(rb'"cat": "(python_function|kernel)"')
    return keep_events("torch-h200-detailed.trace.json.gz", lambda _, e: bool(wanted.search(e)))


def hundred_kilobytes() -> bytes:
    return keep_events("torch-h200-graph.trace.json.gz", lambda offset, _: offset < 100_000)


def grown_json(original: Callable[[], bytes], copies: int) -> Maker:
    def make(out: IO[bytes]) -> Totals:
        trace = original()
        grow.grow_json(trace, copies, out)
        return json_totals(trace).times(copies)

    return make


def grown_xplane(copies: int) -> Maker:
    def make(out: IO[bytes]) -> Totals:
        trace = recording("jax-h200-gpt12.xplane.pb.xz")
        grow.grow_xplane(trace, copies, out)
        durations = list(xspace.gpu_kernel_durations(trace))
        return Totals(len(durations), sum(durations) // 1000).times(copies)

    return make


def gzipped(plain: Input) -> Maker:
    def make(out: IO[bytes]) -> Totals:
        totals = plain.prepare()
        with plain.path.open("rb") as source, gzip.GzipFile("", "wb", 6, out, mtime=0) as packed:
            shutil.copyfileobj(source, packed)
        return totals

    return make


def distinct_names(count: int) -> Maker:
    event = (
        b'{"ph": "X", "cat": "kernel", "name": "triton_poi_fused_add_mul_%s", "pid": 0, "tid": 7,'
        b' "ts": %d, "dur": %d, "args": {"device": 0, "stream": 7, "correlation": %d}}'
    )

    def make(out: IO[bytes]) -> Totals:
        durations_us = [1 + number % 97 for number in range(count)]
        out.write(b'{"schemaVersion": 1, "traceEvents": [\n')
        for number, duration in enumerate(durations_us, 1):
            suffix = hashlib.sha256(b"%d" % number).hexdigest()[:16].encode()
            out.write(event % (suffix, number * 100, duration, number))
            out.write(b",\n" if number < count else b"]}\n")
        return Totals(count, sum(durations_us) * 1000)

    return make


def grown_log(size: int) -> Maker:
    """Its totals are those of the phase `entire_frame_compile`."""

    def make(out: IO[bytes]) -> Totals:
        log = gzip.decompress((RECORDED.parent / "compile/train.log.gz").read_bytes())
        pieces = re.split(rb'(?<=\n\t"ts": )(\d+)', log)
        times = [int(piece) for piece in pieces[1::2]]
        period = max(times) - min(times) + 1000
        copies = -(-size // len(log))
        for copy in range(copies):
            pieces[1::2] = [b"%d" % (time + copy * period) for time in times]
            out.write(b"".join(pieces))
        found = re.findall(rb'"entire_frame_compile",\n\t"ts": ([\d.]+)', log)
        edges = [Decimal(time.decode()) for time in found]
        total_us = sum(edges[1::2]) - sum(edges[::2])
        return Totals(len(edges) // 2, int(total_us * 1000)).times(copies)

    return make


JSON = Input("torch-x12.json", grown_json(kineto, 12))
JSON_GZIP = Input("torch-x12.json.gz", gzipped(JSON))
JSON_TENFOLD = Input("torch-x120.json", grown_json(kineto, 120))
JSON_5GB = Input("torch-x184.json", grown_json(kineto, 184))
ONE_RECORDING = Input("torch-x1.json", grown_json(kineto, 1))
DETAILED = Input("detailed-x120.json", grown_json(detailed, 120))
MINIFIED = Input("minified-x12.json", grown_json(minified, 12))
FRAMES = Input("frames-x240.json", grown_json(python_frames, 240))
SMALL = Input("small.json", grown_json(hundred_kilobytes, 1))
NAMES = Input("million-names.json", distinct_names(1_000_000))
LOG = Input("torch-trace-1gb.log", grown_log(10**9))
XPLANE = Input("jax-x25.xplane.pb", grown_xplane(25))
XPLANE_TENFOLD = Input("jax-x250.xplane.pb", grown_xplane(250))
XPLANE_5GB = Input("jax-x1025.xplane.pb", grown_xplane(1025))
