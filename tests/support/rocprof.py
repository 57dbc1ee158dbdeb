"""One small run on an AMD GPU, in each of the formats that AMD's profilers write."""

import json

from support import perfetto
from support.nsight import CANARY, insert, writing

T = 5_000_000_000
PID = 77
GEMM = "gemm<float, 4>(float*, int)"
# (name, start, end, correlation); the two kernels overlap.
KERNELS = [(GEMM, T + 5000, T + 9001, 2), ("relu", T + 8000, T + 9500, 3)]
COPY = "MEMORY_COPY_HOST_TO_DEVICE", T + 3000, T + 3400, 1
CALLS = [
    ("hipMemcpy", T + 100, T + 900, 1),
    ("hipLaunchKernel", T + 1100, T + 1900, 2),
    ("hipLaunchKernel", T + 2500, T + 2900, 3),
]
MARKER = 'layer "one", forward', T + 1000, T + 2000, 9
TOTALS = {GEMM: (1, 4001), "relu": (1, 1500)}
GPU = 2  # the first, after two CPUs
PRODUCT = "AMD Instinct MI300X"


def table(header, rows):
    """As rocprofv3 writes it: text in quotes, and quotes in text left alone."""
    lines = [header.split(), *rows]
    cells = ([f'"{cell}"' if isinstance(cell, str) else str(cell) for cell in row] for row in lines)
    return "".join(",".join(row) + "\n" for row in cells)


def csv_set(prefix="77_", shift=0):
    """{name: text}"""
    times = "Correlation_Id Start_Timestamp End_Timestamp"
    sizes = " ".join(f"{what}_Size_{axis}" for what in ("Workgroup", "Grid") for axis in "XYZ")
    api = f"Domain Function Process_Id Thread_Id {times}"

    def timed(record):
        return record[3], record[1] + shift, record[2] + shift

    files = {
        "agent_info": table(
            "Node_Id Logical_Node_Id Agent_Type Cu_Count Product_Name",
            [(0, 0, "CPU", 8, "A, B"), (1, 1, "CPU", 8, "A, B"), (GPU, GPU, "GPU", 304, PRODUCT)],
        ),
        "hip_api_trace": table(
            api, [("HIP_RUNTIME_API", call[0], PID, PID, *timed(call)) for call in CALLS]
        ),
        "kernel_stats": table("Name Calls TotalDurationNs AverageNs", [(GEMM, 1, 4001, 4001)]),
        "kernel_trace": table(
            f"Kind Agent_Id Queue_Id Kernel_Name {times} {sizes}",
            [
                ("KERNEL_DISPATCH", f"Agent {GPU}", 1, each[0], *timed(each), 64, 1, 1, 650, 2, 1)
                for each in KERNELS
            ],
        ),
        "marker_api_trace": table(api, [("MARKER_CORE_API", MARKER[0], PID, PID, *timed(MARKER))]),
        "memory_copy_trace": table(
            f"Kind Direction Source_Agent_Id Destination_Agent_Id {times}",
            [("MEMORY_COPY", COPY[0], 0, GPU, *timed(COPY))],
        ),
    }
    return {f"{prefix}{name}.csv": text for name, text in files.items()}


def document(processes=1):
    def record(each, kind, operation, **more):
        times = {"start_timestamp": each[1], "end_timestamp": each[2]}
        ids = {"correlation_id": {"internal": each[3]}, "thread_id": PID}
        return {"kind": kind, "operation": operation, **times, **ids, **more}

    def dispatch(number):
        sizes = {
            "grid_size": {"x": 650, "y": 2, "z": 1},
            "workgroup_size": {"x": 64, "y": 1, "z": 1},
        }
        return {"kernel_id": number, "agent_id": {"handle": 91}, "queue_id": {"handle": 1}, **sizes}

    kinds = {
        "HIP_RUNTIME_API": ["hipMemcpy", "hipLaunchKernel"],
        "MARKER_CORE_API": ["roctxRangePushA"],
        "MEMORY_COPY": [COPY[0]],
    }
    agents = {"src_agent_id": {"handle": 90}, "dst_agent_id": {"handle": 91}}
    process = {
        "metadata": {"pid": PID, "command": ["env", CANARY]},
        "agents": [
            {"id": {"handle": 90}, "type": 1, "gpu_index": -1},
            {"id": {"handle": 91}, "type": 2, "gpu_index": 0, "product_name": PRODUCT},
        ],
        "strings": {
            "buffer_records": [
                {"kind": kind, "operations": names} for kind, names in kinds.items()
            ],
            "marker_api": [{"key": MARKER[3], "value": MARKER[0]}],
        },
        "kernel_symbols": [
            {"kernel_id": number, "formatted_kernel_name": each[0]}
            for number, each in enumerate(KERNELS)
        ],
        "buffer_records": {
            "kernel_dispatch": [
                record(each, 3, 2, dispatch_info=dispatch(number))
                for number, each in enumerate(KERNELS)
            ],
            "hip_api": [record(call, 0, int(call[0] != "hipMemcpy")) for call in CALLS],
            "marker_api": [record(MARKER, 1, 0)],
            "memory_copy": [record(COPY, 2, 0, bytes=64, **agents)],
        },
    }
    return {"rocprofiler-sdk-tool": [process] * processes}


