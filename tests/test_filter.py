"""mltrace-filter."""

import json
import random

import pytest

from support import DAMAGED, PADDLE, RECORDED, kernel_totals, rows, run, unpacked, xplane
from support.chrome import frame, kernel, launch, op, process_name, span, step, trace

TORCH = RECORDED / "torch-h200-plain.trace.json.gz"
DETAILED = RECORDED / "torch-h200-detailed.trace.json.gz"
JAX = RECORDED / "jax-h200-gpt.xplane.pb"
PADDLES = sorted(path for path in PADDLE.rglob("*") if "paddle_trace" in path.name)


def filtered(*args, **how):
    return run("mltrace-filter", *args, **how).stdout


def events_of(*args, **how):
    return json.loads(filtered(*args, **how))["traceEvents"]


def flow(phase, number, at, **more):
    place = {key: at[key] for key in ("pid", "tid", "ts")}
    return {"ph": phase, "id": number, "cat": "ac2g", "name": "ac2g", "bp": "e", **place, **more}


def flow_ends(events):
    return sorted((e["id"], e["ph"], e["ts"]) for e in events if e["ph"] in "stf")


def test_selecting_everything_changes_nothing():
    assert json.loads(filtered(DETAILED)) == json.loads(unpacked(DETAILED))
    assert filtered(JAX) == JAX.read_bytes()
    assert filtered("--repair", stdin=JAX.read_bytes()) == JAX.read_bytes()


@pytest.mark.parametrize(
    "path", [TORCH, JAX, RECORDED / "jax-h200-gpt.trace.json.gz", *PADDLES], ids=lambda p: p.name
)
def test_kstats_of_a_copy_is_kstats_of_the_selection(path):
    for selection in [
        "",
        "--kind kernel",
        "--name [ae] --exclude gemm --min-dur 3us",
        "--start 1ms --end 9ms",
        "--step 2-3",
        "--device 0",
        "--within linear|train",
    ]:
        expected = rows("kstats", *selection.split(), path)
        assert rows("kstats", stdin=filtered(*selection.split(), path)) == expected, selection


@pytest.mark.parametrize("path", PADDLES, ids=lambda p: p.name)
def test_paddle_comes_out_as_json_with_its_steps(path):
    copy = filtered(path)
    assert json.loads(copy)["traceEvents"]
    assert rows("kstats", "--by", "step", stdin=copy) == rows("kstats", "--by", "step", path)
    assert rows("kstats", stdin=filtered("--scrub", path)) == rows("kstats", path)


def test_launches_count_as_kernels_only_without_device_work():
    stand_in = span("relu kernel launch", 1, 2, "DygraphKernelLaunch")
    work = kernel("relu_kernel", 5, 1, cat="Kernel")
    assert events_of("--kind", "kernel", stdin=trace([stand_in])) == [stand_in]
    assert events_of("--kind", "kernel", stdin=trace([stand_in, work])) == [work]
    assert (
        "no device work is left"
        in run("mltrace-filter", "--drop", "kernel", stdin=trace([stand_in, work])).stderr
    )


def test_a_step_keeps_the_work_that_it_launched():
    def work(number, ts):
        call, late = launch(number, ts + 2), kernel("k", ts + 150, 5, correlation=number)
        return [
            step(number, ts, 100),
            op("mm", ts + 1, 9),
            call,
            late,
            flow("s", number, call),
            flow("f", number, late),
        ]

    name = process_name(0, "GPU")
    data = trace([name, *work(4, 100), *work(5, 200), *work(6, 300)])
    assert events_of("--step", 5, stdin=data) == [name, *work(5, 200)]


@pytest.mark.parametrize("shuffled", [False, True])
def test_only_flows_between_kept_spans_stay(shuffled):
    chance = random.Random(3)
    events, expected = [op("keep outer", 1, 10**6)], []
    for number in range(1, 300):
        call = launch(number, 100 * number, name=chance.choice(["keep", "drop"]))
        start, ends = flow("s", number, call), []
        events += [call, start]
        for member in range(chance.randrange(3)):
            # A device's clock may be ahead of the host's.
            work = kernel(chance.choice(["keep", "drop"]), 100 * number - 5 + 10 * member, 10)
            events += [work, flow("f", number, work)]
            ends += [events[-1]] if call["name"] == work["name"] == "keep" else []
        expected += [start, *ends] if ends else []
    if shuffled:
        chance.shuffle(events)
    assert flow_ends(events_of("--name", "keep", stdin=trace(events))) == flow_ends(expected)
    assert not flow_ends(events_of("--drop", "flow", stdin=trace(events)))
    assert flow_ends(events_of("--kind", "flow", stdin=trace(events))) == flow_ends(events)


