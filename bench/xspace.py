"""As much of the XPlane schema as making inputs needs."""

from collections.abc import Iterator

from support.protobuf import fields

SPACE_PLANES = 1
NAME = 2
PLANE_LINES, PLANE_STAT_METADATA = 3, 5
LINE_EVENTS = 4
METADATA_ID = 1
EVENT_OFFSET, EVENT_DURATION, EVENT_STATS = 2, 3, 4
MAP_KEY, MAP_VALUE = 1, 2


def each(message: bytes, wanted: int) -> list[bytes]:
    """The values of a repeated message or string field."""
    found = fields(message)
    return [value for number, value in found if number == wanted and isinstance(value, bytes)]


def integers(message: bytes) -> dict[int, int]:
    return {number: value for number, value in fields(message) if isinstance(value, int)}


def name_of(message: bytes) -> bytes:
    return b"".join(each(message, NAME))


def events(plane: bytes) -> Iterator[bytes]:
    for line in each(plane, PLANE_LINES):
        yield from each(line, LINE_EVENTS)


def stat_names(plane: bytes) -> Iterator[tuple[int, bytes]]:
    for entry in each(plane, PLANE_STAT_METADATA):
        yield integers(entry).get(MAP_KEY, 0), name_of(each(entry, MAP_VALUE)[0])


def gpu_kernel_durations(trace: bytes) -> Iterator[int]:
    """In picoseconds. For a trace with no derived lines."""
    for plane in each(trace, SPACE_PLANES):
        if not name_of(plane).startswith(b"/device:GPU:"):
            continue
        details = {key for key, name in stat_names(plane) if name == b"kernel_details"}
        for event in events(plane):
            if any(integers(stat).get(METADATA_ID) in details for stat in each(event, EVENT_STATS)):
                yield integers(event).get(EVENT_DURATION, 0)
