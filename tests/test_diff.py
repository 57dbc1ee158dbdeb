import statistics

import pytest

from support import RECORDED, chrome, kernel_totals, rows, run

PLAIN = RECORDED / "torch-h200-plain.trace.json.gz"
JAX = RECORDED / "jax-h200-gpt.xplane.pb"


def stepped(*steps, outside=()):
    """One dict of kernel name to microseconds for each step."""
    events = [chrome.kernel(name, 1, dur) for name, dur in outside]
    for number, kernels in enumerate(steps, 1):
        events.append(chrome.step(number, 10_000 * number, 9000))
        for place, (name, dur) in enumerate(kernels.items()):
            start, correlation = 10_000 * number + 1000 * place, 100 * number + place
            events += [
                chrome.op(f"op_{name}", start + 1, 5),
                chrome.launch(correlation, start + 2),
                chrome.kernel(name, start + 10, dur, correlation=correlation),
            ]
    return chrome.trace(events)


@pytest.fixture
def pair(save):
    return lambda a, b: (save(a, "a.json"), save(b, "b.json"))


def test_each_side_is_its_kstats_across_formats():
    table = rows("mltrace-diff", PLAIN, JAX)
    for side, path in ("a", PLAIN), ("b", JAX):
        found = {r["name"]: (r[f"count_{side}"], r[f"total_{side}_ns"]) for r in table}
        assert {name: row for name, row in found.items() if row[0]} == kernel_totals(path)
    sizes = [abs(row["delta_ns"]) for row in table]
    assert sizes == sorted(sizes, reverse=True)


def test_classes_meet_across_frameworks():
    (gemm,) = (r for r in rows("mltrace-diff", "--by=class", PLAIN, JAX) if r["class"] == "gemm")
    assert min(gemm["count_a"], gemm["count_b"]) > 0


def test_new_gone_and_changed(pair):
    a, b = pair(stepped({"old": 5, "k": 10, "flat": 1}), stepped({"new": 7, "k": 8, "flat": 1}))
    found = [
        (r["name"], r["delta_ns"], r["delta_pct"], r["change"]) for r in rows("mltrace-diff", a, b)
    ]
    assert found == [
        ("new", 7000, None, "new"),
        ("old", -5000, -100, "gone"),
        ("k", -2000, -20, "faster"),
        ("flat", 0, 0, "same"),
    ]
    assert [r["op"] for r in rows("mltrace-diff", "--by=op", "--top=1", a, b)] == ["op_new"]


def test_spread_tells_noise_from_change(pair):
    shaky_a, shaky_b = [80, 120, 90, 110], [125, 85, 115, 95]
    a = stepped(*({"shaky": t, "steady": 50 + i % 2} for i, t in enumerate(shaky_a)))
    b = stepped(*({"shaky": t, "steady": 54 + i % 2} for i, t in enumerate(shaky_b)))
    shaky, steady = rows("mltrace-diff", *pair(a, b))
    assert (shaky["delta_ns"], shaky["change"]) == (20_000, "noise")
    assert (steady["delta_ns"], steady["change"]) == (16_000, "slower")
    assert shaky["spread_a_ns"] == round(statistics.stdev(shaky_a) * 1000)


def test_per_step_compares_runs_of_different_length(pair):
    a = stepped({"k": 10, "rare": 6}, {"k": 10}, outside=[("warm_up", 500)])
    b = stepped({"k": 11, "rare": 6}, {"k": 11}, {"k": 11}, {"k": 11}, {})
    paths = pair(a, b)
    table = rows("mltrace-diff", "--per-step", *paths)
    found = [
        (r["name"], r["count_a"], r["count_b"], r["total_a_ns"], r["total_b_ns"]) for r in table
    ]
    assert found == [("rare", 0.5, 0.25, 3000, 1500), ("k", 1, 1, 10_000, 11_000)]
    assert table[0]["spread_b_ns"] == 3000
    # Steps in which the selection finds nothing still count.
    assert rows("mltrace-diff", "--per-step", "--name=rare", *paths) == table[:1]
    assert "2 and 4 steps" in run("mltrace-diff", *paths).stderr