def test_flows_inside_spans_to_the_next_span_and_with_ids_used_again():
    spans = [
        op(name, 100 * i, 50)
        for i, name in enumerate(["keep", "drop", "drop", "keep", "keep", "keep"], 1)
    ]
    ends = [
        flow(phase, "0xa", each, ts=each["ts"] + 10)
        for phase, each in zip("sfsfs", spans, strict=False)
    ]
    ends.append(flow("f", "0xa", spans[5], ts=580, bp=None))
    assert flow_ends(events_of("--name", "keep", stdin=trace(spans + ends))) == flow_ends(ends[4:])


def test_real_flows_join_kept_launches_and_kernels():
    def correlations(events, *categories):
        return {e["args"]["correlation"] for e in events if e.get("cat") in categories}

    events = events_of("--min-dur", "4us", TORCH)
    both = correlations(events, "cuda_runtime", "cuda_driver") & correlations(
        events, "kernel", "gpu_memcpy", "gpu_memset"
    )
    for phase in "sf":
        assert {e["id"] for e in events if e["ph"] == phase and e["cat"] == "ac2g"} == both
    assert both


def test_pairs_stay_pairs_and_nest_as_before():
    def mark(phase, ts, name=None):
        return {"ph": phase, "ts": ts, "pid": 1, "tid": 1} | ({"name": name} if name else {})

    events = [
        mark("B", 1, 'outer "}"'),
        mark("B", 1, "twin"),
        mark("B", 1, "short"),
        mark("E", 2),
        mark("B", 2, "gone"),
        mark("E", 3),
    ]
    events += [mark("E", 9), mark("E", 9), mark("B", 9, "empty"), mark("E", 9)]
    assert events_of(stdin=trace(events)) == events
    assert events_of("--exclude", "gone", stdin=trace(events)) == events[:4] + events[6:]


def test_an_xplane_keeps_all_but_the_events():
    def space(*names):
        work = [xplane.kernel(name, 1000, 5000) for name in names]
        return xplane.space(
            xplane.gpu(xplane.stream(*work), clock_rate=7), hostnames=["node"], warnings=["late"]
        )

    assert filtered("--min-dur", "1ns", stdin=space(*"a" * 900)) == space(*"a" * 900)
    copy = filtered("--name", "a", stdin=space(*"ab" * 900))
    assert kernel_totals(stdin=copy) == {"a": (900, 4500)}
    assert all(part in copy for part in (b"clock_rate", b"node", b"late"))


def test_drop():
    events = json.loads(unpacked(DETAILED))["traceEvents"]
    left = [e for e in events if e.get("cat") != "python_function" and e["ph"] != "i"]
    assert len(left) < len(events)
    assert events_of("--drop", "python,instant", DETAILED) == left
    assert "--drop" in run("mltrace-filter", "--drop", "frames", DETAILED, status=2).stderr


def test_an_empty_result_is_valid_and_says_so():
    result = run("mltrace-filter", "--name", "nothing", stdin=trace([kernel("k", 1, 1)]))
    assert result.json() == {"schemaVersion": 1, "traceEvents": []}
    assert "no event is left" in result.stderr


def test_several_traces_are_for_merge():
    result = run("mltrace-filter", TORCH, JAX, status=2)
    assert "mltrace-merge" in result.stderr
    assert not result.stdout


def test_max_size_drops_frames_and_then_the_shortest():
    ops = [op("op", 1000 * i, 1 + i * 37 % 500) for i in range(1, 501)]
    data = trace(ops + [frame("f.py(1): f", 1000 * i, 900) for i in range(1, 501)])
    assert run("mltrace-filter", "--max-size", "1M", stdin=data).stderr == ""
    result = run("mltrace-filter", "--max-size", "50K", stdin=data)
    assert result.json()["traceEvents"] == ops
    assert result.stderr.endswith("dropped 500 Python frames\n")
    result = run("mltrace-filter", "--max-size", "20KiB", stdin=data)
    kept = sorted(e["dur"] for e in result.json()["traceEvents"])
    assert 0.95 * 20480 <= len(result.stdout) <= 20480
    assert kept == list(range(kept[0], 501))
    assert (
        f"500 Python frames and {kept[0] - 1} events of up to {kept[0] - 1}.00 us" in result.stderr
    )


def test_max_size_splits_events_of_one_length():
    result = run(
        "mltrace-filter", "--max-size", 9000, stdin=trace(kernel("k", i, 1) for i in range(1, 999))
    )
    assert 8500 <= len(result.stdout) <= 9000
    assert "totals are too low" in result.stderr


@pytest.mark.parametrize("path", [DETAILED, JAX], ids=lambda p: p.name)
def test_max_size_of_real_traces(path):
    limit = len(unpacked(path)) // 2
    copy = filtered("--max-size", limit, path)
    assert len(copy) <= limit
    assert kernel_totals(stdin=copy)
    assert "metadata alone" in run("mltrace-filter", "--max-size", 100, path, status=1).stderr


