"""The Python package: inputs, frames, pages, errors, the notebook and a real Dask cluster."""

import gzip
import html
import importlib
import io
import os
import re
import signal
import socket
import subprocess
import sys
import threading
import time
import urllib.request
from datetime import timedelta
from pathlib import Path

import fsspec
import nbclient
import nbformat
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster

from support import DAMAGED, RECORDED, ROOT, chrome, kernel_totals, rows, run

PLAIN = RECORDED / "torch-h200-plain.trace.json.gz"
RANKS = 256


@pytest.fixture(scope="module")
def mltrace():
    site = ROOT / "python"
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(site)
        patch.setenv("PYTHONPATH", str(site))
        patch.setenv("MLTRACE_BIN", os.path.abspath(os.environ.get("MLTRACE_BIN", "build/bin")))
        importlib.import_module("mltrace.cluster")
        yield importlib.import_module("mltrace")


def test_a_frame_is_the_tools_table(mltrace):
    frame = mltrace.kstats(PLAIN, by=["class", "step"], min_dur="2us", short=True, exclude=None)
    assert frame.to_dict("records") == rows("kstats", "--by=class,step", "--min-dur=2us", PLAIN)
    assert frame["total_ns"].dtype == "int64"
    assert frame.attrs["partial"] is False


def test_names_stay_text_and_nulls_keep_integers_exact(mltrace, save):
    events = [
        chrome.step(2**53 + 1, 1, 5),
        chrome.launch(1, 2),
        chrome.kernel("007", 3, 2, correlation=1),
        chrome.kernel("NA", 9, 1),
    ]
    frame = mltrace.kstats(save(chrome.trace(events), "-a b;$(c).json"), by="name,step")
    assert frame["name"].tolist() == ["007", "NA"]
    assert frame["step"].tolist() == [2**53 + 1, pd.NA]


def test_a_list_of_steps_adds_up(mltrace):
    assert list(mltrace.stepstats(PLAIN, step=[2, 4])["step"]) == [2, 4]


def test_exit_statuses_become_exceptions_and_warnings(mltrace, monkeypatch):
    with pytest.raises(mltrace.ToolError, match="not a trace"):
        mltrace.kstats(DAMAGED / "not-a-trace.json")
    with pytest.raises(mltrace.UsageError, match="colour"):
        mltrace.kstats(PLAIN, by="colour")
    with pytest.warns(mltrace.TraceWarning) as caught:
        frame = mltrace.kstats(DAMAGED / "D08-cut-in-event.json")
    assert [type(each.message) for each in caught] == [
        mltrace.TraceWarning,
        mltrace.PartialResultWarning,
    ]
    assert caught[0].filename == __file__
    assert (frame["count"].sum(), frame.attrs["partial"]) == (4, True)
    with pytest.warns(mltrace.TraceWarning), pytest.raises(mltrace.ThresholdError) as crossed:
        mltrace.diff(RECORDED / "torch-h200-graph.trace.json.gz", PLAIN, max_regression=1)
    assert crossed.value.table["delta_ns"].sum() > 0
    monkeypatch.setenv("MLTRACE_BIN", "/nowhere")
    with pytest.raises(mltrace.ToolError, match="MLTRACE_BIN"):
        mltrace.kstats(PLAIN)


def test_lists_and_times_serve_as_values(mltrace):
    frame = mltrace.kstats(
        PLAIN,
        by=("step", "class"),
        step=np.arange(2, 4),
        columns=["step", "class", "count"],
        sort=["step:desc", "count"],
        min_dur=timedelta(microseconds=2),
        short=np.True_,
    )
    flags = "--by=step,class --step=2-3 --columns=step,class,count --sort=step:desc,count"
    assert frame.to_dict("records") == rows("kstats", *flags.split(), "--min-dur=2us", PLAIN)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("function", ["kstats", "opstats", "roofstats", "stacks", "events"])
