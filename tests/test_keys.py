"""The keys that say where in a model, a step or a trace's own terms some time belongs."""

import pytest

from support import RECORDED, paddle, rows, run
from support import xplane as x
from support.chrome import annotation, frame, kernel, launch, op, step, trace

US = 1000
AUTOGRAD_TID = 2000
DETAILED = RECORDED / "torch-h200-detailed.trace.json.gz"


def totals(keys, *args, tool="kstats", column="total_ns", **how):
    found = rows(tool, "--by", keys, *args, **how)
    return {tuple(row[key] for key in keys.split(",")): row[column] for row in found}


def launched(link, at, length, **where):
    return [
        launch(link, at, **where),
        kernel(f"k{link}", 1000 + 100 * link, length, correlation=link),
    ]


def training_step(scale=1):
    forward = {"Sequence number": 7, "Fwd thread id": 0}
    backward = {"Sequence number": 7, "Fwd thread id": 1, "tid": AUTOGRAD_TID}
    return trace(
        [
            step(3, 1, 900),
            frame("nn.Module: Net_0", 10, 100),
            frame("nn.Module: Linear_0", 20, 40),
            op("aten::mm", 25, 20, **forward, **{"Input Dims": [[2, 3], [3, 4]], "tag": "op"}),
            *launched(1, 30, 11),
            op("aten::relu", 70, 20),
            *launched(2, 75, 13),
            op("autograd::engine::evaluate_function: MmBackward0", 200, 50, **backward),
            op("MmBackward0", 205, 40, **backward),
            *launched(3, 210, 17 * scale, tid=AUTOGRAD_TID),
            annotation("Optimizer.step#SGD.step", 300, 50),
            *launched(4, 310, 19, tag="launch"),
            kernel("orphan", 2000, 23, tag="own"),
        ]
    )


def test_backward_work_goes_to_the_layer_of_its_forward_op():
    assert totals("layer,pass", stdin=training_step()) == {
        ("Net_0/Linear_0", "forward"): 11 * US,
        ("Net_0", "forward"): 13 * US,
        ("Net_0/Linear_0", "backward"): 17 * US,
        (None, "optimizer"): 19 * US,
        (None, None): 23 * US,
    }
    assert totals("layer", "--layer-depth=1", stdin=training_step())["Net_0",] == 41 * US


def test_ops_have_layers_too():
    found = totals(
        "name,layer,pass", tool="opstats", column="self_device_ns", stdin=training_step()
    )
    assert found["MmBackward0", "Net_0/Linear_0", "backward"] == 17 * US


def test_an_argument_is_the_events_else_its_launchs_else_its_ops():
    assert totals("arg:tag", stdin=training_step()) == {
        ("own",): 23 * US,
        ("launch",): 19 * US,
        ("op",): 11 * US,
        (None,): 30 * US,
    }


@pytest.mark.parametrize("name", ['a"b', "=1+1"])
def test_the_name_of_an_argument_stays_text(name):
    data = trace([kernel("k", 1, 2, **{name: 5})])
    assert totals(f"arg:{name}", stdin=data) == {("5",): 2 * US}
    heading = run("kstats", "--by", f"arg:{name}", "--format=csv", stdin=data).text
    assert heading.startswith('"arg:a""b",' if '"' in name else f"arg:{name},")


@pytest.mark.parametrize(
    ("scope", "layer", "direction"),
    [
        ("jit(step)/jvp(block)/mlp/dot_general", "block/mlp", "forward"),
        ("jit(step)/transpose(jvp(block))/mlp/dot_general", "block/mlp", "backward"),
        ("jit(step)/attention/transpose", "attention", "forward"),
        ("model/dense/MatMul:MatMul", "model/dense", "forward"),
        ("gradient_tape/model/dense/MatMul:MatMul", "model/dense", "backward"),
        ("Adam/update:ResourceApplyAdam", "Adam", "optimizer"),
    ],
)
def test_name_scopes_give_layer_and_pass(scope, layer, direction):
    data = x.space(x.gpu(x.stream(x.kernel("k", 1000, 5000, tf_op=scope))))
    assert totals("layer,pass", stdin=data) == {(layer, direction): 5}
    assert totals("name", "--within", layer, stdin=data) == {("k",): 5}


