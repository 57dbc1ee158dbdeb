"""usage: seed.py BIN FOLDER    Make each fuzz target's first inputs from testdata/."""

import json
import shutil
import subprocess
import sys
import zlib
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from support import ROOT, nsight, perfetto, rocprof, unpacked, xplane
from support.protobuf import field

SMALL = 4096
TESTDATA = ROOT / "testdata"


def tool(name, *args, stdin=b""):
    command = [Path(sys.argv[1], name), *args]
    return subprocess.run(command, input=stdin, capture_output=True, check=False).stdout


def samples_of_recordings():
    """A few events of each sort from each recording, as a small trace."""
    for path in sorted(TESTDATA.glob("recorded/*.trace.json.gz")):
        document = json.loads(unpacked(path))
        events = document["traceEvents"] if isinstance(document, dict) else document
        sorts = {}
        for event in events:
            name = event.get("name") if event.get("ph") == "M" else None
            sort = event.get("ph"), event.get("cat"), name, name and event["pid"] in (1, 701)
            sorts.setdefault((*sort, len(event.get("args", ())) > 5), event)
        events = list(sorts.values())
        names = [event for event in events if event.get("ph") == "M"]
        others = [event for event in events if event.get("ph") != "M"]
        for first in range(0, len(others), 4):
            sample = {"traceEvents": names + others[first : first + 4]}
            yield json.dumps(sample, separators=(",", ":")).encode()


def made_up_xplanes():
    op = {"hlo_op": "add", "device_offset_ps": 5, "device_duration_ps": 90}
    yield xplane.space(
        xplane.tpu(
            xplane.line("XLA Modules", xplane.event("jit_f(1)", 0, 9000, _c=1, _ct=12)),
            xplane.line("XLA Ops", xplane.event("a", 0, 5000, **op), xplane.event("b", 9, 99)),
        ),
        xplane.gpu(xplane.stream(xplane.kernel("k", 70, 2000, correlation_id=3))),
        xplane.host(
            xplane.line(
                "python",
                xplane.step(1, 0, 9000),
                xplane.event("enqueue", 10, 20, _p=1, _pt=12, correlation_id=3),
                xplane.event("cpu_op", 50, 20, hlo_op=xplane.Ref("dot")),
            )
        ),
    )


def traces():
    files = (path for path in sorted(TESTDATA.rglob("*")) if path.is_file())
    yield from (path.read_bytes()[:SMALL] for path in files if path.stat().st_size <= 4 * SMALL)
    yield from (unpacked(path)[:SMALL] for path in sorted(TESTDATA.rglob("*.log*")))
    yield from (unpacked(path)[:SMALL] for path in sorted(TESTDATA.glob("paddle/*.json.gz")))
    yield from made_up_xplanes()
    for sample in samples_of_recordings():
        yield sample
        yield tool("mltrace-convert", "--to=xplane", stdin=sample)
        yield tool("mltrace-convert", "--to=perfetto", stdin=sample)
    yield from (perfetto.pytorch(), rocprof.pftrace(), rocprof.results_v1().encode())
    yield field(1, field(50, zlib.compress(perfetto.pytorch())))
    yield from (text.encode() for text in rocprof.csv_set().values())
    yield "".join(rocprof.csv_set().values()).encode()
    yield json.dumps(rocprof.document(), separators=(",", ":")).encode()


def states():
    yield from (path.read_bytes() for path in sorted(TESTDATA.rglob("*.state")))
    keys = "--by=name,rank,device,stream,grid,block,step,op,module,class"
    for sample in samples_of_recordings():
        yield tool("kstats", "--save-state=-", keys, "--short", "--columns=+bytes", stdin=sample)
        for name in "kstats", "opstats", "stepstats", "modestats", "roofstats", "commstats":
            yield tool(name, "--save-state=-", stdin=sample)


def replies():
    space = next(made_up_xplanes())
    for message in field(8, space), field(6, field(1, "xplane.pb") + field(2, space)), field(7, 1):
        yield b"\0" + len(message).to_bytes(4, "big") + message


def changes(folder):
    """Makes the databases that the target for SQLite changes, and gives changes to each."""
    folder.mkdir(parents=True)
    export = nsight.training(1).work("GRAPH_TRACE", 9000, 50, 1).work("MEMSET", 9100, 5, 8, 2)
    export.range("Thunk:#hlo_op=dot#", 1_001_500, 2000).save(folder / "nsight")
    rocprof.rocpd(folder / "rocpd")
    rocprof.rpd(folder / "rpd")
    for database in range(3):
        yield bytes([database]) + field(40, -1) + field(100, "text") + field(200, 2**62)


def targets_and_seeds(root):
    for seed in traces():
        about = json.loads(tool("mltrace-info", "--format=json", stdin=seed) or "[]")
        yield about[0]["format"].replace("-", "_") if about else "chrome", seed
    others = {"state": states(), "grpc": replies(), "sqlite": changes(root / "databases")}
    yield from ((target, seed) for target, seeds in others.items() for seed in seeds)


def main():
    root = Path(sys.argv[2])
    shutil.rmtree(root, ignore_errors=True)
    for number, (target, seed) in enumerate(targets_and_seeds(root)):
        (root / target).mkdir(parents=True, exist_ok=True)
        (root / target / str(number)).write_bytes(seed)


if __name__ == "__main__":
    main()
