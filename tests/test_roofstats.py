"""roofstats: costs worked by hand, peaks, and what is said where either is unknown."""

import math

import pytest

from support import RECORDED, hlo, rows, run
from support import xplane as x
from support.chrome import kernel, launch, memcpy, op, step, trace

H200 = {"id": 0, "name": "NVIDIA H200"}
BF16, F32, FP8 = "c10::BFloat16", "float", "c10::Float8_e4m3fn"
DETAILED = RECORDED / "torch-h200-detailed.trace.json.gz"


def described(name, ts, dur, *inputs, strides=None):
    """An input is (type, *dims) for a tensor, and a string for anything else."""
    args = {
        "Input Dims": [[] if isinstance(each, str) else list(each[1:]) for each in inputs],
        "Input type": ["Scalar" if isinstance(each, str) else each[0] for each in inputs],
        "Concrete Inputs": [each if isinstance(each, str) else "" for each in inputs],
    }
    return op(name, ts, dur, **args, **({"Input Strides": strides} if strides else {}))


def one_call(name, *inputs, work="k", device=H200, **how):
    events = [described(name, 10, 9, *inputs, **how), launch(1, 11)]
    return trace([*events, kernel(work, 30, 100, correlation=1)], deviceProperties=[device])


def only(*args, **how):
    (row,) = rows("roofstats", *args, **how)
    return row


QKV = [(BF16, 2, 8, 100, 16), (BF16, 2, 2, 50, 16), (BF16, 2, 2, 50, 32)]
ATTENDED = 2 * (25_600 + 3200 + 6400 + 51_200)
CONV = [(F32, 2, 4, 10, 10), (F32, 8, 2, 3, 3)]
GRADIENT = [(F32, 2, 8, 8, 8), *CONV, "[8]", "[1, 1]", "[0, 0]", "[1, 1]", "False", "[0, 0]", "2"]
CASES = {
    "mm": ([(F32, 3, 5), (F32, 5, 7)], 2 * 3 * 5 * 7, 4 * (15 + 35 + 21)),
    "addmm": ([(BF16, 7), (BF16, 3, 5), (BF16, 5, 7)], 210, 2 * (7 + 15 + 35 + 21)),
    "bmm": ([(F32, 2, 3, 5), (F32, 2, 5, 7)], 420, 8 * (15 + 35 + 21)),
    "_scaled_mm": ([(FP8, 16, 32), (FP8, 32, 8)], 8192, 512 + 256 + 2 * 128),
    "convolution": (
        [*CONV, "", "[2, 2]", "[1, 1]", "[1, 1]", "False", "[0, 0]", "2"],
        2 * (2 * 8 * 5 * 5) * 18,
        4 * (800 + 144 + 400),
    ),
    "convolution_backward": (
        [*GRADIENT, "[False, True, False]"],
        2 * 1024 * 18,
        4 * (1024 + 800 + 144),
    ),
    "_scaled_dot_product_flash_attention": (
        [*QKV, "0.", "True"],
        2 * 8 * 100 * 50 * 48,
        ATTENDED,
    ),
    "_scaled_dot_product_flash_attention_backward": (
        [(BF16, 2, 8, 100, 32), *QKV, *[""] * 7, "False"],
        2 * 2 * 8 * 100 * 50 * (48 + 64),
        2 * ATTENDED,
    ),
    "add": ([(BF16, 4, 1), (F32, 6), "1"], 0, 8 + 24 + 4 * 24),
    "copy_": ([(BF16, 100), (F32, 100), "False"], 0, 600),
    "sum": ([(F32, 4, 6), "[-1]", "False"], 0, 96 + 16),
    "native_layer_norm": ([(F32, 4, 6), "[6]", (F32, 6), (F32, 6), "1e-5"], 0, 96 + 48 + 96),
}


@pytest.mark.parametrize("name", CASES)
def test_formulas(name):
    inputs, flops, size = CASES[name]
    row = only(stdin=one_call(f"aten::{name}", *inputs))
    assert (row["count"], row["time_ns"], row["flops"], row["bytes"]) == (1, 100_000, flops, size)


