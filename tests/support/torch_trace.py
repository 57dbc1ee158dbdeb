"""Make TORCH_TRACE logs, spelt as PyTorch spells them. Times are microseconds after ORIGIN_US."""

import json

ORIGIN_US = 1_800_000_000_000_000
PID = 4321


def record(key, body, frame=None, payload=None, pid=PID, **more):
    envelope = {key: body, **more}
    if frame:
        envelope["frame_id"], envelope["frame_compile_id"] = map(int, frame.split("/"))
    if payload is not None:
        envelope["has_payload"] = "0" * 32
    head = f"V0115 08:00:00.000000 {pid} torch/_dynamo/utils.py:1] {json.dumps(envelope)}"
    return "\n\t".join([head, *([] if payload is None else payload.split("\n"))]) + "\n"


def edge(name, letter, time, frame="0/0", args=None, **more):
    event = {
        "name": name,
        "ts": ORIGIN_US + time,
        "args": {"compile_id": frame, **(args or {})},
        "ph": letter,
        "cat": "dynamo_timed",
        "tid": 0,
        "pid": 0,
    }
    return record("chromium_event", {}, payload=json.dumps(event, indent=0), **more)


def phase(name, start, end, *inside, **more):
    return edge(name, "B", start, **more) + "".join(inside) + edge(name, "E", end, **more)


def artifact(name, payload, frame="0/0", **more):
    return record("artifact", {"name": name, "encoding": "string"}, frame, payload, **more)