def test_an_empty_result_keeps_its_columns_and_types(mltrace, function):
    full, empty = (
        getattr(mltrace, function)(mltrace.sample(), name=name) for name in (".", "^none$")
    )
    assert len(full) > len(empty) == 0
    assert [(name, kind.kind) for name, kind in empty.dtypes.items()] == [
        (name, kind.kind) for name, kind in full.dtypes.items()
    ]


def test_pandas_reads_typed_json_itself():
    text = run("kstats", "--by=name,module", "--format=json-table", PLAIN).text
    frame = pd.read_json(io.StringIO(text), orient="table")
    assert (frame["total_ns"].dtype, frame["pct"].dtype) == ("Int64", "float64")


def test_every_sort_of_input(mltrace, save, tmp_path, monkeypatch):
    traces = [chrome.trace([chrome.kernel(f"k{n}", 1, n)]) for n in (2, 10)]
    paths = [save(trace, f"run/rank{n}.json") for n, trace in zip((2, 10), traces, strict=True)]
    memory = fsspec.filesystem("memory")
    memory.pipe({f"/run/{path.name}": path.read_bytes() for path in paths})
    monkeypatch.setenv("HOME", str(tmp_path))
    files = [io.BytesIO(gzip.compress(traces[0])), io.StringIO(traces[1].decode())]
    urls = "memory://run", "memory://run/rank*.json", f"file://{tmp_path}/run"
    for given in paths, iter(paths), "~/run", Path("~/run/rank*.json"), files, *urls:
        frame = mltrace.kstats(given, by="rank,name", sort="rank")
        assert list(frame["name"]) == ["k2", "k10"], given
    assert list(mltrace.info("memory://run")["file"]) == [f"memory:///run/{p.name}" for p in paths]
    for missing in "memory://none", "~/none*":
        with pytest.raises(mltrace.ToolError, match="No such file"):
            mltrace.kstats(missing)
    with pytest.raises(mltrace.ToolError, match="file object: not a trace"):
        mltrace.kstats(io.BytesIO(b"text"))


def test_events_come_whole_or_in_chunks(mltrace):
    whole = mltrace.events(PLAIN, kind=["kernel", "op"])
    kernels = whole[whole["kind"] == "kernel"]
    assert kernels.groupby("name")["duration_ns"].sum().to_dict() == {
        name: total for name, (_, total) in kernel_totals(PLAIN).items()
    }
    assert whole["correlation"].dtype == whole["unix_ns"].dtype == "Int64"
    chunks = list(mltrace.events(PLAIN, kind=["kernel", "op"], chunksize=1000))
    assert len(chunks) > 2
    pd.testing.assert_frame_equal(pd.concat(chunks), whole)
    with pytest.raises(mltrace.ToolError, match="not a trace"):
        list(mltrace.events(DAMAGED / "not-a-trace.json", chunksize=5))


