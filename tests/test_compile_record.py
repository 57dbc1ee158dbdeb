"""compilestats --record and --stacks. Stand-ins play PyTorch and py-spy; interop has the real."""

import csv
import json
import os
import re
import signal
import subprocess
import sys

import pytest

from support import BIN, ROOT, run
from support.torch_trace import ORIGIN_US, PID, edge, phase

COMPILER = ("_compile_inner", "/env/site-packages/torch/_dynamo/convert_frame.py")
INSIDE = "main (train.py:1);_compile_inner (torch/_dynamo/convert_frame.py:1)"

# It compiles until the sampler has attached, then does as its first argument says.
PROGRAM = f"""
import os, pathlib, signal, sys, time
sys.path.insert(0, {str(ROOT / "tests")!r})
from support.torch_trace import ORIGIN_US, edge

signal.signal(signal.SIGINT, signal.default_int_handler)

def mark(letter):
    time_us = time.time_ns() // 1000 - ORIGIN_US
    print(edge("entire_frame_compile", letter, time_us, pid=os.getpid()), end="", file=log)
    log.flush()

with open(os.environ["TORCH_TRACE"] + "/dedicated_log_torch_trace_a.log", "w") as log:
    mark("B")
    while os.environ.get("AWAIT") and not pathlib.Path("attached").exists():
        time.sleep(0.01)
    print(sys.argv[2:], sys.stdin.read(), flush=True)
    if sys.argv[1] == "crash":
        os.kill(os.getpid(), signal.SIGKILL)
    if sys.argv[1] == "hang":
        time.sleep(100)
    mark("E")
sys.exit(int(sys.argv[1]))
"""
SPY = f"""#!{sys.executable}
import json, pathlib, signal, sys
option = dict(zip(sys.argv, sys.argv[1:]))
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
print("py-spy> Sampling")
pathlib.Path("attached").write_text(option["--rate"])
signal.sigwait([signal.SIGINT])
place = {{"filename": "torch/_dynamo/x.py", "line": 3}}
frame = {{"args": place, "cat": "py-spy", "name": "f", "pid": int(option["--pid"]), "tid": 1}}
events = [{{**frame, "ph": "B", "ts": 1}}, {{**frame, "ph": "E", "ts": 1001}}]
pathlib.Path(option["--output"]).write_text(json.dumps(events))
"""


def call(function, start, end, *inside, tid=1 << 40):
    name, file = function if isinstance(function, tuple) else (function, "train.py")
    event = {"args": {"filename": file, "line": 1}, "cat": "py-spy", "name": name, "pid": PID}
    events = [
        {"ph": "B", "ts": start},
        *(e for each in inside for e in each),
        {"ph": "E", "ts": end},
    ]
    return [{**event, **each, "tid": tid} for each in events]


@pytest.fixture
def draw(save):
    def folded(log, events, *options, early_us=0):
        base_ns = (ORIGIN_US - early_us) * 1000
        save(json.dumps({"baseTimeNanoseconds": base_ns, "traceEvents": events}), "run/a.json")
        folder = save(log, "run/z.log").parent
        lines = run("compilestats", "--stacks=-", *options, folder).text.splitlines()
        return {stack: int(weight) for stack, weight in (line.rsplit(" ", 1) for line in lines)}

    return folded


TWO_COMPILES = phase("entire_frame_compile", 100, 500, phase("backend_compile", 200, 400)) + phase(
    "entire_frame_compile", 800, 900, frame="0/1"
)
SAMPLES = call(
    "main",
    1,
    1000,
    call(COMPILER, 100, 500, call("slow", 250, 450)),
    call("busy", 500, 810),
    call(COMPILER, 810, 950),
) + call(("compile_file", "torch/_inductor/cpp_builder.py"), 1, 1000, tid=2)
STACKS = {
    f"0/0;entire_frame_compile;{INSIDE}": 150,
    f"0/0;entire_frame_compile;{INSIDE};slow (train.py:1)": 50,
    f"0/0;backend_compile;{INSIDE}": 50,
    f"0/0;backend_compile;{INSIDE};slow (train.py:1)": 150,
    f"0/1;entire_frame_compile;{INSIDE}": 90,
}


@pytest.mark.parametrize("early_us", [0, 30, 150])
def test_samples_are_aligned_and_cut_at_phases(draw, early_us):
    assert draw(TWO_COMPILES, SAMPLES, early_us=early_us) == STACKS


@pytest.mark.parametrize(
    ("option", "start"), [("--frame=0/1", "0/1;"), ("--name=backend", "0/0;backend")]
)
def test_selection(draw, option, start):
    wanted = {stack: weight for stack, weight in STACKS.items() if stack.startswith(start)}
    assert draw(TWO_COMPILES, SAMPLES, option) == wanted


@pytest.mark.parametrize("closed", [1000, 950], ids=["recording-stops", "id-is-used-again"])
@pytest.mark.parametrize("last_seen", [100, 600], ids=["in-its-compile", "after-it"])
def test_a_thread_that_has_ended_is_in_no_later_compile(draw, last_seen, closed):
    ended = call(("trace", COMPILER[1]), last_seen, closed, tid=2)
    stacks = draw(TWO_COMPILES, call("main", 1, 1000, call(COMPILER, 810, 900)) + ended)
    later = {stack: weight for stack, weight in stacks.items() if stack.startswith("0/1")}
    assert later == {f"0/1;entire_frame_compile;{INSIDE}": 90}
    assert sum(stacks.values()) == (490 if last_seen == 100 else 90)


