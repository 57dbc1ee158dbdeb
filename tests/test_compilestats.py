"""compilestats on saved traces."""

import json

import pytest

from support import RECORDED, ROOT, chrome, rows, run, xplane
from support.torch_trace import artifact, phase, record

LOG = ROOT / "testdata/compile/train.log.gz"
FUNCTIONS = {
    "entire_frame_compile": "_compile.compile_inner",
    "backend_compile": "OutputGraph.call_user_compiler",
    "entire_backward_compile": "backward._backward_impl",
}


def sums(*args, key="phase", **how):
    """{key: (count, total, self)} in microseconds."""
    table = rows("compilestats", "--by", key, *args, **how)
    return {row[key]: (row["count"], row["total_ns"] / 1e3, row["self_ns"] / 1e3) for row in table}


def frames(*args, **how):
    return {row["frame"]: row for row in rows("compilestats", "--by", "frame", *args, **how)}


def test_totals_are_pytorchs():
    theirs = json.loads(LOG.with_name("train.times.json").read_text())
    ours = sums(LOG)
    assert len(ours) == 13
    for name in ours.keys() - {"dynamo"}:
        times = theirs[FUNCTIONS.get(name, name)]
        # The log's times are doubles, which are a quarter of a microsecond apart.
        assert ours[name][:2] == (len(times), pytest.approx(sum(times) * 1e6, abs=len(times)))
    whole = ours["dynamo"][1] + ours["entire_backward_compile"][1]
    assert sum(row[2] for row in ours.values()) == pytest.approx(whole)
    assert sum(row[1] for row in sums(LOG, key="frame").values()) == pytest.approx(whole)


def test_what_is_known_of_each_frame():
    found = frames(LOG)
    facts = {key: (r["outcome"], r["recompiles"], r["graph_breaks"]) for key, r in found.items()}
    assert facts == {
        "0/0": ("compiled", 0, 1),
        "0/1": ("compiled", 1, 1),
        "1/0": ("compiled", 0, 0),
        "1/1": ("compiled", 1, 0),
        "2/0": ("failed", 0, 0),
    }
    assert found["0/1"]["source"] == "step (./record.py:24)"
    assert found["0/1"]["recompile_reason"].endswith("at index 0. expected 4, actual 8")
    assert found["0/0"]["recompile_reason"] is None
    assert "./record.py:27" in found["0/0"]["graph_break_reason"]
    assert found["2/0"]["failure"].endswith("RuntimeError: this backend takes nothing")
    assert "8 profiled, 1 failed, 0 ignored." in run("compilestats", LOG).text


def test_caches_skipped_frames_and_lists_of_reasons():
    log = phase(
        "dynamo",
        0,
        9,
        artifact("aotautograd_cache_miss", "{}"),
        artifact("fx_graph_cache_hit", "{}") * 2,
        artifact("fx_graph_cache_bypass", "{}"),
        artifact("recompile_reasons", '[\n"0/0: L[\\"x\\"] == 1",\n"0/1: b"\n]'),
        record("compilation_metrics", {"fail_type": None, "has_guarded_code": False}, "0/0"),
    )
    row = frames(stdin=log)["0/0"]
    assert (row["cache_hits"], row["cache_misses"], row["outcome"]) == (2, 1, "skipped")
    assert row["recompile_reason"] == '0/0: L["x"] == 1; 0/1: b'


def test_compiled_autograd():
    outcome = record("compilation_metrics", {}, "1/0", compiled_autograd_id=2)
    assert (
        frames(stdin=phase("a", 0, 9, outcome, frame="!2/1/0"))["!2/1/0"]["outcome"] == "compiled"
    )


def test_a_phase_inside_itself_counts_once():
    log = phase("a", 0, 100, phase("b", 10, 60, phase("a", 20, 50))) + phase("a", 100, 101)
    assert sums(stdin=log) == {"a": (2, 101, 81), "b": (1, 50, 20)}
    assert sums("--name", "b", stdin=log) == {"b": (1, 50, 20)}
    assert sums("--start", "100us", stdin=log) == {"a": (1, 1, 1)}
    assert sums("--within", "b", "--name", "a", stdin=log) == {"a": (1, 30, 30)}


def test_a_compile_inside_another():
    inner = phase("entire_frame_compile", 10, 40, phase("c", 11, 12, frame="None"), frame="1/0")
    log = phase("entire_frame_compile", 0, 100, inner)
    assert sums(stdin=log, key="frame") == {"0/0": (1, 100, 70), "1/0": (1, 30, 30)}
    assert "1 profiled, 0 failed, 1 ignored." in run("compilestats", stdin=log).text


@pytest.mark.parametrize(
    ("pattern", "wanted"),
    [
        ("1", {"1/0", "10/0"}),
        ("1/.*", {"1/0"}),
        ("/1", set()),
        ("0/1|1/0", {"0/1", "1/0"}),
        ("None", {None}),
    ],
)
def test_frames_match_at_the_start(pattern, wanted):
    ids = ["0/1", "1/0", "10/0", "None"]
    log = "".join(phase("entire_frame_compile", i, i + 1, frame=f) for i, f in enumerate(ids))
    assert frames("--frame", pattern, stdin=log).keys() == wanted
    foot = f"{len(wanted)} profiled, 0 failed, 0 ignored; {4 - len(wanted)} left out"
    assert not wanted or foot in run("compilestats", "--frame", pattern, stdin=log).text


