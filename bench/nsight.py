"""A PyTorch recording as Nsight Systems would export it, and as a Perfetto trace of that."""

import contextlib
import json
import sqlite3
import subprocess
import tempfile
from pathlib import Path
from typing import IO

from bench.inputs import CACHE, Input, Totals, kineto
from bench.measure import BIN

KERNELS = 1_000_000
PID = 100 << 24
# The columns of a real export, so that rows are as wide.
SCHEMA = """
CREATE TABLE StringIds (id INTEGER NOT NULL PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE CUPTI_ACTIVITY_KIND_RUNTIME (
    start, end, eventClass, globalTid, correlationId, nameId, returnValue, callchainId);
CREATE TABLE CUPTI_ACTIVITY_KIND_KERNEL (
    start, end, deviceId, contextId, greenContextId, streamId, correlationId, globalPid,
    demangledName, shortName, mangledName, launchType, cacheConfig, registersPerThread,
    gridX, gridY, gridZ, blockX, blockY, blockZ, staticSharedMemory, dynamicSharedMemory,
    localMemoryPerThread, localMemoryTotal, gridId, sharedMemoryExecuted, graphNodeId,
    sharedMemoryLimitConfig);
"""
GROUP_BY = (
    "select value name, count(*) count, sum(end - start) total_ns, min(end - start),"
    " max(end - start) from CUPTI_ACTIVITY_KIND_KERNEL join StringIds on id = demangledName"
    " group by demangledName"
)


def fill(database: sqlite3.Connection) -> Totals:
    kernels = [each for each in json.loads(kineto())["traceEvents"] if each.get("cat") == "kernel"]
    names = {"cudaLaunchKernel_v7000": 0}
    start, total_ns = 1_000_000, 0
    database.executescript(SCHEMA)
    for launch in range(KERNELS):
        kernel = kernels[launch % len(kernels)]
        name, args = names.setdefault(kernel["name"], len(names)), kernel["args"]
        length = round(kernel["dur"] * 1000)
        row = (start, start + length, 0, 1, None, 7, launch, PID, name, name, name, 1, 1)
        sizes = (args["registers per thread"], *args["grid"], *args["block"], args["shared memory"])
        database.execute(
            f"INSERT INTO CUPTI_ACTIVITY_KIND_KERNEL VALUES ({','.join('?' * 28)})",
            (*row, *sizes, 0, 0, 1 << 28, launch, 32768, None, 0),
        )
        database.execute(
            "INSERT INTO CUPTI_ACTIVITY_KIND_RUNTIME VALUES (?, ?, 0, ?, ?, 0, 0, NULL)",
            (start - 9000, start - 8000, PID + 100, launch),
        )
        start, total_ns = start + length + 1000, total_ns + length
    database.executemany("INSERT INTO StringIds VALUES (?, ?)", enumerate(names))
    database.commit()
    return Totals(KERNELS, total_ns)


def export(out: IO[bytes]) -> Totals:
    with tempfile.TemporaryDirectory(dir=CACHE) as folder:
        path = Path(folder, "export.sqlite")
        with contextlib.closing(sqlite3.connect(path)) as database:
            totals = fill(database)
        out.write(path.read_bytes())
    return totals


def timeline(out: IO[bytes]) -> Totals:
    totals = EXPORT.prepare()
    subprocess.run([BIN / "mltrace-convert", "--to=perfetto", EXPORT.path], stdout=out, check=True)
    return totals


EXPORT = Input("million-kernels.sqlite", export)
TIMELINE = Input("million-kernels.pftrace", timeline)
