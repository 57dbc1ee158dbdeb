"""mltrace-collect against the profiler of a running JAX job."""

import os
import pty
import re
import signal
import socket
import subprocess
import sys

import pytest
from jax.profiler import ProfileData

from support import BIN, kernel_totals, rows, run

TOOL = "mltrace-collect"
JOB = """
import sys, threading, time
import jax, jax.numpy as jnp

def work():
    for step in range(10**9):
        with jax.profiler.StepTraceAnnotation("train", step_num=step):
            layer(x).block_until_ready()
        time.sleep(0.005)

layer = jax.jit(lambda x: jnp.tanh(x @ x))
x = layer(jnp.ones((128, 128)))
jax.profiler.start_server(int(sys.argv[1]))
threading.Thread(target=work, daemon=True).start()
print("ready", flush=True)
for line in sys.stdin:
    exec(line)
    print("done", flush=True)
"""


class Job:
    def __init__(self):
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            self.port = probe.getsockname()[1]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        self.process = subprocess.Popen([sys.executable, "-c", JOB, str(self.port)], **pipes)
        assert self.process.stdout.readline() == "ready\n"

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.communicate()

    def do(self, statement):
        print(statement, file=self.process.stdin, flush=True)
        assert self.process.stdout.readline() == "done\n"


@pytest.fixture(scope="module")
def job():
    with Job() as running:
        yield running


def layout(log_dir):
    paths = (path.relative_to(log_dir) for path in log_dir.rglob("*") if path.is_file())
    return {re.sub(r"/\d{4}(_\d\d){5}/", "/RUN/", str(path)) for path in paths}


def test_kstats_finds_the_jobs_kernels(job):
    trace = run(TOOL, job.port, 1500, "-o", "-").stdout
    planes = ProfileData.from_serialized_xspace(trace).planes
    names = [event.name for plane in planes for line in plane.lines for event in line.events]
    totals = kernel_totals(stdin=trace)
    assert any("tanh" in name for name in totals)
    assert all(count == names.count(name) for name, (count, _) in totals.items())


@pytest.mark.parametrize("level", [0, 1])
def test_python_tracer_level(job, level):
    trace = run(TOOL, job.port, 1000, "-o", "-", "--python_tracer_level", level).stdout
    assert bool(rows("kstats", "--kind", "python", stdin=trace)) == bool(level)


def test_same_files_as_the_script(job, tmp_path):
    def arguments(name):
        return [str(job.port), "500", "--no_perfetto_link", "--log_dir", str(tmp_path / name)]

    script = [sys.executable, "-m", "jax.collect_profile", *arguments("theirs")]
    said = subprocess.check_output(script, text=True, env=os.environ | {"no_proxy": "127.0.0.1"})
    assert run(TOOL, *arguments("ours")).text.replace("ours", "theirs") in said
    assert layout(tmp_path / "ours") == layout(tmp_path / "theirs")


def test_two_jobs(job, tmp_path):
    with Job() as other:
        flags = "--delay_ms", 500, "--no_perfetto_link", "--log_dir", tmp_path
        run(TOOL, job.port, other.port, 1000, *flags)
    assert len(rows("kstats", "--by", "file", tmp_path)) == 2


def test_interrupt_keeps_the_data(job):
    ours, theirs = pty.openpty()
    command = [BIN / TOOL, str(job.port), "600000", "-o", "-"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=theirs) as tool:
        os.close(theirs)
        countdown = b""
        while not re.search(rb"59[0-7]\.\d s left", countdown):
            countdown += os.read(ours, 1000)
        tool.send_signal(signal.SIGINT)
        trace = tool.communicate(timeout=120)[0]
    os.close(ours)
    assert tool.returncode == 0
    assert any("tanh" in name for name in kernel_totals(stdin=trace))


def test_busy_profiler(job, tmp_path):
    job.do(f"jax.profiler.start_trace({str(tmp_path)!r})")
    result = run(TOOL, job.port, 100, "-o", "-", status=1)
    job.do("jax.profiler.stop_trace()")
    assert "the profiler is busy" in result.stderr


def test_empty_capture(job):
    flags = "--host_tracer_level=0", "--python_tracer_level=0", "--attempts=2"
    result = run(TOOL, job.port, 20, "-o", "-", *flags, status=1)
    assert result.stderr.count("the capture was empty") == 2
