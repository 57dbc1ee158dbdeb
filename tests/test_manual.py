"""The README, the man pages and --help stay true: their commands run, and they omit nothing."""

import gzip
import os
import re
import shlex
import shutil
import subprocess
import sys
import tarfile

import pytest

from support import BIN, DAMAGED, PADDLE, RECORDED, ROOT, chrome, run, xplane
from support.torch_trace import ORIGIN_US, PID, phase

TOOLS = sorted(path.stem for path in (ROOT / "tools").glob("*.c") if path.stem != "mltrace")
SAMPLES = ROOT / "python/mltrace/samples"
README = (ROOT / "README.md").read_text()

# These wait for a job or a browser, which their own tests supply. Here their flags are checked.
STAND_INS = {
    "mltrace-collect": f'"{BIN}/mltrace-collect" "$@" --help >/dev/null && cat host.xplane.pb',
    "mltrace-serve": f'cat >/dev/null; "{BIN}/mltrace-serve" "$@" --help',
    "flamegraph.pl": "cat",
    "python": "echo trained",
}


def plain(roff):
    return roff.replace("\\e", "\\").replace("\\-", "-").replace("\\&", "").replace("\\(aq", "'")


def page(name):
    path = max((ROOT / "man").glob(f"{name}.?"))
    return plain(path.read_text())


def commands_in(text):
    """The lines that begin with one of our tools, as a shell would get them."""
    lines = text.replace("\\\n", " ").splitlines()
    found = (re.sub(r"^\s*(\.Dl )?(\$ )?", "", line) for line in lines)
    return [line for line in found if " " in line and line.split()[0] in TOOLS]


def examples(name):
    text = page(name)
    blocks = re.findall(r"^\.Dl .*$|^\.Bd -literal(?s:.*?)^\.Ed", text, re.M)
    if name in TOOLS:
        blocks += run(name, "--help").text.split("Examples:")[1:]
    return commands_in("\n".join(blocks))


def torch_trace(rank):
    events = []
    for step in range(1, 10):
        start = 1000 * step
        events += [
            chrome.step(step, start, 900),
            chrome.annotation("execute_context", start + 1, 800),
            chrome.op("aten::mm", start + 10, 50, **{"Input Dims": [[2, 3], [3, 4]]}),
            chrome.launch(step, start + 20, name="cudaGraphLaunch"),
            chrome.kernel("gemm", start + 100, 70, correlation=step),
            chrome.kernel("ncclKernel_AllReduce", start + 200, 9 + rank, correlation=step),
        ]
    return chrome.trace(events, distributedInfo={"rank": rank})


def jax_trace(hostname):
    steps = range(1, 10)
    kernels = (xplane.kernel("k", 10**6 * n + 9000, 5000, correlation_id=n) for n in steps)
    calls = (xplane.event("launch", 10**6 * n + 10, 900, correlation_id=n) for n in steps)
    marks = (xplane.step(n, 10**6 * n, 10**5) for n in steps)
    host = xplane.host(xplane.line("main", *marks, *calls))
    return xplane.space(xplane.gpu(xplane.stream(*kernels)), host, hostnames=[hostname])


def save_recording(save, name):
    save(
        phase("entire_frame_compile", 100, 500, phase("backend_compile", 200, 400)), f"{name}/a.log"
    )
    frame = {"cat": "py-spy", "name": "f", "pid": PID, "tid": 1}
    frame["args"] = {"filename": "torch/_dynamo/convert_frame.py", "line": 1}
    samples = [{**frame, "ph": "B", "ts": 100}, {**frame, "ph": "E", "ts": 500}]
    save(chrome.trace(samples, baseTimeNanoseconds=ORIGIN_US * 1000), f"{name}/samples.json")


@pytest.fixture
def folder(tmp_path, save):
    """Every file that the examples name."""
    for name in ["trace", "before", "after", "main", "branch", "vllm", "rank0", "rank1"]:
        data = torch_trace(int(name == "rank1"))
        save(data, f"{name}.json")
        save(gzip.compress(data), f"{name}.json.gz")
    for name in [
        "host",
        "a",
        "b",
        "logs/host",
        "logdir/host",
        "h100/host",
        "mi300/host",
        "ranks/a",
        "ranks/b",
    ]:
        save(jax_trace(name), f"{name}.xplane.pb")
    save_recording(save, "runs/earlier")
    shutil.copy(DAMAGED / "D08-cut-in-event.json", tmp_path / "cut.json")
    shutil.copytree(PADDLE / "sot-chrome-tracing", tmp_path / "sot-chrome-tracing")
    with tarfile.open(tmp_path / "run.tar.gz", "w:gz") as archive:
        archive.add(tmp_path / "trace.json", "trace.json")
    (tmp_path / "testdata").symlink_to(RECORDED.parent)
    (tmp_path / "samples").symlink_to(SAMPLES)
    for name, script in STAND_INS.items():
        save(f"#!/bin/sh\n{script}\n", f"stand-ins/{name}").chmod(0o755)
    return tmp_path


