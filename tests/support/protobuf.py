"""Write and read the protobuf wire format, with no schema."""

import struct

VARINT, FIXED64, BYTES, FIXED32 = 0, 1, 2, 5


def varint(number: int) -> bytes:
    """Negative numbers take ten bytes, as an int64 does."""
    rest, low = divmod(number % 2**64, 0x80)
    groups = []
    while rest:
        groups.append(low + 0x80)
        low, rest = rest & 0x7F, rest >> 7
    groups.append(low)
    return bytes(groups)


def field(number: int, value: float | str | bytes) -> bytes:
    """An int becomes a varint, a float a double, and text or bytes go behind their length."""
    if isinstance(value, int):
        return varint(number << 3 | VARINT) + varint(value)
    if isinstance(value, float):
        return varint(number << 3 | FIXED64) + struct.pack("<d", value)
    payload = value.encode() if isinstance(value, str) else value
    return varint(number << 3 | BYTES) + varint(len(payload)) + payload


def fields(message: bytes) -> list[tuple[int, int | float | bytes]]:
    """The (number, value) pairs of a message, in the types that field() takes."""
    position = 0

    def take(size: int) -> bytes:
        nonlocal position
        position += size
        if position > len(message):
            raise ValueError("the message is cut short")
        return message[position - size : position]

    def take_varint() -> int:
        number = shift = 0
        while (byte := take(1)[0]) & 0x80:
            number |= (byte & 0x7F) << shift
            shift += 7
        return number | byte << shift

    readers = {
        VARINT: take_varint,
        FIXED64: lambda: struct.unpack("<d", take(8))[0],
        BYTES: lambda: take(take_varint()),
        FIXED32: lambda: struct.unpack("<f", take(4))[0],
    }
    found = []
    while position < len(message):
        number, wire_type = divmod(take_varint(), 8)
        found.append((number, readers[wire_type]()))
    return found
