"""Make XLA programs, and XPlanes that ran them."""

import itertools

from support import xplane as x
from support.protobuf import field, varint

TYPES = {"f32": 11, "bf16": 16, "s8": 2}
US = 10**6
H200 = {"gpu_device_name": "NVIDIA H200", "compute_cap_major": 9, "core_count": 132}
_ids = itertools.count(1)


def packed(number, values):
    return field(number, b"".join(map(varint, values)))


def shape(dtype, *dims):
    return field(2, TYPES[dtype]) + packed(3, dims)


def together(*shapes):
    return field(2, 13) + b"".join(field(4, each) for each in shapes)


class Instruction:
    """`more` is further fields, already encoded."""

    def __init__(self, name, opcode, result, *operands, path="", more=b""):
        self.id = next(_ids)
        self.operands = operands
        self.message = (
            field(1, name) + field(2, opcode) + field(3, result) + field(7, field(2, path))
        )
        self.message += field(35, self.id) + packed(36, (each.id for each in operands)) + more

    def with_operands(self):
        return [*(each for operand in self.operands for each in operand.with_operands()), self]


def parameter(dtype, *dims):
    return Instruction("p", "parameter", shape(dtype, *dims))


def computation(number, *roots):
    listed = dict.fromkeys(each for root in roots for each in root.with_operands())
    body = b"".join(field(2, each.message) for each in listed)
    return field(3, body + field(5, number) + field(6, roots[-1].id))


def assignment(block_bytes, *life):
    """`life` lists (instruction, bytes) to take a buffer, and a buffer's place to free it."""
    taken = [each for each in life if not isinstance(each, int)]
    numbers = itertools.count(1)
    events = [
        field(1, 1) + field(2, each + 1)
        if isinstance(each, int)
        else field(2, next(numbers)) + field(4, each[0])
        for each in life
    ]
    buffers = b"".join(field(1, field(1, i) + field(2, n)) for i, (_, n) in enumerate(taken, 1))
    members = b"".join(field(9, field(1, i + 1)) for i in range(len(taken)))
    heap = b"".join(field(1, event) for event in events) + field(3, 99)
    return field(3, buffers + field(3, field(2, block_bytes) + members) + field(4, heap))


def programs(*computations, assigned=b""):
    proto = field(1, b"".join(computations)) + assigned
    holder = x.event("jit_f(7)", 0, 0, shared_stats={"Hlo Proto": proto})
    return x.plane("/host:metadata", x.line("", holder))


def work(name, hlo_op, start_us, duration_us):
    about = {"hlo_op": hlo_op, "hlo_module": "jit_f", "program_id": 7}
    return x.kernel(name, start_us * US, duration_us * US, **about)


def change(start_us, address, size, level, requested=None, **stats):
    return x.event(
        "MemoryAllocation" if size > 0 else "MemoryDeallocation",
        start_us * US,
        1000,
        allocator_name="GPU_0_bfc",
        bytes_allocated=level,
        bytes_available=10**6 - level,
        allocation_bytes=abs(size),
        requested_bytes=requested or abs(size),
        addr=address,
        **stats,
    )


def recording():
    """A fused product, a library's product and convolution, a custom call and a collective."""
    a, b = parameter("bf16", 64, 32), parameter("bf16", 32, 16)
    dot = Instruction("dot", "dot", shape("bf16", 64, 16), a, b, more=field(30, packed(1, [1])))
    a, b = parameter("bf16", 64, 32), parameter("bf16", 32, 16)
    fusion = Instruction(
        "fusion.1",
        "fusion",
        shape("bf16", 64, 16),
        a,
        b,
        path="jit(f)/mlp/dot",
        more=packed(38, [1]),
    )
    config = (
        '{"gemm_backend_config":{"dot_dimension_numbers":{"lhs_contracting_dimensions":["0"]}}}'
    )
    gemm = Instruction(
        "custom-call.2",
        "custom-call",
        together(shape("f32", 20, 30), shape("s8", 9999)),
        parameter("f32", 10, 20),
        parameter("f32", 10, 30),
        path="jit(f)/head/dot",
        more=field(28, "__cublas$gemm") + field(43, config),
    )
    conv = Instruction(
        "conv.3",
        "custom-call",
        together(shape("bf16", 2, 8, 8, 6), shape("s8", 50)),
        parameter("bf16", 2, 8, 8, 4),
        parameter("bf16", 6, 3, 3, 4),
        more=field(28, "__cudnn$convForward") + field(16, b""),
    )
    own = Instruction("mine.4", "custom-call", shape("f32", 4), gemm, more=field(28, "mine"))
    gather = Instruction(
        "all-gather.5",
        "all-gather",
        shape("f32", 2000),
        parameter("f32", 1000),
        more=field(49, packed(1, [0, 1])),
    )

    def device(number, late):
        return x.gpu(
            x.stream(
                work("fusion_1", "command_buffer_1", 10, 4),
                work("fusion_1", "fusion.1", 20, 6),
                work("split", "custom-call.2", 30, 1),
                work("gemm", "custom-call.2", 31, 7),
                work("split", "custom-call.2", 38, 1),
                work("implicit_conv", "conv.3", 40, 5),
                work("my_kernel", "mine.4", 50, 3),
                work("ncclDevKernel_AllGather", "all-gather.5", 60 + late, 10 - late),
            ),
            device=number,
            **H200,
        )

    memory = [change(1, 16, 256, 756), change(2, 32, 4096, 4852, 3000), change(9, 32, -4096, 756)]
    assigned = assignment(3000, ("conv.3", 500), 0, ("fusion.1", 2000), ("custom-call.2", 900), 1)
    return x.space(
        device(0, 0),
        device(1, 8),
        x.host(x.line("main", x.event("PjitFunction(f)", US // 2, 80 * US), *memory)),
        programs(computation(1, dot), computation(2, fusion, conv, own, gather), assigned=assigned),
    )