def test_a_dimension_of_stride_0_is_read_once():
    data = one_call("aten::mul", (F32, 4, 6), (F32, 4, 6), strides=[[6, 1], [0, 1]])
    assert only(stdin=data)["bytes"] == 96 + 24 + 96


@pytest.mark.parametrize(
    ("dtype", "work", "device", "shown", "tflops"),
    [
        (BF16, "k", H200, "bf16", 989.4),
        (F32, "sgemm", H200, "fp32", 66.9),
        (F32, "sm90_xmma_gemm_f32f32_tf32f32", H200, "tf32", 494.7),
        (FP8, "k", H200, "fp8", 1979),
        (
            BF16,
            "k",
            {"name": "", "computeMajor": 9, "computeMinor": 4, "numSms": 304},
            "bf16",
            1307.4,
        ),
        (BF16, "k", {"name": "A100-PG509", "computeMajor": 8, "numSms": 108}, "bf16", 312),
    ],
)
def test_the_floor_is_by_device_and_type(dtype, work, device, shown, tflops):
    device = {"id": 0, "totalGlobalMem": 190 << 30, **device}
    square = (dtype, 4000, 4000)
    row = only(stdin=one_call("aten::mm", square, square, work=work, device=device))
    floor = 2 * 4000**3 / tflops / 1000
    assert (row["dtype"], row["bound"]) == (shown, "compute")
    assert row["gain_ns"] == pytest.approx(100_000 - floor, abs=1)
    assert row["roof_pct"] == pytest.approx(floor / 1000, rel=1e-3)


@pytest.mark.parametrize("name", ["NVIDIA GeForce RTX 4090", "NVIDIA H200 NVL"])
def test_an_unknown_device_has_rates_but_no_floor_until_peaks_are_given(name):
    data = one_call("aten::gelu", (F32, 10**6), device={"id": 0, "name": name})
    result = run("roofstats", "--format=json", stdin=data)
    assert "--peak-gb-per-s" in result.stderr
    assert [(row["gb_per_s"], row["gain_ns"]) for row in result.json()] == [(80, None)]
    row = only("--peak-gb-per-s=160", stdin=data)
    assert (row["bound"], row["roof_pct"]) == ("memory", 50)


NESTED = trace(
    [
        step(1, 1, 999),
        op("aten::linear", 9, 30),
        described("aten::addmm", 10, 20, (BF16, 1000), (BF16, 1000, 1000), (BF16, 1000, 1000)),
        described("aten::copy_", 11, 3, (BF16, 9), (BF16, 9)),
        launch(1, 12),
        launch(2, 20),
        kernel("fill", 50, 10, correlation=1),
        kernel("gemm", 60, 30, correlation=2),
        described("aten::copy_", 100, 9, (F32, 9), (F32, 9)),
        launch(3, 101, name="cudaMemcpyAsync"),
        memcpy(110, 20, correlation=3),
        op("my::op", 200, 9),
        launch(4, 201),
        kernel("mine", 210, 40, correlation=4),
    ],
    deviceProperties=[H200],
)


def test_the_outermost_formula_owns_the_work_and_the_rest_is_unknown():
    found = rows("roofstats", "--by=name,kernel", stdin=NESTED)
    assert [(row["name"], row["time_ns"], row["flops"], row["no_formula_ns"]) for row in found] == [
        ("aten::addmm", 40_000, 2 * 10**9, 0),
        ("my::op", 40_000, None, 40_000),
        ("aten::copy_", 20_000, None, 20_000),
    ]
    assert found[0]["kernel"] == "gemm"
    assert (
        "60.0% of the 100.00 us of device time has no formula"
        in run("roofstats", stdin=NESTED).text
    )


@pytest.mark.parametrize(
    "flag", ["--name=gemm", "--name=addmm", "--exclude=my::|copy", "--end=70us"]
)
def test_a_selection_takes_whole_calls(flag):
    assert only(flag, stdin=NESTED)["time_ns"] == 40_000