def test_an_ended_thread_does_not_get_a_compile_that_was_never_sampled(draw):
    events = call("main", 1, 1000) + call(COMPILER, 100, 1000, tid=2)
    assert {stack.split(";")[0] for stack in draw(TWO_COMPILES, events)} == {"0/0"}


def test_a_living_thread_may_compile_twice_between_two_samples(draw):
    events = call("main", 1, 1000, call(COMPILER, 100, 950))
    assert sum(draw(TWO_COMPILES, events).values()) == 500


def test_limits(draw):
    log = edge("entire_frame_compile", "B", 100)
    events = call("main", 1, 5_000_000, call(COMPILER, 100, 5_000_000, call("a", 200, 300)))
    assert sum(draw(log, events).values()) == 4_999_900
    assert draw(log, events, "--max-time=2", "--max-stack=2") == {
        f"0/0;entire_frame_compile;{INSIDE}": 1_999_900,
        f"0/0;entire_frame_compile;{INSIDE};(deeper frames)": 100,
    }


def test_a_log_alone_has_no_stacks():
    assert "no samples" in run("compilestats", "--stacks=-", stdin=TWO_COMPILES, status=1).stderr


@pytest.fixture
def scene(save, tmp_path):
    """scene(spy) gives the command's start and the keywords to run it with."""

    def prepare(spy=SPY, **env):
        if spy:
            save(spy, "bin/py-spy").chmod(0o755)
        env = {"PATH": str(tmp_path / "bin"), "AWAIT": "yes" if spy else "", **env}
        return ["--", sys.executable, save(PROGRAM, "train.py")], {"env": env, "cwd": tmp_path}

    return prepare


def results(folder):
    (found,) = folder.glob("2*")
    assert re.fullmatch(r"\d{4}(-\d\d){5}_\d+_.*", found.name)
    with (found / "phases.csv").open() as table:
        assert [row["phase"] for row in csv.DictReader(table)] == ["entire_frame_compile"]
    return found


def assert_sampled(folder):
    found = results(folder)
    stack = "0/0;entire_frame_compile;f (torch/_dynamo/x.py:3) 1000\n"
    assert (found / "stacks.folded").read_text() == stack
    assert "torch/_dynamo/x.py" in (found / "flame.html").read_text().replace("\\/", "/")


@pytest.mark.parametrize(("ending", "status"), [("0", 0), ("3", 3), ("crash", 128 + 9)])
def test_the_program_passes_through(scene, tmp_path, ending, status):
    command, how = scene()
    words = ["$HOME; `x`", "--help", ""]
    done = run(
        "compilestats", "--record", *command, ending, *words, stdin="in", status=status, **how
    )
    assert done.text == f"{words} in\n"
    assert "entire_frame_compile" in done.stderr and "py-spy>" not in done.stderr
    assert (tmp_path / "attached").read_text() == "100"
    assert_sampled(tmp_path)


def test_a_launcher(scene, tmp_path):
    (_, *command), how = scene()
    run("compilestats", "--record", "--", "/bin/sh", "-c", '"$@"; true', "sh", *command, "0", **how)
    assert_sampled(tmp_path)


@pytest.mark.parametrize(
    ("send", "number"), [(os.killpg, signal.SIGINT), (os.kill, signal.SIGTERM)]
)
def test_an_interruption_keeps_the_recording(scene, tmp_path, send, number):
    command, how = scene()
    with subprocess.Popen(
        [BIN / "compilestats", "--record", *command, "hang"],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        start_new_session=True,
        **how,
    ) as tool:
        tool.stdout.readline()
        send(tool.pid, number)
        assert tool.wait(60) == 128 + number
    assert_sampled(tmp_path)


@pytest.mark.parametrize(
    ("says", "advice"),
    [
        (None, "pip install py-spy"),
        ("Permission Denied: Try running again with elevated permissions", "ptrace_scope"),
        ("Error: Unsupported version of Python: 4.0", "Unsupported version"),
    ],
)
def test_without_samples_there_is_a_table(scene, tmp_path, says, advice):
    command, how = scene(says and f"#!/bin/sh\necho '{says}' >&2; : >attached; exit 1\n")
    if not says:
        command[-1].write_text(PROGRAM.replace('mark("E")', 'time.sleep(1); mark("E")'))
    done = run("compilestats", "--record", *command, "0", **how)
    assert advice in done.stderr and "entire_frame_compile" in done.stderr
    assert not (results(tmp_path) / "flame.html").exists()


def test_strobelights_variables(scene, tmp_path):
    command, how = scene(
        COMPILE_STROBELIGHT_SAMPLE_RATE="2e7", COMPILE_STROBELIGHT_FRAME_FILTER="1/"
    )
    assert "matches no phase" in run("compilestats", "--record", *command, "0", **how).stderr
    assert (tmp_path / "attached").read_text() == "50"


def test_nothing_is_left_of_no_recording(tmp_path):
    done = run("compilestats", "--record", "--", "false", status=1, cwd=tmp_path)
    assert "nothing was recorded" in done.stderr
    done = run("compilestats", "--record", "--", "./absent", status=1, cwd=tmp_path)
    assert "cannot run ./absent" in done.stderr
    for mistake in "--frame=(", "--by=x", "--sort=x", "--name=(", "--rate=99999", "trace.json":
        run("compilestats", "--record", mistake, "--", "touch", "ran", status=2, cwd=tmp_path)
    assert not list(tmp_path.iterdir())
