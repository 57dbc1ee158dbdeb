"""xplane2json --derived. tests/interop compares it with XProf."""

import collections
import json

import pytest

from support import DAMAGED, RECORDED, kernel_totals, rows, run
from support.protobuf import field
from support.xplane import event, gpu, host, kernel, line, plane, space, step, stream, tpu

US = 1_000_000
H200 = RECORDED / "jax-h200-gpt.xplane.pb"


def derived(*args, **how):
    """{line: [(name, start_us, duration_us)]}. A later GPU's lines begin with its pid."""
    events = run("xplane2json", "--derived", *args, **how).json()["traceEvents"]
    named = [e for e in events if e["name"] == "thread_name"]
    names = {(e["pid"], e["tid"]): e["args"]["name"] for e in named}
    lines = collections.defaultdict(list)
    for e in events:
        if e.get("cat") == "derived":
            label = names[e["pid"], e["tid"]]
            label = label if e["pid"] == 1 else f"{e['pid']}: {label}"
            lines[label].append((e["name"], e["ts"], e["dur"]))
    return lines


def op(start, duration, hlo_op, path="", module="jit_f", **stats):
    stats |= {"hlo_op": hlo_op, "hlo_module": module, "name": path}
    return kernel("k", start * US, duration * US, **stats)


def launch(start, correlation):
    return event("cuLaunchKernel", start * US, US, correlation_id=correlation)


def test_recording():
    lines = derived("--no-lanes", H200)
    starts = [36139.161, 46651.967, 50592.45, 55300.164]
    steps = [f"train {number}" for number in range(4)]
    assert lines.pop("Steps") == list(
        zip(steps, starts, [8595.109, 2419.266, 2997.793, 924.641], strict=True)
    )
    runs = list(zip(starts, [264.352, 264.256, 262.656, 263.233], strict=True))
    assert len(lines.pop("Framework Name Scope - from #14")) > 100
    assert sum(name == "dot_general" for name, *_ in lines.pop("Framework Ops - from #14")) == 104
    assert lines == {
        "XLA Modules - from #14": [("jit_train_step(9945)", *each) for each in runs],
        "XLA Ops - from #14": [("command_buffer_1", *each) for each in runs],
    }


@pytest.mark.parametrize("flags", [[], ["--no-lanes"]])
def test_nothing_else_changes_and_nothing_counts_twice(flags):
    def events(output):
        return [e for e in json.loads(output)["traceEvents"] if e["ph"] != "M"]

    plain = run("xplane2json", H200, *flags).stdout
    output = run("xplane2json", "--derived", *flags, stdin=H200.read_bytes()).stdout
    assert [e for e in events(output) if e.get("cat") != "derived"] == events(plain)
    assert kernel_totals(stdin=output) == kernel_totals(H200)
    assert sum(row["count"] for row in rows("kstats", "--kind", "derived", stdin=output)) == 556
    assert kernel_totals("--step", 2, stdin=output) == kernel_totals("--step", 2, H200)


def test_scopes_and_ops_stretch_over_gaps():
    kernels = stream(
        op(10, 2, "fusion.1", "jit(f)/attention/dot_general[precision=None]"),
        op(14, 2, "fusion.1", "jit(f)/attention/dot_general[precision=None]"),
        op(17, 1, "copy"),
        op(20, 2, "while::fusion.2", "jit(f)/attention/exp"),
        op(23, 2, "while::fusion.3", "jit(f)/add"),
        op(26, 2, "fusion.4", "jit(f)/attention/exp"),
        op(30, 5, "fusion.4", "jit(f)/attention/exp", module="jit_g", program_id=8),
    )
    assert derived(stdin=space(gpu(kernels))) == {
        "XLA Modules - from #7": [("jit_f", 10, 18), ("jit_g(8)", 30, 5)],
        "XLA Ops - from #7": [
            *[("fusion.1", 10, 6), ("copy", 17, 1)],
            *[("while", 20, 5), ("fusion.2", 20, 2), ("fusion.3", 23, 2)],
            *[("fusion.4", 26, 2), ("fusion.4", 30, 5)],
        ],
        "Framework Name Scope - from #7": [
            *[("jit(f)", 10, 18), ("attention", 10, 12), ("attention", 26, 2)],
            *[("jit(f)", 30, 5), ("attention", 30, 5)],
        ],
        "Framework Ops - from #7": [
            *[("dot_general", 10, 6), ("exp", 20, 2), ("add", 23, 2)],
            *[("exp", 26, 2), ("exp", 30, 5)],
        ],
    }


