"""Perfetto's packets, by the field numbers of its schema."""

from support.protobuf import field, fields

BEGIN, END, INSTANT = 1, 2, 3
CLEARS, NEEDS_STATE = field(13, 1), field(13, 2)


def packet(*more, time=None, sequence=1):
    return field(
        1, (b"" if time is None else field(8, time)) + field(10, sequence) + b"".join(more)
    )


def descriptor(uuid, *more):
    return packet(field(60, field(1, uuid) + b"".join(more)))


def process(uuid, pid, name="python"):
    return descriptor(uuid, field(3, field(1, pid) + field(6, name)))


def thread(uuid, pid, tid):
    return descriptor(uuid, field(4, field(1, pid) + field(2, tid)))


def track(uuid, name, parent=None):
    return descriptor(uuid, field(2, name), field(5, parent) if parent else b"")


def annotations(args):
    numbers = {int: 4, float: 5, str: 6}
    return b"".join(
        field(4, field(10, key) + field(numbers[type(v)], v)) for key, v in args.items()
    )


def event(kind, uuid, *more):
    """The field of a packet. With no uuid, it is on its sequence's default track."""
    return field(11, field(9, kind) + (field(11, uuid) if uuid else b"") + b"".join(more))


def begin(uuid, name, time, category="kernel", **args):
    more = field(23, name), field(22, category), annotations(args)
    return packet(event(BEGIN, uuid, *more), time=time)


def end(uuid, time, **args):
    return packet(event(END, uuid, annotations(args)), time=time)


def span(uuid, name, start, stop, category="kernel", **args):
    return begin(uuid, name, start, category, **args) + end(uuid, stop)


def interned(table, texts):
    return field(12, b"".join(field(table, field(1, i) + field(2, t)) for i, t in texts.items()))


def clock(number, time, *more):
    return field(1, field(1, number) + field(2, time) + b"".join(more))


def stage(stage_iid, time, length, *more, **extra):
    """Device work as PyTorch writes it."""
    extras = (field(6, field(1, key) + field(2, str(value))) for key, value in extra.items())
    message = field(2, length) + field(11, 1) + field(13, 100) + field(14, stage_iid)
    return packet(NEEDS_STATE, field(53, message + b"".join((*more, *extras))), time=time)


def pytorch():
    """An op that launches a kernel and a copy. All beginnings come first, then all ends."""
    names = {1: "Kernel", 2: "Memcpy", 100: "[07] stream 7"}
    kernels = field(12, field(1000, field(1, 1) + field(2, "_Z4gemm") + field(3, "gemm()")))
    sizes = [field(n, field(1, x) + field(2, 1) + field(3, 1)) for n, x in ((1, 8), (2, 128))]
    header = field(5, field(2, field(1, "distributedInfo") + field(5, '{"rank": 3}')))
    return b"".join(
        [
            packet(header),
            packet(CLEARS, interned(24, names), kernels),
            process(1, 50),
            thread(2, 50, 50),
            begin(2, "aten::mm", 1000, "cpu_op"),
            begin(2, "cudaLaunchKernel", 1100, "cuda_runtime", correlation=5),
            begin(2, "cudaMemcpyAsync", 1500, "cuda_runtime", correlation=6),
            *(end(2, time) for time in (2000, 1200, 1600)),
            stage(1, 1300, 700, field(19, 1), field(21, b"".join(sizes)), correlation=5),
            stage(2, 2100, 90, correlation=6, bytes=64),
        ]
    )


def without_own_fields(message, path=(1, 60)):
    """What mltrace-convert writes, less the fields that it adds to packets and descriptors."""
    kept = ((number, value) for number, value in fields(message) if number < 9950)
    return b"".join(
        field(number, without_own_fields(value, path[1:]) if (number,) == path[:1] else value)
        for number, value in kept
    )
