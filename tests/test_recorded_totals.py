"""Totals of real recordings, against what JAX and PyTorch said of them."""

from collections import Counter

import pytest

from support import RECORDED, answers, kernel_totals, rows

DEVICE_WORK = ("--kind", "kernel,memcpy,memset")


def jax_device_totals(recording):
    counts, times = Counter(), Counter()
    for line in answers(recording)["planes"]["/device:GPU:0"]:
        for name, figures in line["by_name"].items():
            counts[name] += figures["count"]
            times[name] += round(figures["total_ns"])
    return {name: (counts[name], times[name]) for name in counts}


@pytest.mark.parametrize("suffix", ["xplane.pb", "trace.json.gz"])
def test_jax_device_work_is_what_profile_data_says(suffix):
    totals = kernel_totals(*DEVICE_WORK, RECORDED / f"jax-h200-gpt.{suffix}")
    assert totals == jax_device_totals("jax-h200-gpt")


@pytest.mark.parametrize("recording", ["jax-h200-gpt", "jax-cpu-gpt"])
def test_an_xplane_and_its_json_twin_have_the_same_kernels(recording):
    totals = kernel_totals(RECORDED / f"{recording}.xplane.pb")
    assert len(totals) > 20
    assert kernel_totals(RECORDED / f"{recording}.trace.json.gz") == totals


def test_every_host_event_of_an_xplane_is_read():
    kinds = "kernel,memcpy,memset,launch,op,annotation,python,step,derived,counter,instant,other"
    table = rows("kstats", "--kind", kinds, RECORDED / "jax-cpu-gpt.xplane.pb")
    lines = answers("jax-cpu-gpt")["planes"]["/host:CPU"]
    assert sum(row["count"] for row in table) == sum(line["events"] for line in lines)


@pytest.mark.parametrize("scene", ["plain", "detailed", "graph", "ddp.rank0", "ddp.rank1"])
def test_torch_device_work_is_what_key_averages_says(scene):
    wanted = {
        row["name"]: (row["count"], round(row["device_time_total"] * 1000))
        for row in answers(f"torch-h200-{scene}")["key_averages"]
        if row["device_type"] == "CUDA" and not row["is_user_annotation"]
    }
    assert wanted
    assert kernel_totals(*DEVICE_WORK, RECORDED / f"torch-h200-{scene}.trace.json.gz") == wanted