def test_writers_return_paths(mltrace, tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    with pytest.raises(mltrace.ToolError):
        mltrace.convert(DAMAGED / "not-a-trace.json")
    assert not list(tmp_path.iterdir())
    jax = mltrace.sample("jax")
    named = mltrace.convert(jax, output=tmp_path / "a.pftrace")
    assert named == tmp_path / "a.pftrace"
    others = mltrace.convert(jax, to="perfetto"), mltrace.xplane2json(jax), mltrace.merge(jax)
    for path in named, mltrace.filter(jax, kind="kernel"), *others:
        assert kernel_totals(path) == kernel_totals(jax)
    assert (
        mltrace.stacks(jax, metric="kernel")["self_ns"].sum()
        == mltrace.kstats(jax)["total_ns"].sum()
    )


def test_collect_returns_what_the_others_read(mltrace, tmp_path):
    job = "import jax, sys; jax.profiler.start_server(int(sys.argv[1])); print(flush=True)\n"
    job += "while True: jax.jit(jax.numpy.tanh)(jax.numpy.ones(9)).block_until_ready()"
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    with subprocess.Popen(
        [sys.executable, "-c", job, str(port)], stdout=subprocess.PIPE
    ) as process:
        try:
            process.stdout.readline()
            folder = mltrace.collect(port, "0.3s", log_dir=tmp_path / "logs")
            file = mltrace.collect([port], timedelta(milliseconds=200), output=tmp_path / "a.pb")
        finally:
            process.kill()
    assert (folder, file) == (tmp_path / "logs", tmp_path / "a.pb")
    assert list(mltrace.info(folder, file)["format"]) == ["xplane", "xplane"]


def test_serve_gives_a_link_until_it_is_closed(mltrace):
    fetch = urllib.request.build_opener(urllib.request.ProxyHandler({})).open
    with mltrace.serve(PLAIN, port=0) as viewer:
        url = re.search(r"http://127\.0\.0\.1:\d+/[^&]*", urllib.parse.unquote(viewer.link))[0]
        assert kernel_totals(stdin=fetch(url).read()) == kernel_totals(PLAIN)
    with pytest.raises(OSError, match="refused"):
        fetch(url)


def test_pages_show_themselves_in_a_notebook(mltrace, tmp_path):
    cells = [f"import mltrace; mltrace.{name}(mltrace.sample())" for name in ("report", "flame")]
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, cells)))
    nbclient.NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}).execute()
    for cell, name in zip(notebook.cells, ("report", "flame"), strict=True):
        page = getattr(mltrace, name)(mltrace.sample(), output=tmp_path / "a.html")
        (source,) = re.findall(
            r'^<iframe sandbox="[^"]*" srcdoc="([^"<]*)"', cell.outputs[-1]["data"]["text/html"]
        )
        assert html.unescape(source) == page.html == (tmp_path / "a.html").read_text()


def test_an_interrupt_stops_the_tool(mltrace, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    writers = []

    def interrupt():
        writers.append(os.open(tmp_path / "pipe", os.O_WRONLY))
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Timer(0.5, interrupt).start()
    with pytest.raises(KeyboardInterrupt):
        mltrace.kstats(tmp_path / "pipe")
    signal.signal(signal.SIGINT, handler)
    with pytest.raises(BrokenPipeError):
        os.write(writers[0], b"{")


def examples_in(name):
    return re.findall(r"```python\n(.*?)```", (ROOT / name).read_text(), re.S)


@pytest.mark.usefixtures("mltrace")
@pytest.mark.parametrize("name", ["README.md", "docs/python.md"])
def test_the_docs_examples_run(name, tmp_path):
    (example,) = examples_in(name)
    assert (
        subprocess.run([sys.executable, "-c", example], cwd=tmp_path, check=False).returncode == 0
    )


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("number", range(3), ids=["pytorch", "jax", "paddle"])
def test_the_way_to_record_gives_three_steps(mltrace, number, tmp_path):
    example = examples_in("docs/recording.md")[number]
    subprocess.run([sys.executable, "-c", example], cwd=tmp_path, check=True)
    assert list(mltrace.info(tmp_path / "logs")["steps"]) == [3]
    assert mltrace.stepstats(tmp_path / "logs")["step"].nunique() == 3
    assert mltrace.memstats(tmp_path / "logs").empty == (number == 1)
    assert "<html" in mltrace.report(tmp_path / "logs").html


@pytest.mark.usefixtures("mltrace")
def test_the_notebook_runs_anywhere_and_plots(tmp_path):
    notebook = nbformat.read(ROOT / "examples/batch_report.ipynb", as_version=4)
    nbclient.NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}).execute()
    shown = [out.get("data", {}) for cell in notebook.cells for out in cell.get("outputs", [])]
    assert sum("image/png" in data for data in shown) == 2
    assert sum("jax.xplane.pb" in data.get("text/html", "") for data in shown) == 2


