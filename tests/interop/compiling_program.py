"""A program for compilestats --record: a graph break, a recompile, and time spent on purpose."""

import json
import sys
import threading
import time

import torch

SLOW_S = 1.0
compiled_graphs = []


def spin(seconds):
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        pass


def slow_on_purpose():
    spin(SLOW_S)


def busy_outside():
    spin(SLOW_S / 2)


def waits_beside():
    time.sleep(3600)


def backend(graph, _inputs):
    compiled_graphs.append(graph)
    if len(compiled_graphs) == 3:  # after 0/0 and 1/0, this is 0/1
        slow_on_purpose()
    return graph.forward


@torch.compile(backend=backend, dynamic=False)
def step(x):
    y = x.sin()
    torch._dynamo.graph_break()
    return y.cos()


threading.Thread(target=waits_beside, daemon=True).start()
step(torch.ones(4))
busy_outside()
step(torch.ones(8))
busy_outside()
print(json.dumps(torch._dynamo.utils.compilation_time_metrics))
sys.exit(7)