@pytest.mark.parametrize("size", ["0", "-5M", "M", "5X", "1e30"])
def test_a_bad_size(size):
    assert "such as 200M" in run("mltrace-filter", "--max-size", size, status=2).stderr


CASES = json.loads((DAMAGED / "cases.json").read_text())


@pytest.mark.parametrize(
    "name", [name for name, case in CASES.items() if case["kernels"] and "two-traces" not in name]
)
def test_a_repaired_copy_is_valid_and_has_the_same_totals(name):
    copy = filtered("--repair", "--allow-partial", DAMAGED / name)
    if copy.startswith(b"{"):
        json.loads(copy.decode(), parse_constant=pytest.fail)
    assert kernel_totals(stdin=copy) == kernel_totals("--allow-partial", DAMAGED / name)


def test_repair_makes_an_xplanes_strings_utf8():
    copy = filtered(
        "--repair", stdin=xplane.space(xplane.gpu(xplane.stream(xplane.kernel(b"a\xff", 0, 1000))))
    )
    assert kernel_totals("--strict", stdin=copy) == {"a\ufffd": (1, 1)}


SCRUBBED = {
    "/home/ada/run/train.py(12): step": "train.py(12): step",
    "torch/nn/module.py(5): call;/srv/ada/net.py(7): f": "module.py(5): call;net.py(7): f",
    "f (/usr/lib/python3.6/threading.py:727)": "f (threading.py:727)",
    'source_file="/lustre/ada/m.py" line=3': 'source_file="m.py" line=3',
    "dir=/home/ada": "dir=<path>",
    "~/ada/data and ../ada/data": "<path>",
    "/Users/Ada Byron/x.py\n/home/ädä/y.cu": "x.py\ny.cu",
    "C:\\Program Files (x86)\\Ada\\sys/stat.h": "stat.h",
    "load gs://ada/ckpt/12": "load <path>",
    "https://ada.example/app.js": "app.js",
    "sent to node-17, not node-170": "sent to <hidden>, not node-170",
    "ada-box /device:GPU:0": "/device:GPU:0",
}
UNTOUCHED = [
    "jit(f)/jit(main)/layer/dot_general",
    "transpose(jvp(f))/block/attn/mul",
    "/job:localhost/replica:0/task:0/gpu:0 Compute",
    "/encoder/layer.0/MatMul_kernel_time",
    "Torch-Compiled Region: 0/1",
    "memory bandwidth (GB/s)",
    'a / b \\ "c"',
    "/",
]


@pytest.mark.parametrize("escapes_slashes", [False, True])
def test_scrub_json(escapes_slashes):
    events = [op(text, 1, 1, note=[text], hostname="ada") for text in [*SCRUBBED, *UNTOUCHED]]
    known = {"baseTimeNanoseconds": 5, "distributedInfo": {"rank": 3}}
    data = trace(events, env={"TOKEN": "t"}, **known)[:-1] + b',"host_name":"node-17"}'
    copy = json.loads(
        filtered("--scrub", stdin=data.replace(b"/", b"\\/") if escapes_slashes else data)
    )
    expected = [
        op(text, 1, 1, note=[text], hostname="<hidden>")
        for text in [*SCRUBBED.values(), *UNTOUCHED]
    ]
    assert copy == {"schemaVersion": 1, **known, "traceEvents": expected}


def test_scrub_xplane():
    def space(texts, hostname, **rest):
        events = [
            xplane.event(text, 1, 1, source=text, link=xplane.Ref(text + " ")) for text in texts
        ]
        return xplane.space(xplane.host(xplane.line("python", *events), hostname=hostname), **rest)

    data = space(
        [*SCRUBBED, *UNTOUCHED],
        "ada",
        hostnames=["node-17"],
        errors=["no /home/ada"],
        warnings=["GPU events dropped on ada"],
    )
    assert filtered("--scrub", stdin=data) == space(
        [*SCRUBBED.values(), *UNTOUCHED], "<hidden>", warnings=["events were dropped"]
    )
    program = xplane.plane(
        "/host:metadata",
        xplane.line("", xplane.event("m", 1, 1, shared_stats={"Hlo Proto": b"ada"})),
    )
    assert b"ada" not in filtered("--scrub", stdin=xplane.space(program)).replace(b"metadata", b"")


@pytest.mark.parametrize("path", [DETAILED, JAX], ids=lambda p: p.name)
def test_scrubbing_changes_no_result(path):
    args = "--by", "step,device,op,name"
    assert rows("kstats", *args, stdin=filtered("--scrub", path)) == rows("kstats", *args, path)