def shell(command, folder):
    """What a command printed, having checked that it printed or wrote something."""
    before = {path: path.stat().st_mtime_ns for path in folder.iterdir()}
    done = subprocess.run(
        ["bash", "-o", "pipefail", "-c", command],
        cwd=folder,
        env={**os.environ, "PATH": f"{folder}/stand-ins:{BIN}:{os.environ['PATH']}"},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        check=False,
    )
    assert done.returncode == 0, f"{command}\n{done.stderr.decode()}"
    assert done.stdout or before != {p: p.stat().st_mtime_ns for p in folder.iterdir()}, command
    return done.stdout.decode(errors="replace")


@pytest.mark.parametrize("name", [*TOOLS, "mltrace"])
def test_the_examples_run(folder, name):
    commands = examples(name)
    assert len(commands) >= 2
    for command in commands:
        shell(command, folder)


def test_the_docs_show_what_the_tools_print():
    command = [sys.executable, ROOT / "mk/refresh_docs.py", "--check"]
    done = subprocess.run(
        command, env={**os.environ, "MLTRACE_BIN": str(BIN)}, capture_output=True, check=False
    )
    assert done.returncode == 0, done.stderr.decode()


@pytest.mark.parametrize("tool", TOOLS)
def test_each_page_shows_output(tool):
    assert re.search(r"^\$ (.*\\\n)*.*[^\\]\n(?!\.Ed)", page(tool), re.M)


def test_the_commands_for_other_tools_users_run(folder):
    table = (ROOT / "docs/recipes.md").read_text().split("## Coming from")[1]
    commands = [text for text in re.findall(r"`([^`]+)`", table) if text.split()[0] in TOOLS]
    assert len(commands) > 25
    for command in commands:
        shell(f"{command}{' samples/jax.xplane.pb' * (1 + command.endswith('diff'))}", folder)


@pytest.mark.parametrize(
    "command",
    [
        *("kstats", "opstats", "modestats", "roofstats", "commstats", "compilestats --by frame"),
        *(f"stepstats {view}" for view in ("", "--gaps 1", "--idle-by-host", "--stragglers")),
        *(f"pathstats {view}" for view in ("", "--gains", "--syncs", "--by part")),
        *(f"memstats {view}" for view in ("", "--at-peak", "--timeline")),
        f"mltrace-diff {SAMPLES}/torch.trace.json.gz",
    ],
    ids=lambda command: "-".join(command.split()[:2]).replace(str(SAMPLES), ""),
)
def test_every_column_and_heading_is_in_the_manual(command):
    words = [*command.split(), SAMPLES / "torch.trace.json.gz"]
    text = page(words[0]) + page("mltrace")
    for name in run(*words, "--format=csv").text.splitlines()[0].split(","):
        heading = run(*words, "--columns", name, "--width=0").text.splitlines()[0].strip()
        usual = re.sub("_pct$", "%", re.sub("_(ns|bytes)$", "", name))
        assert name in text
        assert heading == usual or heading in text


def test_what_the_docs_point_to_exists():
    rules = "".join(each.read_text() for each in (ROOT / "Makefile", *(ROOT / "mk").glob("*.mk")))
    known = set(" ".join(re.findall(r"^\.PHONY:(.*)", rules, re.M)).split())
    known |= {f"deps{path.stem.removeprefix('packages')}" for path in ROOT.glob("mk/packages*.txt")}
    for path in ROOT / "README.md", *(ROOT / "docs").glob("*.md"):
        text = path.read_text()
        for target in re.findall(r"\]\(([^)#]+)\)|man -l (\S+?)`", text):
            assert (path.parent / "".join(target)).exists(), target
        for command in re.findall(r"(?:`|^(?:sudo )?)make ([^`#\n]+)", text, re.M):
            goals = {word for word in shlex.split(command) if re.fullmatch(r"[a-z][\w-]*", word)}
            assert goals <= known, command


@pytest.mark.parametrize("tool", TOOLS)
def test_every_option_is_in_the_manual(tool):
    text = (page(tool) + page("mltrace")).replace("_", "-")
    options = [line.split("\t")[0] for line in run(tool, "--list-options").text.splitlines()]
    options = [option.replace("_", "-") for option in options if option.startswith("--")]
    assert len(options) > 3
    assert [option for option in options if not re.search(rf"Fl {option[1:]}\b", text)] == []
    assert f"`{tool}`" in README
    assert f"Xr {tool} 1" in page("mltrace")


def test_every_public_function_is_in_the_manual():
    headers = "".join(path.read_text() for path in (ROOT / "libtrace/include").rglob("*.h"))
    functions = set(re.findall(r"\b(mltrace_\w+)\(", headers))
    assert functions == set(re.findall(r"Fn (mltrace_\w+)", page("libmltrace")))