def test_per_step_needs_steps(pair):
    done = run(
        "mltrace-diff",
        "--per-step",
        *pair(stepped({"k": 1}), stepped(outside=[("k", 1)])),
        status=1,
    )
    assert "b.json" in done.stderr
    assert not done.stdout


@pytest.mark.parametrize(("limit", "status"), [("4.9", 4), ("5", 0), ("5.1%", 0), ("0", 4)])
def test_the_gate_is_on_the_total(pair, limit, status):
    a, b = pair(stepped({"big": 99, "small": 1}), stepped({"big": 99, "small": 6}))
    assert b"small" in run("mltrace-diff", "--max-regression", limit, a, b, status=status).stdout
    run("mltrace-diff", "--max-regression", limit, b, a)


def test_the_gate_does_not_pass_a_run_without_kernels(pair):
    a, b = pair(stepped({"k": 1}), stepped({}))
    assert "no kernels" in run("mltrace-diff", "--max-regression=5", a, b, status=1).stderr
    run("mltrace-diff", "--max-regression=5", b, a, status=4)


def test_a_run_can_be_a_pipe():
    assert rows("mltrace-diff", "-", JAX, stdin=PLAIN.read_bytes()) == rows(
        "mltrace-diff", PLAIN, JAX
    )


def on_the_host(*inner_times):
    """One step for each time: 100 us of `outer`, around that much of `inner` unless it is 0."""
    events = []
    for number, inner in enumerate(inner_times, 1):
        start = 1000 * number
        events += [chrome.step(number, start, 110), chrome.op("outer", start + 1, 100)]
        events += [chrome.op("inner", start + 2, inner)] if inner else []
    return chrome.trace(events)


@pytest.mark.parametrize("key", ["name", "op"])
def test_runs_without_kernels_compare_self_time(pair, key):
    a, b = pair(on_the_host(10, 10), on_the_host(30, 40))
    table = rows("mltrace-diff", "--by", key, "-", b, stdin=a.read_bytes())
    assert {r[key]: (r["total_a_ns"], r["total_b_ns"]) for r in table} == {
        "outer": (180_000, 130_000),
        "inner": (20_000, 70_000),
        "ProfilerStep*": (20_000, 20_000),
    }
    assert "self time" in run("mltrace-diff", "--max-regression=0", a, b).stderr


def test_self_time_per_step_counts_steps_that_lack_the_op(pair):
    paths = pair(on_the_host(10, 10), on_the_host(30, 0, 0))
    (row,) = rows("mltrace-diff", "--per-step", "--name=inner", *paths)
    assert (row["total_a_ns"], row["total_b_ns"]) == (10_000, 10_000)


@pytest.mark.parametrize("key", ["rank", "name,rank", "device", "rank,device"])
def test_a_row_of_one_rank_has_only_that_ranks_steps(tmp_path, key):
    for side, ranks in ("a", ([10, 12], [20, 20, 20])), ("b", ([10, 12], [30, 30], [5])):
        (tmp_path / side).mkdir()
        for rank, times in enumerate(ranks):
            events = []
            for number, time in enumerate(times, 1):
                start = 1000 * number
                events += [
                    chrome.step(number, start, 900),
                    chrome.launch(number, start + 1),
                    chrome.kernel("k", start + 9, time, correlation=number, device=rank),
                ]
            (tmp_path / side / f"{rank}.json").write_bytes(chrome.trace(events))
    table = rows("mltrace-diff", "--per-step", "--by", key, tmp_path / "a", tmp_path / "b")
    columns = "count_a", "total_a_ns", "total_b_ns", "spread_a_ns", "change"
    assert [tuple(row[column] for column in columns) for row in table] == [
        (1, 20_000, 30_000, 0, "slower"),
        (0, 0, 5000, None, "new"),
        (1, 11_000, 11_000, 1414, "same"),
    ]
