"""What kstats computes: its columns, keys and names."""

import math
import random
import statistics

import pytest

from support import RECORDED, chrome, kernel_totals, rows, run, xplane
from support.protobuf import field


def of_kernels(*args, kernels):
    return rows("kstats", *args, stdin=chrome.trace(kernels))


@pytest.mark.parametrize("seed", range(5))
def test_statistics_match_a_plain_computation(seed):
    dice = random.Random(seed)
    times = {
        f"k{i}": [int(dice.lognormvariate(dice.uniform(3, 14), 1)) + 1 for _ in range(count)]
        for i, count in enumerate([1, 2, 3, 20, 21, 1000])
    }
    kernels = [
        chrome.kernel(name, 1e6 * (place + 1), ns / 1000, stream=len(each))
        for name, each in times.items()
        for place, ns in enumerate(each)
    ]
    for row in of_kernels(kernels=kernels):
        each = sorted(times[row["name"]])
        assert (row["count"], row["total_ns"]) == (len(each), sum(each))
        assert (row["min_ns"], row["max_ns"]) == (each[0], each[-1])
        assert row["mean_ns"] == pytest.approx(statistics.mean(each), abs=0.5)
        assert row["stddev_ns"] == pytest.approx(
            statistics.stdev(each) if each[1:] else 0, abs=0.51
        )
        for percent in 50, 95:
            exact = each[math.ceil(len(each) * percent / 100) - 1]
            assert row[f"p{percent}_ns"] == pytest.approx(exact, rel=0.005)


def test_sums_are_rounded_once():
    (row,) = of_kernels(kernels=[chrome.kernel("k", i + 1, 0.0004) for i in range(1000)])
    assert row["total_ns"] == 400


def test_long_kernels_keep_an_exact_spread():
    kernels = [chrome.kernel("k", 1, 4 * 10**12 + i, stream=i) for i in (0, 1, 2)]
    (row,) = of_kernels(kernels=kernels)
    assert (row["total_ns"], row["stddev_ns"]) == (12 * 10**15 + 3000, 1000)


def test_a_total_beyond_64_bits_is_refused():
    kernels = [chrome.kernel("k", 1, 4 * 10**12, stream=i) for i in range(2400)]
    assert not run("kstats", stdin=chrome.trace(kernels), status=1).stdout


def test_an_event_without_times_counts_but_is_not_averaged():
    (row,) = of_kernels(kernels=[chrome.kernel("k", 0, 0), chrome.kernel("k", 50, 4)])
    assert (row["count"], row["min_ns"], row["mean_ns"]) == (2, 4000, 4000)


def test_keys_and_resources_of_kineto():
    shape = {"grid": [8, 4, 1], "block": [128, 1, 1], "registers per thread": 40}
    shape |= {"shared memory": 1024, "est. achieved occupancy %": 25}
    kernels = [chrome.kernel("k", 1, 2, device=3, stream=9, **shape), chrome.kernel("bare", 9, 1)]
    columns = "--columns=device,stream,grid,block,registers,shared_bytes,occupancy_pct"
    table = of_kernels("--by=device,stream,grid,block", columns, kernels=kernels)
    assert [list(row.values()) for row in table] == [
        [3, 9, "8x4x1", "128x1x1", 40, 1024, 25],
        [0, 7, None, None, None, None, None],
    ]


def test_keys_and_resources_of_an_xplane():
    details = "regs:32 static_shared:16 dynamic_shared:48 grid:8,1,1 block:64,2,1 occ_pct:87.5"
    kernel = xplane.kernel("k", 0, 5000, kernel_details=details, hlo_module=xplane.Ref("jit_f"))
    trace = xplane.space(xplane.gpu(xplane.stream(kernel, number=14), device=2))
    keys = "device,stream,grid,block,module"
    columns = f"--columns={keys},registers,shared_bytes,occupancy_pct"
    (row,) = rows("kstats", f"--by={keys}", columns, stdin=trace)
    assert list(row.values()) == [2, 14, "8x1x1", "64x2x1", "jit_f", 32, 64, 87.5]


def test_copies_have_bytes_and_bandwidth():
    copies = [chrome.memcpy(1, 1, bytes=3000), chrome.memcpy(5, 3, bytes=5000)]
    (row,) = of_kernels("--kind=memcpy", "--columns=bytes,gb_per_s", kernels=copies)
    assert row == {"bytes": 8000, "gb_per_s": 2}


def test_rank_may_follow_the_events_and_falls_back_on_the_place(save):
    events = chrome.trace([chrome.kernel("k", 1, 1)])
    late = save(events[:-1] + b',"distributedInfo":{"rank":5}}', "late.json")
    table = rows("kstats", "--by=rank,file", "--sort=rank", late, none := save(events, "none.json"))
    assert [(row["rank"], row["file"]) for row in table] == [(1, str(none)), (5, str(late))]


