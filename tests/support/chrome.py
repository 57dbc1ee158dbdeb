"""Make Chrome JSON traces in Kineto's dialect.

An event is a dict. Times are microseconds; a float is written in its shortest form, so 1.001 is
exact. Keyword arguments that are not named here become the event's args.
"""

import json

HOST_PID = 1000
HOST_TID = 1000


def span(name, ts, dur, cat=None, pid=HOST_PID, tid=HOST_TID, **args):
    event = {"ph": "X", "cat": cat, "name": name, "pid": pid, "tid": tid, "ts": ts, "dur": dur}
    event["args"] = args or None
    return {key: value for key, value in event.items() if value is not None}


def kernel(name, ts, dur, device=0, stream=7, cat="kernel", **args):
    return span(name, ts, dur, cat, pid=device, tid=stream, device=device, stream=stream, **args)


def memcpy(ts, dur, name="Memcpy HtoD (Pinned -> Device)", **args):
    return kernel(name, ts, dur, cat="gpu_memcpy", **args)


def launch(correlation, ts, dur=1, name="cudaLaunchKernel", **args):
    return span(name, ts, dur, "cuda_runtime", correlation=correlation, **args)


def op(name, ts, dur, **args):
    return span(name, ts, dur, "cpu_op", **args)


def allocation(ts, size, device_type):
    event = op("[memory]", ts, 0, **{"Bytes": size, "Device Type": device_type})
    return {**event, "ph": "i", "cat": "cpu_instant_event"}


def annotation(name, ts, dur, **args):
    return span(name, ts, dur, "user_annotation", **args)


def frame(name, ts, dur, **args):
    return span(name, ts, dur, "python_function", **args)


def step(number, ts, dur, **args):
    return annotation(f"ProfilerStep#{number}", ts, dur, **args)


def process_name(pid, name):
    return {"ph": "M", "name": "process_name", "pid": pid, "tid": 0, "args": {"name": name}}


def thread_name(pid, tid, name):
    return {"ph": "M", "name": "thread_name", "pid": pid, "tid": tid, "args": {"name": name}}


def trace(events, indent=None, **header):
    """The bytes of a trace. Keywords are header keys, such as distributedInfo={"rank": 1}."""
    document = {"schemaVersion": 1, **header, "traceEvents": list(events)}
    separators = (",", ":") if indent is None else None
    return json.dumps(document, indent=indent, separators=separators).encode()
