"""Make XPlane traces.

    space(gpu(stream(kernel("gemm", 0, 5000))), host(line("python", event("train", 0, 9000))))

Times are picoseconds. Keyword arguments that are not named here become stats, typed by their
value: int, float, str, bytes, Uint or Ref.
"""

from dataclasses import dataclass

from support.protobuf import field

KERNEL_DETAILS = "regs:32 static_shared:0 dynamic_shared:0 grid:8,1,1 block:128,1,1 occ_pct:50"


class Uint(int):
    """A stat stored as uint64_value."""


class Ref(str):
    """A stat stored as a reference to an interned string."""


STAT_FIELDS = {float: 2, Uint: 3, int: 4, str: 5, bytes: 6}


@dataclass
class Event:
    name: str | bytes
    offset_ps: int
    duration_ps: int
    display_name: str
    shared_stats: dict
    stats: dict


@dataclass
class Line:
    name: str
    events: tuple
    line_id: int | None
    timestamp_ns: int


def event(name, offset_ps, duration_ps, /, display_name="", shared_stats=None, **stats):
    """`shared_stats` go into the metadata that all events of this name share."""
    return Event(name, offset_ps, duration_ps, display_name, shared_stats or {}, stats)


def kernel(name, offset_ps, duration_ps, /, **stats):
    return event(name, offset_ps, duration_ps, **{"kernel_details": KERNEL_DETAILS, **stats})


def step(number, offset_ps, duration_ps):
    return event("train", offset_ps, duration_ps, step_num=number, _r=1)


def line(name, *events, line_id=None, timestamp_ns=0):
    """Without a `line_id`, the id is the line's place in its plane, from 1."""
    return Line(name, events, line_id, timestamp_ns)


def stream(*events, number=7, timestamp_ns=0):
    return Line(f"Stream #{number}(Compute)", events, number, timestamp_ns)


def _unless_default(number, value):
    return field(number, value) if value else b""


class _PlaneWriter:
    """Interns the names of one plane while it encodes what uses them."""

    def __init__(self):
        self.event_ids = {}
        self.stat_ids = {}

    def stat_id(self, name):
        return self.stat_ids.setdefault(name, len(self.stat_ids) + 1)

    def stat(self, name, value):
        head = field(1, self.stat_id(name))
        if isinstance(value, Ref):
            return head + field(7, self.stat_id(value))
        return head + field(STAT_FIELDS[type(value)], value)

    def stats(self, number, stats):
        return b"".join(field(number, self.stat(*item)) for item in stats.items())

    def event(self, item):
        metadata = field(2, item.name) + _unless_default(4, item.display_name)
        metadata += self.stats(5, item.shared_stats)
        event_id = self.event_ids.setdefault(metadata, len(self.event_ids) + 1)
        times = field(2, item.offset_ps) + _unless_default(3, item.duration_ps)
        return field(1, event_id) + times + self.stats(4, item.stats)

    def line(self, item, place):
        head = _unless_default(1, place if item.line_id is None else item.line_id)
        head += field(2, item.name) + _unless_default(3, item.timestamp_ns)
        return head + b"".join(field(4, self.event(each)) for each in item.events)

    def metadata(self):
        entries = [(4, key, body) for body, key in self.event_ids.items()]
        entries += [(5, key, field(2, name)) for name, key in self.stat_ids.items()]
        return b"".join(
            field(number, field(1, key) + field(2, field(1, key) + body))
            for number, key, body in entries
        )


def plane(name, /, *lines, plane_id=0, **stats):
    writer = _PlaneWriter()
    body = b"".join(field(3, writer.line(each, place)) for place, each in enumerate(lines, 1))
    own_stats = writer.stats(6, stats)
    return _unless_default(1, plane_id) + field(2, name) + body + writer.metadata() + own_stats


def gpu(*lines, device=0, **stats):
    return plane(f"/device:GPU:{device}", *lines, plane_id=device, **stats)


def tpu(*lines, device=0, **stats):
    return plane(f"/device:TPU:{device}", *lines, plane_id=device, **stats)


def host(*lines, **stats):
    return plane("/host:CPU", *lines, **stats)


def space(*planes, errors=(), warnings=(), hostnames=()):
    """The bytes of a trace."""
    groups = enumerate((planes, errors, warnings, hostnames), 1)
    return b"".join(field(number, value) for number, group in groups for value in group)