@pytest.mark.parametrize(
    ("name", "short"),
    [
        ("void at::native::reduce_kernel<512, Op<a, b>>(Op<a, b>)", "at::native::reduce_kernel"),
        ("void at::(anonymous namespace)::norm<float>(int, float*)", "at::norm"),
        ("std::enable_if<true, void>::type internal::gemvx<int>(P)", "internal::gemvx"),
        (
            "void cutlass::Kernel2<cutlass_80_tensorop_gemm>(P)",
            "cutlass::Kernel2<cutlass_80_tensorop_gemm>",
        ),
        ("_ZN2at6native6reduceIfLi4EEEvPT_.kd", "at::native::reduce"),
        ("Memcpy HtoD (Pinned -> Device)", "Memcpy HtoD (Pinned -> Device)"),
        ("unbalanced<a(b", "unbalanced<a(b"),
        ("_Znot_mangled", "_Znot_mangled"),
    ],
)
def test_short_names(name, short):
    assert of_kernels("--short", kernels=[chrome.kernel(name, 1, 1)])[0]["name"] == short


def test_short_names_share_a_row():
    kernels = [chrome.kernel("void f<1>(int)", 1, 1), chrome.kernel("void f<2>(int)", 5, 2)]
    assert kernel_totals("--short", stdin=chrome.trace(kernels)) == {"f": (2, 3000)}


def test_a_mangled_name_that_expands_without_bound_is_left_alone():
    doubling = "".join(f"S_IS{level:X}_S{level:X}_E" for level in range(16))
    name = f"_Z1fI1AIiiE{doubling}Evv".replace("S_I", "S0_I")
    assert len(of_kernels("--short", kernels=[chrome.kernel(name, 1, 1)])[0]["name"]) < 70_000


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("ncclDevKernel_AllReduce_Sum_f32_RING_LL", "comm"),
        ("all-gather.3", "comm"),
        ("void pytorch_flash::flash_fwd_kernel<cutlass::bfloat16_t>", "attention"),
        ("sm90_xmma_fprop_implicit_gemm_bf16", "conv"),
        ("Cijk_Ailk_Bljk_BBS_BH_MT128x128x64", "gemm"),
        ("nvjet_sm90_tst_64x64_64x13_2x1_v_bz_NNT", "gemm"),
        ("void at::native::reduce_kernel<512, 1>", "reduce"),
        ("loop_convert_fusion", "elementwise"),
        ("void at::native::vectorized_elementwise_kernel<4, GeluKernel>", "elementwise"),
        ("my_kernel", "other"),
    ],
)
def test_classes(name, kind):
    assert of_kernels("--by=class", kernels=[chrome.kernel(name, 1, 1)])[0]["class"] == kind


def tpu_op(name, offset, duration, clock_offset, clock_duration):
    clock = {"device_offset_ps": clock_offset, "device_duration_ps": clock_duration}
    return xplane.event(f"%{name} = f32[] op()", offset, duration, display_name=name, **clock)


@pytest.mark.parametrize("order", [1, -1])
def test_nested_tpu_ops_cost_their_self_time_on_the_devices_clock(order):
    ops = [
        tpu_op("while", 0, 99_000, 0, 100_000),
        tpu_op("call", 9000, 50_000, 10_000, 60_000),
        tpu_op("dot", 20_000, 1000, 20_000, 25_000),
        tpu_op("dot", 80_000, 1000, 80_000, 5000),
    ]
    trace = xplane.space(
        xplane.tpu(
            xplane.line("XLA Modules", xplane.event("jit_f(1)", 0, 100_000)),
            xplane.line("XLA Ops", *ops[::order]),
            xplane.line("Async XLA Ops", xplane.event("copy-start", 0, 70_000)),
        )
    )
    wanted = {"while": (1, 35), "call": (1, 35), "dot": (2, 30)}
    assert kernel_totals(stdin=trace) == wanted
    assert kernel_totals("--name=while", stdin=trace) == {"while": (1, 35)}
    assert kernel_totals(stdin=run("xplane2json", stdin=trace).stdout) == wanted


def test_threads_whose_ids_share_32_bits_do_not_nest():
    outer = xplane.line("a", xplane.event("outer", 0, 9000, hlo_op="o"), line_id=5)
    inner = xplane.line("b", xplane.event("inner", 1000, 2000, hlo_op="i"), line_id=5 + 2**32)
    trace = xplane.space(xplane.host(outer, inner))
    assert kernel_totals(stdin=trace) == {"outer": (1, 9), "inner": (1, 2)}


def test_an_aggregate_counts_all_its_occurrences():
    event = field(1, 1) + field(5, 3) + field(3, 10_000) + field(4, field(1, 1) + field(5, "x"))
    names = b"".join(
        field(number, field(1, 1) + field(2, field(2, name)))
        for number, name in ((4, "k"), (5, "kernel_details"))
    )
    line = field(2, "Stream #1") + field(4, event)
    trace = field(1, field(2, "/device:GPU:0") + field(3, line) + names)
    assert kernel_totals(stdin=trace) == {"k": (3, 10)}
    assert kernel_totals(stdin=run("xplane2json", stdin=trace).stdout) == {"k": (3, 10)}


def test_ordinary_overlap_brings_no_warning():
    assert not run("kstats", RECORDED / "jax-h200-gpt.xplane.pb").stderr


def test_a_trace_without_kernels_says_what_to_run():
    done = run("kstats", "--format=json", RECORDED / "torch-h200-legacy.trace.json.gz")
    assert done.json() == []
    assert "no kernels" in done.stderr
    assert "opstats" in done.stderr