def test_mfu_is_over_the_steps_and_withheld_if_much_matrix_work_is_unknown():
    assert only("--total", stdin=NESTED)["mfu_pct"] == pytest.approx(
        2e9 / 989.4e12 / 999e-6 * 100, 1e-3
    )
    assert only("--total", stdin=NESTED.replace(b"mine", b"my_sgemm"))["mfu_pct"] is None


def test_a_trace_without_shapes_gets_advice_and_no_rows():
    result = run("roofstats", "--format=json", RECORDED / "torch-h200-plain.trace.json.gz")
    assert result.json() == []
    assert "record_shapes=True" in result.stderr


def test_with_no_device_ops_have_their_own_time():
    events = [op("aten::linear", 1, 50), described("aten::mm", 5, 20, (F32, 3, 5), (F32, 5, 7))]
    found = rows("roofstats", "--by=name", stdin=trace(events))
    assert {row["name"]: (row["time_ns"], row["flops"]) for row in found} == {
        "aten::linear": (30_000, None),
        "aten::mm": (20_000, 210),
    }


@pytest.mark.parametrize("dims", [[2**62, 2**62], [-3, 5], [0, 0], [], [[1], [2]], ["x", None]])
def test_impossible_shapes_have_no_formula(dims):
    assert rows("roofstats", stdin=one_call("aten::mm", (F32, *dims), (F32, *dims))) == []


@pytest.mark.parametrize("copy", [None, "chrome", "xplane"])
def test_xla_costs_come_from_the_program(copy):
    data = hlo.recording()
    if copy:
        data = run("mltrace-convert", stdin=data).stdout
        data = run("mltrace-convert", "--to", copy, stdin=data).stdout
    found = rows("roofstats", "--by=name,kernel", "--device=0", stdin=data)
    figures = ("kernel", "count", "time_ns", "flops", "bytes")
    assert {row["name"]: tuple(row[name] for name in figures) for row in found} == {
        "fusion.1": ("fusion_1", 2, 10_000, 2 * 2 * 64 * 32 * 16, 2 * 2 * (2048 + 512 + 1024)),
        "custom-call.2": ("gemm", 1, 9000, 2 * 20 * 30 * 10, 4 * (200 + 300 + 600)),
        "conv.3": ("implicit_conv", 1, 5000, 2 * 768 * 36, 2 * (512 + 216 + 768)),
        "mine.4": ("my_kernel", 1, 3000, None, None),
        "all-gather.5": ("ncclDevKernel_AllGather", 1, 10_000, None, None),
    }


def test_a_tpu_states_its_costs_and_peaks():
    def stated(name, start, category):
        stats = {"flops": 4 * 10**9, "bytes_accessed": 10**6, "hlo_category": category}
        return x.event(name, start, 10**8, shared_stats=stats)

    ops = [stated("fusion", 10, "convolution fusion"), stated("copy-done", 10**9, "copy-done")]
    peaks = {"peak_teraflops_per_second": 100.0, "peak_hbm_bw_gigabytes_per_second": 1000.0}
    found = rows("roofstats", stdin=x.space(x.tpu(x.line("XLA Ops", *ops), **peaks)))
    assert [(row["name"], row["roof_pct"]) for row in found] == [
        ("fusion", 40),
        ("copy-done", None),
    ]


def test_real_recordings():
    """The FLOPs are those of the models in testdata/README.md, counted by hand."""
    assert only("--total", RECORDED / "jax-h200-gpt.xplane.pb")["flops"] == 4 * 12_079_595_520
    assert only("--total", DETAILED)["flops"] == 21_206_401_024
    work = sum(row["total_ns"] for row in rows("kstats", "--kind=kernel,memcpy,memset", DETAILED))
    for keys in "name,shape,dtype", "layer,pass", "step,class":
        found = rows("roofstats", "--by", keys, DETAILED)
        assert math.isclose(sum(row["time_ns"] for row in found), work, abs_tol=len(found))