def rocpd(path, version="3", suffixes=("_0000_aaaa",)):
    texts = ["HIP_RUNTIME_API_EXT", "MARKER_CORE_API", "roctxThreadRangeA", COPY[0]]
    texts += ["hipMemcpy", "hipLaunchKernel"]
    task = "start end event_id queue_id stream_id"
    sizes = " ".join(f"{what}_size_{axis}" for what in ("workgroup", "grid") for axis in "xyz")
    tables = {
        "metadata id tag value": [(1, "schema_version", version)],
        "string id string": list(enumerate(texts)),
        "info_process id environment": [(PID, CANARY)],
        "info_agent id type type_index product_name": [
            (0, "CPU", 0, "x"),
            (GPU, "GPU", 0, PRODUCT),
        ],
        "info_kernel_symbol id display_name": [(n, each[0]) for n, each in enumerate(KERNELS)],
        "event id category_id stack_id extdata": [
            *((link, 0, link, "{}") for link in (1, 2, 3)),
            (9, 1, 9, json.dumps({"message": MARKER[0]})),
        ],
        "region pid tid start end event_id name_id": [
            *((PID, PID, *call[1:], texts.index(call[0])) for call in CALLS),
            (PID, PID, *MARKER[1:], 2),
        ],
        f"kernel_dispatch {task} kernel_id agent_id {sizes}": [
            (*each[1:], 1, None, n, GPU, 64, 1, 1, 650, 2, 1) for n, each in enumerate(KERNELS)
        ],
        f"memory_copy {task} name_id src_agent_id dst_agent_id size": [
            (*COPY[1:], None, None, 3, 0, GPU, 64)
        ],
    }
    with writing(path) as database:
        for suffix in suffixes:
            for header, rows in tables.items():
                name, *columns = header.split()
                insert(database, f"rocpd_{name}{suffix}", columns, rows)
    return path


def rpd(path, version="2"):
    texts = ["", "KernelExecution", "Task", "CopyHostToDevice", "UserMarker", MARKER[0]]
    texts += [GEMM, "relu", "hipMemcpy", "hipLaunchKernel"]
    ops = [(1, 0, 1, *COPY[1:3], 0, 3)]
    ops += [(k[3], 0, 1, *k[1:3], texts.index(k[0]), 1 + n) for n, k in enumerate(KERNELS)]
    calls = [(call[3], PID, PID, *call[1:3], texts.index(call[0]), 0) for call in CALLS]
    tables = {
        "metadata id tag value": [(1, "schema_version", version)],
        "string id string": list(enumerate(texts)),
        "ustring id string": [(5, MARKER[0])],
        "op id gpuId queueId start end description_id opType_id": ops,
        "api id pid tid start end apiName_id args_id": [*calls, (9, PID, PID, *MARKER[1:3], 4, 5)],
        "api_ops id api_id op_id": [(link, link, link) for link in (1, 2, 3)],
        "kernelapi api_ptr_id gridX gridY gridZ workgroupX workgroupY workgroupZ": [
            (link, 11, 2, 1, 64, 1, 1) for link in (2, 3)
        ],
    }
    with writing(path) as database:
        for header, rows in tables.items():
            name, *columns = header.split()
            insert(database, f"rocpd_{name}", columns, rows)
    return path


def pftrace():
    def timed(track, category, each, ending="", **args):
        name, start, end, link = each
        args |= {"begin_ns": start, "end_ns": end, "corr_id": link}
        return perfetto.span(track, name + ending, start, end, category, **args)

    sizes = {"agent": 0, "queue": 1, "grid_size": "(650,2,1)", "workgroup_size": "(64,1,1)"}
    return b"".join(
        [
            perfetto.process(1, PID),
            perfetto.thread(2, PID, PID),
            perfetto.track(3, "COMPUTE AGENT [0] QUEUE [0] (GPU)", 1),
            perfetto.track(4, "COPY to AGENT [0] THREAD [0] (GPU)", 1),
            *(timed(2, "hip_api", call) for call in CALLS),
            timed(2, "marker_api", MARKER),
            *(timed(3, "kernel_dispatch", each, " [clone .kd]", **sizes) for each in KERNELS),
            timed(4, "memory_copy", COPY, dst_agent=0),
        ]
    )


def results_v1():
    """Its own times are whole microseconds, and an arrow leads from each call to its work."""

    def span(pid, each):
        name, start, end, _ = each
        args = {"BeginNs": str(start), "EndNs": str(end)}
        times = {"ts": str(start // 1000), "dur": str((end - start) // 1000)}
        return {"ph": "X", "name": name, "pid": str(pid), "tid": "1", **times, "args": args}

    def arrow(phase, pid, time, link):
        place = {"pid": pid, "tid": 1, "ts": time // 1000}
        return {"ph": phase, "cat": "DataFlow", "name": "dep", "id": link, **place}

    calls = [("hipLaunchKernel", T + 1300 * link, T + 1300 * link + 1200, link) for link in (2, 3)]
    names = {0: "Markers and Ranges", 1: "COPY", 2: "CPU HIP API", 6: "GPU0"}
    events = [{}] + [
        {"ph": "M", "name": "process_name", "pid": pid, "args": {"name": name}}
        for pid, name in names.items()
    ]
    events += [span(6, each) for each in KERNELS] + [span(2, call) for call in calls]
    events += [span(1, ("CopyHostToDevice", *COPY[1:]))]
    events += [arrow("s", 2, end, link) for _, _, end, link in calls]
    events += [arrow("t", 6, start, link) for _, start, _, link in KERNELS]
    return json.dumps({"traceEvents": events})