def labelled(name, ts, dur, function=None, frame="0/0", twin=True):
    fields = f"fn_name={function}, " if function else ""
    events = [
        chrome.op(name, ts, dur),
        chrome.op("PythonDispatchMode", ts + 0.1, 0.3),
        chrome.annotation(f"{name}_data: {fields}compile_id={frame}", ts + 0.2, 0.3),
        chrome.op("PythonDispatchMode", ts + 0.6, 0.1),
    ]
    return events + [chrome.op(f"{function or name} (dynamo_timed)", ts + 1, dur - 2)] * twin


def test_kineto_writes_a_phase_twice():
    events = [
        *labelled("dynamo", 10, 100, twin=False),
        *labelled("new_phase", 20, 50, "some.function"),
        chrome.op("aten::add", 30, 5),
        *labelled("tracing", 40, 10),
        *labelled("autotune", 200, 7, frame="1/0"),
        chrome.annotation("load_data: batch 1", 300, 5),
    ]
    trace = chrome.trace(reversed(events))
    assert sums(stdin=trace) == {
        "dynamo": (1, 100, 50),
        "new_phase": (1, 50, 40),
        "tracing": (1, 10, 10),
        "autotune": (1, 7, 7),
    }
    assert sums(stdin=trace, key="frame") == {"0/0": (1, 100, 100), "1/0": (1, 7, 7)}


def test_kineto_before_labels():
    events = [
        chrome.annotation("_compile.compile_inner (dynamo_timed)", 10, 100),
        chrome.annotation("compile_fx_inner (dynamo_timed)", 20, 30),
        chrome.span("compile_fx_inner (dynamo_timed)", 20, 30, "gpu_user_annotation", 0, 7),
    ]
    assert sums(stdin=chrome.trace(events)) == {
        "entire_frame_compile": (1, 100, 70),
        "inductor_compile": (1, 30, 30),
    }


def test_xla():
    def span(name, start, length, **stats):
        return xplane.event(name, start * 10**6, length * 10**6, **stats)

    python = xplane.line(
        "python",
        span("PjitFunction(f)", 0, 200),
        span("trace_to_jaxpr_dynamic", 1, 9),
        span("PjitFunction(sin)", 2, 3),
        span("lower_sharding_computation", 10, 20),
        span("backend_compile_and_load", 30, 100),
        span("ExecuteReplicated.__call__", 140, 50),
    )
    helper = xplane.line(
        "pool",
        span("PjRtCpuClient::Compile", 35, 90),
        span("simplification", 40, 30),
        span("simplification (jit_f)", 41, 28, module="jit_f"),
        span("algsimp", 42, 8),
    )
    space = xplane.space(xplane.host(python, helper, xplane.line("loader", span("read", 50, 9))))
    assert sums(stdin=space) == {
        "trace_to_jaxpr_dynamic": (1, 9, 9),
        "lower_sharding_computation": (1, 20, 20),
        "backend_compile_and_load": (1, 100, 10),
        "PjRtCpuClient::Compile": (1, 90, 60),
        "simplification": (1, 30, 22),
        "algsimp": (1, 8, 8),
    }
    assert sums(stdin=space, key="frame") == {"jit_f": (3, 129, 129)}
    assert "1 profiled, 0 failed, 0 ignored." in run("compilestats", stdin=space).text
    assert sums(stdin=run("xplane2json", stdin=space).stdout) == sums(stdin=space)


def test_xla_recompiles(save):
    def span(name, start, length, **stats):
        return xplane.event(name, start * 10**6, length * 10**6, **stats)

    def call(function, start, *inside):
        return [
            span(f"PjitFunction({function})", start, 90),
            span("trace_to_jaxpr_dynamic", start + 1, 20),
            *inside,
            span("backend_compile_and_load", start + 30, 50),
        ]

    def ahead_of_time(start):
        passes = "CpuCompiler::RunHloPasses", "CpuCompiler::RunBackend"
        return [
            span("backend_compile_and_load", start, 50),
            *(span(name, start + 1 + 10 * n, 9, module="jit_h") for n, name in enumerate(passes)),
        ]

    while_tracing = span("backend_compile_and_load", 305, 5)
    events = [*call("f", 0), *call("f", 100), *call("f", 200), *call("g", 300, while_tracing)]
    events += [*ahead_of_time(400), *ahead_of_time(500)]
    space = xplane.space(xplane.host(xplane.line("python", *events)))
    wanted = {"jit_f": 2, "jit_g": 0, "jit_h": 1, None: None}
    other_host = xplane.space(xplane.host(xplane.line("python", *call("f", 0), *call("g", 100))))
    for paths in [save(space, "a.xplane.pb")], [save(space, "a"), save(other_host, "b")]:
        assert {name: row["recompiles"] for name, row in frames(*paths).items()} == wanted
    assert "recompiles" in run("compilestats", "--by", "frame", stdin=space).text.lower()


def test_an_empty_answer_says_why():
    done = run("compilestats", "--format=json", RECORDED / "torch-h200-plain.trace.json.gz")
    assert done.json() == [] and "nothing was compiled" in done.stderr
    assert "matches no phase" in run("compilestats", "--frame=9", LOG).stderr


@pytest.mark.parametrize("option", ["--by=step", "--frame=a)|(b", "--kind=op", "--rate=5"])
def test_usage(option):
    assert option.split("=")[0] in run("compilestats", option, LOG, status=2).stderr