@pytest.mark.parametrize("cut", [0, 3])
def test_paths_come_from_the_program(cut):
    def program(name, **paths):
        ops = (field(2, field(1, op) + field(7, field(2, path))) for op, path in paths.items())
        proto = field(1, field(3, b"".join(ops)))
        stat = field(1, 1) + field(6, proto[: len(proto) - cut])
        return field(4, field(1, len(name)) + field(2, field(2, name) + field(5, stat)))

    programs = program("jit_f(1)", a="jit(f)/mlp/mul", b="") + program("jit_f(22)", a="other/exp")
    kernels = stream(
        op(1, 1, "while::a", "f/add", program_id=1), op(3, 1, "b", "f/neg", program_id=1)
    )
    lines = derived(stdin=space(plane("/host:metadata") + programs, gpu(kernels)))
    assert lines["Framework Ops - from #7"] == [("add" if cut else "mul", 1, 1), ("neg", 3, 1)]


def test_tensorflow_ops_are_named_by_type():
    kernels = [kernel("k", n * US, US, tf_op=f"model/dense/mul_{n}:Mul") for n in (1, 2)]
    assert derived(stdin=space(gpu(stream(*kernels)))) == {
        "Framework Name Scope - from #7": [("model", 1, 2), ("dense", 1, 2)],
        "Framework Ops - from #7": [("Mul", 1, 1), ("Mul", 2, 1)],
    }


def test_steps_follow_launches_on_each_gpu():
    calls = [step(5, 0, 10 * US), launch(1, 1), launch(3, 2), step(6, 10 * US, 10 * US)]
    first = gpu(
        stream(
            op(2, 1, "early"), op(30, 5, "a", correlation_id=1), op(50, 5, "a", correlation_id=3)
        ),
        stream(op(40, 2, "stray"), number=8),
    )
    second = gpu(stream(op(60, 1, "a", correlation_id=2)), device=1)
    lines = derived(stdin=space(host(line("python", *calls, launch(11, 3))), first, second))
    assert lines["Steps"] == [("train 5", 30, 12), ("train 6", 50, 5)]
    assert lines["2: Steps"] == [("train 5", 60, 1)]
    assert lines["XLA Ops - from #7"] == [("early", 2, 1), ("a", 30, 5), ("a", 50, 5)]
    assert lines["XLA Ops - from #8"] == [("stray", 40, 2)]


def test_runs_are_told_apart_without_steps():
    def module(start):
        return event("jit_f:XLA GPU module", start * US, 5 * US)

    calls = line("python", module(0), launch(1, 1), launch(3, 2), module(10), launch(11, 3))
    kernels = [op(10 * n, 2, "a", correlation_id=n, scope_range_id=n) for n in (1, 2, 3)]
    lines = derived(stdin=space(host(calls), gpu(stream(*kernels))))
    assert lines["XLA Modules - from #7"] == [("jit_f", 10, 12), ("jit_f", 30, 2)]
    assert lines["XLA Ops - from #7"] == [("a", 10, 2), ("a", 20, 2), ("a", 30, 2)]


def test_overlapping_kernels_keep_their_times_and_get_lanes():
    trace = space(gpu(stream(op(1, 10, "a"), op(9, 10, "b"), op(12, 1, "b"))))
    assert derived("--no-lanes", stdin=trace)["XLA Ops - from #7"] == [("a", 1, 10), ("b", 9, 10)]
    lines = derived(stdin=trace)
    assert lines["XLA Ops - from #7"] == [("a", 1, 10)]
    assert lines["XLA Ops - from #7 [lane 2]"] == [("b", 9, 10)]


def test_only_selected_work_is_covered():
    assert [name for name, _, _ in derived("--step", "1-2", H200)["Steps"]] == [
        "train 1",
        "train 2",
    ]


def test_depth_is_bounded():
    lines = derived(stdin=space(gpu(stream(op(1, 1, "a", "s/" * 1000 + "op")))))
    scopes = [name for name, _, _ in lines["Framework Name Scope - from #7"]]
    assert len(scopes) == 64
    assert "/".join(scopes) == "/".join(["s"] * 1000)


@pytest.mark.parametrize(
    "trace",
    [
        (RECORDED / "jax-cpu-gpt.xplane.pb").read_bytes(),
        (DAMAGED / "valid-derived-line.xplane.pb").read_bytes(),
        space(gpu(stream(op(1, 1, "a")), line("XLA Ops", event("a", US, US), line_id=-559038732))),
        space(tpu(line("XLA Ops", event("a", US, US, tf_op="jit(f)/add:")))),
    ],
    ids=["CPU", "stored lines", "stored ops", "TPU"],
)
def test_nothing_to_derive(trace):
    assert (
        run("xplane2json", "--derived", stdin=trace).stdout
        == run("xplane2json", stdin=trace).stdout
    )
