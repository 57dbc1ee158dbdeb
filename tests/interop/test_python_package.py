"""The Python package, as pip installs it: frames, errors, the notebook and a real Dask cluster."""

import importlib
import os
import shutil
import signal
import subprocess
import sys
import threading
import time

import nbclient
import nbformat
import pandas as pd
import pytest
from distributed import Client, LocalCluster

from support import DAMAGED, RECORDED, ROOT, chrome, rows

PLAIN = RECORDED / "torch-h200-plain.trace.json.gz"
RANKS = 256


@pytest.fixture(scope="module")
def mltrace(tmp_path_factory):
    folder = tmp_path_factory.mktemp("package")
    source = shutil.copytree(ROOT / "examples/python", folder / "source")
    site = folder / "site"
    options = ["--quiet", "--no-deps", "--no-build-isolation", "--no-index"]
    subprocess.run(
        [sys.executable, "-m", "pip", "install", *options, "-t", site, source], check=True
    )
    assert (site / "mltrace/py.typed").exists()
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


@pytest.mark.usefixtures("mltrace")
def test_the_notebook_runs_and_plots():
    folder = ROOT / "examples/python"
    notebook = nbformat.read(folder / "batch_report.ipynb", as_version=4)
    nbclient.NotebookClient(notebook, resources={"metadata": {"path": folder}}).execute()
    shown = [out.get("data", {}) for cell in notebook.cells for out in cell.get("outputs", [])]
    assert sum("image/png" in data for data in shown) == 2
    assert sum("jax-h200-gpt" in data.get("text/html", "") for data in shown) == 2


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
    """It starts after the package is installed, so that its workers find that."""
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
