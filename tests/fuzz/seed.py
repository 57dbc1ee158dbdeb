"""usage: seed.py BIN FOLDER    Make each fuzz target's first inputs from testdata/."""

import json
import subprocess
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from support import ROOT, unpacked, xplane
from support.protobuf import field

SMALL = 16_384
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
        yield json.dumps({"traceEvents": list(sorts.values())}).encode()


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
    yield from (path.read_bytes() for path in files if path.stat().st_size <= SMALL)
    yield from (unpacked(path)[:SMALL] for path in sorted(TESTDATA.rglob("*.log*")))
    yield from (unpacked(path)[:SMALL] for path in sorted(TESTDATA.glob("paddle/*.json.gz")))
    yield from made_up_xplanes()
    for sample in samples_of_recordings():
        yield sample
        yield tool("mltrace-convert", "--to=xplane", stdin=sample)


def states():
    yield from (path.read_bytes() for path in sorted(TESTDATA.rglob("*.state")))
    keys = "--by=name,rank,device,stream,grid,block,step,op,module,class"
    for sample in samples_of_recordings():
        yield tool("kstats", "--save-state=-", keys, "--short", "--columns=+bytes", stdin=sample)
        for name in "kstats", "opstats", "stepstats":
            yield tool(name, "--save-state=-", stdin=sample)


def replies():
    space = next(made_up_xplanes())
    for message in field(8, space), field(6, field(1, "xplane.pb") + field(2, space)), field(7, 1):
        yield b"\0" + len(message).to_bytes(4, "big") + message


def main():
    for name, seeds in ("traces", traces()), ("state", states()), ("grpc", replies()):
        folder = Path(sys.argv[2], name)
        folder.mkdir(parents=True, exist_ok=True)
        for number, seed in enumerate(seeds):
            (folder / str(number)).write_bytes(seed)


if __name__ == "__main__":
    main()
