"""Make Paddle traces, in both of its formats, from one tree of nodes. Times are nanoseconds."""

import json
import struct
from dataclasses import dataclass

from support.protobuf import FIXED32, field, varint

TYPES = {
    "Operator": 0,
    "ProfileStep": 2,
    "CudaRuntime": 3,
    "Kernel": 4,
    "Memcpy": 5,
    "UserDefined": 7,
    "Forward": 9,
    "Backward": 10,
    "Optimization": 11,
    "DygraphKernelLaunch": 15,
    "StaticKernelLaunch": 16,
}
ORIGIN_NS = 1_700_000_000_000_000_000
PID = TID = 77
DEVICE, STREAM = 1, 13
HEADER = field(1, "1.0.2") + field(2, 0)


@dataclass
class Node:
    category: str
    name: str
    start: int
    end: int
    children: tuple = ()


def node(category, name, start, end, *children):
    return Node(category, name, start, end, children)


def dygraph(name, start, end, *children):
    return node("DygraphKernelLaunch", f"{name} kernel launch", start, end, *children)


def static(name, start, end, *children):
    return node("StaticKernelLaunch", f"{name} kernel launch", start, end, *children)


def call(start, name, duration, category="Kernel"):
    """A runtime call and the device work that it starts. Its start is also its correlation."""
    work = node(category, name, start + 5000, start + 5000 + duration)
    return node("CudaRuntime", "cudaLaunchKernel", start, start + 100, work)


def _host_nodes(roots):
    """Breadth first, as Paddle writes them, each with its runtime calls."""
    queue = list(roots)
    for each in queue:
        queue += [child for child in each.children if child.category != "CudaRuntime"]
        yield each, [child for child in each.children if child.category == "CudaRuntime"]


def _message(*values):
    return b"".join(field(number, value) for number, value in enumerate(values, 1))


def _call_message(item):
    event = _message(item.name, ORIGIN_NS + item.start, ORIGIN_NS + item.end, PID, TID, item.start)
    (work,) = item.children
    times = ORIGIN_NS + work.start, ORIGIN_NS + work.end
    device = _message(work.name, TYPES[work.category], *times, DEVICE, 1, STREAM, item.start)
    occupancy = varint(17 << 3 | FIXED32) + struct.pack("<f", 0.25)
    if work.category == "Kernel":
        device += field(9, _message(128, 1, 1, 8, 4, 1, 512, 256, 32) + occupancy)
    else:
        device += field(10, _message(4096))
    return field(1, event) + field(2, field(1, device))


def dump_node(item, calls=()):
    times = ORIGIN_NS + item.start, ORIGIN_NS + item.end
    event = _message(item.name, TYPES[item.category], *times, PID, TID)
    return field(2, _message(1, 0, event) + b"".join(field(4, _call_message(c)) for c in calls))


def dump_of(nodes):
    """A protobuf dump with one thread, from the bytes of its nodes."""
    root = field(2, _message(0, -1, _message("root node", 7, 0, -1, 0, 0)))
    return HEADER + field(3, field(1, TID) + root + nodes) + field(4, _message(str(TID), "Main"))


def dump(*roots):
    return dump_of(b"".join(dump_node(*each) for each in _host_nodes(roots)))


def _microseconds(nanoseconds):
    """Through a 32-bit float, as Paddle prints them."""
    return f"{struct.unpack('f', struct.pack('f', nanoseconds / 1000))[0]:.3f}"


def _span(item, pid=PID, tid=f"{TID}(C++)", args=None):
    duration = _microseconds(item.end - item.start)
    ends = {"start_time": item.start, "end_time": item.end}
    return {
        "name": f"{item.name}[{duration} us]",
        "pid": pid,
        "tid": f"{TID}(Python)" if item.category == "ProfileStep" else tid,
        "ts": (ORIGIN_NS + item.start) // 1000,
        "dur": float(duration),
        "ph": "X",
        "cat": item.category,
        "args": {key: f"{_microseconds(time)} us" for key, time in ends.items()} | (args or {}),
    }


def chrome(*roots):
    events = []
    for item, calls in _host_nodes(roots):
        events.append(_span(item))
        for each in calls:
            link = {"correlation id": each.start}
            events += [_span(each, args=link), _span(each.children[0], DEVICE, STREAM, link)]
    document = {"schemaVersion": "1.0.2", "span_indx": "0", "traceEvents": [*events, {}]}
    return json.dumps(document).encode()
