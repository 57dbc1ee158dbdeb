"""Make a large trace by playing a real one several times, end to end.

Times, correlation ids and step numbers move on from copy to copy, and durations stay, so that
every count and total of the result is an exact multiple of the original's.
"""

import re
import tempfile
from collections.abc import Iterator
from itertools import islice
from typing import IO

from bench import xspace
from support.protobuf import BYTES, field, fields, varint

ID_STRIDE = 10_000_000
STEP_STRIDE = 10_000


def grow_json(trace: bytes, copies: int, out: IO[bytes]) -> None:
    """For Kineto's JSON, whose last array is that of the events."""
    first = trace.index(b"[", trace.index(b'"traceEvents"')) + 1
    last = trace.rindex(b"}", 0, trace.rindex(b"]")) + 1
    moving = rb'("(?:ts|id|correlation|External id)": ?|"ProfilerStep#)(\d+)'
    events = trace[first:last].replace(b"%", b"%%")
    found = [(key, int(digits)) for key, digits in re.findall(moving, events)]
    template = re.sub(moving, rb"\1%d", events)

    times = [number for key, number in found if key.startswith(b'"ts"')]
    strides = {b'"ts': 2 * (max(times) - min(times)) + 1000, b'"Pr': STEP_STRIDE}
    numbers = [(number, strides.get(key[:3], ID_STRIDE)) for key, number in found]

    out.write(trace[:first])
    for copy in range(copies):
        out.write(b"," if copy else b"")
        out.write(template % tuple(number + copy * stride for number, stride in numbers))
    out.write(trace[last:])


def length_prefix(number: int, size: int) -> bytes:
    return varint(number << 3 | BYTES) + varint(size)


class MovingEvent:
    """An XEvent, as the bytes that stay and the numbers that move: its offset, then some stats."""

    def __init__(self, message: bytes, strides: dict[int, int], span_ps: int) -> None:
        self.head = self.tail = b""
        self.numbers = [(xspace.integers(message).get(xspace.EVENT_OFFSET, 0), span_ps)]
        self.stat_heads: list[bytes] = []
        for number, value in fields(message):
            stat = xspace.integers(value) if isinstance(value, bytes) else {}
            stat_id = stat.pop(xspace.METADATA_ID, 0)
            if number == xspace.METADATA_ID:
                self.head = field(number, value)
            elif stat and stat_id in strides:
                member, first = stat.popitem()
                self.stat_heads.append(field(xspace.METADATA_ID, stat_id) + varint(member << 3))
                self.numbers.append((first, strides[stat_id]))
            elif number != xspace.EVENT_OFFSET:
                self.tail += field(number, value)

    def template(self, sizes: list[int]) -> bytes:
        """The field, with %b for each number. `sizes` are the lengths of their varints."""
        pieces = [self.head + varint(xspace.EVENT_OFFSET << 3), self.tail]
        for head, size in zip(self.stat_heads, sizes[1:], strict=True):
            pieces[-1] += length_prefix(xspace.EVENT_STATS, len(head) + size) + head
            pieces.append(b"")
        pieces[0] = (
            length_prefix(xspace.LINE_EVENTS, sum(map(len, pieces)) + sum(sizes)) + pieces[0]
        )
        return b"%b".join(piece.replace(b"%", b"%%") for piece in pieces)


def long_field(number: int, pieces: Iterator[bytes]) -> Iterator[bytes]:
    """A field of any size: its content waits on disk until its length is known."""
    with tempfile.TemporaryFile() as spool:
        spool.writelines(pieces)
        yield length_prefix(number, spool.tell())
        spool.seek(0)
        while block := spool.read(1 << 20):
            yield block


def around(message: bytes, repeated: int) -> tuple[bytes, bytes]:
    """The fields that come before a repeated one, and those after it."""
    parts = fields(message)
    return (
        b"".join(field(*part) for part in parts if part[0] < repeated),
        b"".join(field(*part) for part in parts if part[0] > repeated),
    )


def grown_line(line: bytes, strides: dict[int, int], copies: int, span_ps: int) -> Iterator[bytes]:
    before, after = around(line, xspace.LINE_EVENTS)
    events = [MovingEvent(each, strides, span_ps) for each in xspace.each(line, xspace.LINE_EVENTS)]
    numbers = [number for event in events for number in event.numbers]
    template = b""
    template_sizes: list[int] = []
    yield before
    for copy in range(copies):
        varints = tuple(varint(first + copy * stride) for first, stride in numbers)
        # The lengths seldom change, and the bytes around the numbers depend on nothing else.
        if (sizes := list(map(len, varints))) != template_sizes:
            template_sizes, rest = sizes, iter(sizes)
            template = b"".join(e.template(list(islice(rest, len(e.numbers)))) for e in events)
        yield template % varints
    yield after


def grown_plane(plane: bytes, copies: int, span_ps: int) -> Iterator[bytes]:
    by_name = {b"correlation_id": ID_STRIDE, b"step_num": STEP_STRIDE}
    strides = {key: by_name[name] for key, name in xspace.stat_names(plane) if name in by_name}
    before, after = around(plane, xspace.PLANE_LINES)
    yield before
    for line in xspace.each(plane, xspace.PLANE_LINES):
        yield from long_field(xspace.PLANE_LINES, grown_line(line, strides, copies, span_ps))
    yield after


def grow_xplane(trace: bytes, copies: int, out: IO[bytes]) -> None:
    planes = xspace.each(trace, xspace.SPACE_PLANES)
    times = (xspace.integers(event) for plane in planes for event in xspace.events(plane))
    span_ps = max(t.get(xspace.EVENT_OFFSET, 0) + t.get(xspace.EVENT_DURATION, 0) for t in times)
    for plane in planes:
        out.writelines(long_field(xspace.SPACE_PLANES, grown_plane(plane, copies, span_ps)))
    out.write(around(trace, xspace.SPACE_PLANES)[1])