def rank_trace(rank):
    """Times that are no whole nanoseconds, so that rounding any part would show."""
    events = []
    for step in range(3):
        start = 1000 * (step + 1)
        events.append(chrome.step(step, start, 900))
        for i, name in enumerate(("gemm", "ncclDevKernel_AllReduce", f"only_{rank % 7}")):
            correlation = 10 * step + i + 1
            events += [
                chrome.op(f"aten::op{i}", start + 100 * i + 1, 20.0004),
                chrome.launch(correlation, start + 100 * i + 2),
                chrome.kernel(
                    name, start + 100 * i + 9, 3.0004 + rank / 8, correlation=correlation
                ),
            ]
    return chrome.trace(events, distributedInfo={"rank": rank})


@pytest.fixture(scope="module")
def client(mltrace):
    """It starts after the package is on the path, so that its workers find that."""
    options = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None}
    options["scheduler_kwargs"] = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(host="127.0.0.1", **options) as cluster, Client(cluster) as connected:
        yield connected


def kill_a_worker_that_holds_results(client, killed):
    pids = client.run(os.getpid)
    deadline = time.monotonic() + 60
    while not killed and time.monotonic() < deadline:
        for worker, keys in client.has_what().items():
            if keys and not killed:
                os.kill(pids[worker], signal.SIGKILL)
                killed.append(worker)
        time.sleep(0.01)


@pytest.mark.parametrize("tool", ["roofstats", "commstats", "pathstats", "memstats"])
def test_the_advising_tools_spread(mltrace, client, tool):
    name = "torch-h200-detailed*.json.gz" if tool == "memstats" else "torch-h200-ddp*.json.gz"
    traces = sorted(RECORDED.glob(name.replace("*", "*.trace")))
    spread = mltrace.cluster.gather(client, tool, traces)
    assert len(spread) >= 2
    pd.testing.assert_frame_equal(spread, getattr(mltrace, tool)(*traces))


def test_modes_and_compiles_spread_too(mltrace, client):
    traces = sorted(RECORDED.glob("torch-h200-ddp.*.trace.json.gz"))
    logs = [ROOT / "testdata/compile/train.log.gz"] * 2
    for tool, paths, by in ("modestats", traces, "op"), ("compilestats", logs, "frame,phase"):
        spread = mltrace.cluster.gather(client, tool, paths, by=by)
        assert len(spread) >= 4
        pd.testing.assert_frame_equal(spread, getattr(mltrace, tool)(*paths, by=by))


@pytest.mark.parametrize("tool", ["kstats", "opstats", "stepstats"])
def test_a_cluster_that_loses_a_worker_equals_one_process(mltrace, client, save, tool):
    paths = [save(rank_trace(rank), f"rank{rank}.json") for rank in range(RANKS)]
    client.wait_for_workers(2)
    killed = []
    killer = threading.Thread(target=kill_a_worker_that_holds_results, args=(client, killed))
    killer.start()
    spread = mltrace.cluster.gather(client, tool, paths)
    killer.join()
    assert killed
    assert len(spread) >= 4
    pd.testing.assert_frame_equal(spread, getattr(mltrace, tool)(*paths), check_exact=True)


def test_a_bad_file_is_named_and_the_rest_kept(mltrace, client, save):
    good = [save(rank_trace(rank), f"rank{rank}.json") for rank in range(20)]
    bad = save(b"", "rank20.json")
    with pytest.warns(mltrace.TraceWarning) as caught:
        spread = mltrace.cluster.gather(client, "kstats", [*good[:9], bad, *good[9:]], by="rank")
    assert "rank20.json" in str(caught[0].message)
    assert spread.attrs == {"partial": True, "losses": [str(caught[0].message)]}
    assert spread.to_dict("records") == rows("kstats", "--by=rank", *good)


def test_one_path_is_one_trace(mltrace, client, save):
    path = save(rank_trace(0), "rank0.json")
    spread = mltrace.cluster.gather(client, "kstats", path)
    assert spread.to_dict("records") == rows("kstats", path)
