"""Saved states merge to what one run gives, and those of released versions stay readable."""

import itertools
import json

import pytest

from support import DAMAGED, RECORDED, ROOT, chrome, every_field, rows, run

TRACES = [
    RECORDED / "torch-h200-ddp.rank0.trace.json.gz",
    RECORDED / "torch-h200-ddp.rank1.trace.json.gz",
    RECORDED / "jax-h200-gpt.xplane.pb",
    RECORDED / "torch-h200-detailed.trace.json.gz",
]
STATES = ROOT / "testdata/states"
QUESTIONS = [
    "kstats",
    "kstats --short --by=name,file,rank,device,stream,grid,block,step,op,module,class",
    "kstats --kind=kernel,memcpy --min-dur=2us --columns=+registers,occupancy_pct,gb_per_s",
    "opstats",
    "opstats --by=shape,stack,rank,step",
    "opstats --top-level --total",
    "stepstats",
    "stepstats --total",
    "stepstats --gaps=25",
    "stepstats --stragglers",
    "roofstats --by=name,shape,dtype,kernel,rank --columns=+mfu_pct,floor_ns,peak_gb_per_s",
    "commstats",
    "commstats --each --by=step,rank,collective,bytes",
    "pathstats",
    "pathstats --by=part,name",
    "pathstats --syncs",
    "memstats",
    "memstats --by=layer,op",
    "memstats --timeline --points=9",
]


@pytest.fixture
def state(tmp_path):
    numbers = itertools.count()

    def saved(command, *inputs, **how):
        path = tmp_path / f"{next(numbers)}.state"
        run(*command.split(), "--save-state", path, *inputs, **how)
        return path

    return saved


@pytest.mark.parametrize("command", QUESTIONS)
def test_any_split_gives_the_table_of_one_run(state, command):
    whole = rows(*command.split(), *TRACES)
    a, b, c, d = (state(command, trace) for trace in TRACES)
    assert whole
    assert rows(*command.split(), a, b, c, d) == whole
    assert rows(*command.split(), state(command, a, b), state(command, c, d)) == whole
    assert rows(*command.split(), TRACES[0], b, state(command, c, TRACES[3])) == whole


@pytest.mark.parametrize(
    ("saved", "asked"),
    [
        ("kstats --by=name,class,step", "kstats --by=class"),
        ("opstats --by=shape,rank", "opstats"),
        ("opstats", "opstats --total"),
        ("stepstats --total", "stepstats"),
        ("stepstats", "stepstats --total"),
        ("stepstats", "stepstats --stragglers"),
        ("stepstats", "stepstats --gaps=3"),
    ],
)
def test_a_state_serves_coarser_questions(state, saved, asked):
    assert rows(*asked.split(), state(saved, *TRACES)) == rows(*asked.split(), *TRACES)


@pytest.mark.parametrize("command", QUESTIONS[::3])
def test_saving_changes_nothing_and_gives_the_same_bytes(state, command):
    path = state(command, TRACES[0])
    again = run(*command.split(), "--save-state=-", "--threads=1", TRACES[0]).stdout
    assert again == path.read_bytes()
    assert rows(*command.split(), f"--save-state={path}", TRACES[0]) == rows(
        *command.split(), TRACES[0]
    )


def test_nothing_is_rounded(state, save):
    part = state("kstats", save(chrome.trace([chrome.kernel("k", 1, 0.0004)])))
    assert rows("kstats", *[part] * 10)[0]["total_ns"] == 4


@pytest.mark.parametrize(
    ("saved", "asked", "status", "says"),
    [
        ("kstats", "kstats --by=rank", 2, "without a key"),
        ("kstats --short", "kstats", 2, "with --short"),
        ("kstats", "kstats --columns=registers", 2, "columns on request"),
        ("kstats", "kstats --name=gemm", 2, "cannot be selected from again"),
        ("opstats --top-level", "opstats", 2, "with --top-level"),
        ("stepstats", "stepstats --gaps=50", 2, "fewer --gaps"),
        ("stepstats", "stepstats --step-marker=forward", 2, "--step-marker"),
        ("kstats", "opstats", 1, "saved by kstats"),
        ("kstats", "mltrace-convert", 1, "saved state"),
    ],
)
def test_what_a_state_cannot_answer_is_refused(state, saved, asked, status, says):
    done = run(*asked.split(), state(saved, TRACES[0]), status=status)
    assert says in done.stderr
    assert not done.stdout


def test_different_selections_do_not_merge(state):
    narrow = state("kstats --name=gemm|nvjet", TRACES[0])
    assert rows("kstats", narrow) == rows("kstats", "--name=gemm|nvjet", TRACES[0])
    run("kstats", narrow, state("kstats", TRACES[1]), status=2)
    run("kstats", narrow, TRACES[1], status=2)


def test_partial_input_stays_partial(state):
    path = state("kstats", DAMAGED / "D08-cut-in-event.json", status=3)
    assert "D08-cut-in-event.json: the file is cut short" in run("kstats", path, status=3).stderr
    run("kstats", "--strict", path, status=1)


def test_a_damaged_or_newer_state_is_refused(state):
    whole = state("kstats", TRACES[0]).read_bytes()
    flipped = whole[:500] + bytes([whole[500] ^ 1]) + whole[501:]
    for damaged in whole[:12], whole[:500], whole[:-1], flipped, whole + whole:
        assert "damaged" in run("kstats", stdin=damaged, status=1).stderr
    assert "newer" in run("kstats", stdin=whole[:11] + b"\x7f" + whole[12:], status=1).stderr


@pytest.mark.parametrize("name", sorted(path.name for path in STATES.glob("*.state")))
def test_released_versions_stay_readable(name):
    for flags, table in json.loads((STATES / name).with_suffix(".json").read_text()).items():
        found = rows(name.split(".")[0], *flags.split(), STATES / name)
        assert [{column: row[column] for column in table[0]} for row in found] == table


@pytest.mark.parametrize("tool", every_field.QUESTIONS)
def test_a_state_keeps_every_field(state, tmp_path, tool):
    traces = [tmp_path / name for name in every_field.write_job(tmp_path)]
    saved = state(f"{tool} {every_field.SAVED_WITH[tool]}", *traces)
    kinds = ["--kind=kernel,memcpy"] if tool == "kstats" else []
    for flags in map(str.split, every_field.QUESTIONS[tool]):
        assert rows(tool, *flags, saved) == rows(tool, *flags, *kinds, *traces)


def test_a_refusal_names_the_state_once(tmp_path):
    state = tmp_path / "kernels.state"
    run("kstats", "--save-state", state, RECORDED / "torch-h200-graph.trace.json.gz")
    assert run("opstats", state, status=1).stderr.count(state.name) == 1
