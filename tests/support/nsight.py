"""Small exports of Nsight Systems, with the tables and columns that real ones have."""

import contextlib
import sqlite3

CANARY = "SECRET_TOKEN=must-not-be-shown"
WORK = "start end deviceId streamId correlationId globalPid"
TABLES = {
    "KERNEL": f"{WORK} demangledName shortName gridX gridY gridZ blockX blockY blockZ"
    " registersPerThread staticSharedMemory dynamicSharedMemory graphNodeId",
    "MEMCPY": f"{WORK} bytes copyKind srcKind dstKind",
    "MEMSET": f"{WORK} bytes memKind",
    "GRAPH_TRACE": f"{WORK} graphId",
    "RUNTIME": "start end eventClass globalTid correlationId nameId",
    "NVTX_EVENTS": "start end eventType globalTid text textId int64Value",
}


def insert(database, table, columns, rows):
    """Make a table whose first column, if it is called id, is its key."""
    declared = [
        f'"{name}" INTEGER PRIMARY KEY' if name == "id" else f'"{name}"' for name in columns
    ]
    database.execute(f'CREATE TABLE IF NOT EXISTS "{table}" ({",".join(declared)})')
    database.executemany(f'INSERT INTO "{table}" VALUES ({",".join("?" * len(columns))})', rows)


@contextlib.contextmanager
def writing(path):
    with contextlib.closing(sqlite3.connect(path)) as database, database:
        database.execute("PRAGMA page_size = 1024")
        yield database


class Export:
    def __init__(self, version="3.24.8"):
        self.version = version
        self.strings = {CANARY: 0}
        self.rows = {table: [] for table in TABLES}

    def string(self, text):
        return self.strings.setdefault(text, len(self.strings))

    def work(self, table, start, length, *own, device=0, stream=7, launch=None, pid=100):
        self.rows[table].append((start, start + length, device, stream, launch, pid << 24, *own))
        return self

    def kernel(self, name, start, length, **where):
        sizes = 4, 2, 1, 128, 1, 1, 32, 1024, 512, None
        return self.work("KERNEL", start, length, self.string(name), 0, *sizes, **where)

    def call(self, name, start, length, launch, pid=100):
        row = start, start + length, 0, pid << 24 | pid, launch, self.string(name)
        self.rows["RUNTIME"].append(row)
        return self

    def range(self, text, start, length, pid=100):
        end = None if length is None else start + length
        self.rows["NVTX_EVENTS"].append((start, end, 59, pid << 24 | pid, text, None, None))
        return self

    def save(self, path):
        with writing(path) as database:
            insert(database, "StringIds", ["id", "value"], enumerate(self.strings))
            insert(database, "TARGET_INFO_SYSTEM_ENV", ["name", "value"], [("Environment", CANARY)])
            version = "EXPORT_SCHEMA_VERSION", self.version
            insert(database, "META_DATA_EXPORT", ["name", "value"], [version])
            for table, rows in self.rows.items():
                name = table if table.startswith("NVTX") else f"CUPTI_ACTIVITY_KIND_{table}"
                if rows:
                    insert(database, name, TABLES[table].split(), rows)
        return path


def training(steps=2, pid=100, device=0, export=None):
    """Each step has a range with two launches, their kernels and a copy."""
    export = export or Export()
    where = {"pid": pid, "device": device}
    for step in range(steps):
        start, launch = 1_000_000 + step * 100_000, 10 * step + 1
        export.range(f"iteration {step}", start, 90_000, pid)
        export.range(
            "aten::mm, seq = 5, op_id = 9, sizes = [[8, 4], [4, 2]]", start + 1000, 5000, pid
        )
        export.call("cudaLaunchKernel_v7000", start + 2000, 1000, launch, pid)
        export.kernel("void gemm<(int)8>(float *)", start + 4000, 20_000, launch=launch, **where)
        export.call("cuLaunchKernelEx", start + 10_000, 1000, launch + 1, pid)
        export.kernel("relu", start + 30_000, 3000, launch=launch + 1, **where)
        export.call("cudaMemcpyAsync_v3020", start + 20_000, 1000, launch + 2, pid)
        export.work("MEMCPY", start + 40_000, 500, 4096, 2, 2, 1, launch=launch + 2, **where)
    return export
