"""Record a small model with PaddlePaddle on a CPU, and keep what Paddle itself says of it.

usage: record.py both|steps FOLDER

both    one profile with static and dygraph kernels, as JSON and as a protobuf dump
steps   three calls under the SOT step profiler, whose report goes to standard output
"""

import json
import os
import sys
from collections.abc import Callable
from pathlib import Path

# By default a graph this small stays in dygraph mode. Only one profiler can run at a time.
os.environ["MIN_GRAPH_SIZE"] = "0"
os.environ["ENABLE_SOT_STEP_PROFILER"] = str(int(sys.argv[1] == "steps"))

import paddle
from paddle.jit.sot.profiler import kernel_stats

Model = Callable[[paddle.Tensor], paddle.Tensor]


def uncompilable(x: paddle.Tensor) -> paddle.Tensor:
    paddle.jit.sot.psdb.fallback()
    return paddle.nn.functional.softmax(x * 2)


def model(x: paddle.Tensor) -> paddle.Tensor:
    hidden = paddle.tanh(x @ x + paddle.full([256, 256], 2.0))
    return (uncompilable(hidden) @ x).sum()


def list_launches(
    node: paddle.base.core.HostPythonNode, op: str, found: list[tuple[str, str, int]]
) -> None:
    """Each launch in Paddle's own tree, as (name, the op around it, nanoseconds)."""
    kind = paddle.base.core.tracer_event_type_to_string(node.type)
    if kind.endswith("KernelLaunch"):
        found.append((node.name, op, node.end_ns - node.start_ns))
    for child in node.children_node:
        list_launches(child, node.name if kind == "Operator" else op, found)


def record_both(compiled: Model, x: paddle.Tensor) -> None:
    compiled(x)
    with paddle.profiler.Profiler(
        targets=[paddle.profiler.ProfilerTarget.CPU],
        on_trace_ready=lambda _: None,
        record_shapes=True,
        profile_memory=True,
    ) as profiler:
        compiled(x)
        profiler.step()
        model(x)
    profiler.export("both.paddle_trace.json", "json")
    profiler.export("both.paddle_trace.pb", "pb")

    trees = profiler.profiler_result.get_data()
    visitor = kernel_stats.KernelStatsVisitor()
    visitor(trees)
    launches: list[tuple[str, str, int]] = []
    for root in trees.values():
        list_launches(root, "", launches)
    answers = {"summary": visitor.summary(), "launches": launches}
    Path("both.answers.json").write_text(json.dumps(answers) + "\n")


def record_steps(compiled: Model, x: paddle.Tensor) -> None:
    # Nothing else turns the export on.
    kernel_stats.SotStepProfilerGuard.__init__.__defaults__ = (True, True)
    for _ in range(3):
        compiled(x)


if __name__ == "__main__":
    os.chdir(sys.argv[2])
    record = {"both": record_both, "steps": record_steps}[sys.argv[1]]
    record(paddle.jit.to_static(model, full_graph=False), paddle.rand([256, 256]))