def test_paddle_marks_all_three_passes():
    parts = ("Forward", "Linear"), ("Backward", "Gradient Backward"), ("Optimization", "Step")
    nodes = [
        paddle.node(*part, at, at + 9000, paddle.dygraph("k", at + 1000, at + 3000))
        for at, part in zip((10_000, 20_000, 30_000), parts, strict=True)
    ]
    assert totals("layer,pass", stdin=paddle.dump(*nodes)) == {
        ("Linear", "forward"): 2 * US,
        (None, "backward"): 2 * US,
        (None, "optimizer"): 2 * US,
    }


@pytest.mark.parametrize("key", ["layer", "pass", "marker", "shape", "stack", "arg:Input type"])
@pytest.mark.parametrize("path", [DETAILED, RECORDED / "jax-h200-gpt.xplane.pb"])
def test_the_rows_of_any_key_add_up(path, key):
    assert sum(totals(key, path, column="count").values()) == sum(
        totals("name", path, column="count").values()
    )


def serving():
    marks = ("execute_prefill", 10), ("execute_decode", 100), ("execute_decode", 200)
    events = [annotation("execute_inner", 20, 10)]
    for link, (name, at) in enumerate(marks, 1):
        events += [annotation(name, at, 50), *launched(link, at + 15, 10 * link)]
    return trace(events)


def test_markers_tell_prefill_from_decode_and_nested_ones_make_one_step():
    marker = "--step-marker=^execute_"
    want = {("execute_prefill",): 10 * US, ("execute_decode",): 50 * US}
    assert totals("marker", marker, stdin=serving()) == want
    assert totals("marker", marker, tool="stepstats", column="busy_ns", stdin=serving()) == want
    assert totals("step", marker, stdin=serving()) == {(n,): (n + 1) * 10 * US for n in range(3)}
    one_step = run("mltrace-filter", marker, "--step=2", stdin=serving()).stdout
    assert totals("name", stdin=one_step) == {("k3",): 30 * US}


def test_a_program_of_a_tpu_can_be_the_step():
    runs = [x.event("jit_train(7)", start, 50_000) for start in (10_000, 100_000)]
    ops = [x.event("fusion", start, length) for start, length in ((11_000, 4000), (101_000, 6000))]
    data = x.space(x.tpu(x.line("XLA Modules", *runs), x.line("XLA Ops", *ops)))
    assert totals("step", "--step-marker=^jit_train", stdin=data) == {(0,): 4, (1,): 6}


@pytest.mark.parametrize(
    ("key", "value"),
    [("pass", "backward"), ("layer", "Net_0/Linear_0"), ("step", 3), ("op", "MmBackward0")],
)
def test_a_diff_takes_the_same_keys(save, key, value):
    runs = [save(training_step(scale), f"{scale}.json") for scale in (1, 2)]
    changes = totals(key, *runs, tool="mltrace-diff", column="delta_ns")
    assert {row: change for row, change in changes.items() if change} == {(value,): 17 * US}


def test_idle_time_can_be_traced_into_a_compiled_region():
    events = [op("Torch-Compiled Region: 0/0", 10, 500), op("aten::slow", 30, 400)]
    events += [launch(1, 15), kernel("a", 20, 5, correlation=1)]
    events += [launch(2, 450), kernel("b", 455, 5, correlation=2)]
    for flags, most in ([], "Torch-Compiled Region: 0/0"), (["--inside=Compiled"], "aten::slow"):
        assert rows("stepstats", "--idle-by-host", *flags, stdin=trace(events))[0]["host"] == most
