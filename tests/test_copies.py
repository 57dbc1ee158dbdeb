"""A copy answers as its original, and a thinned one says that it cannot."""

import pytest

from support import PADDLE, RECORDED, chrome, rows, run, unpacked

DETAILED = RECORDED / "torch-h200-detailed.trace.json.gz"
JAX = RECORDED / "jax-h200-gpt.xplane.pb"
PADDLE_DUMP = PADDLE / "mixed.paddle_trace.pb"
QUESTIONS = [
    "kstats --by=name,step,op,module,class,device,stream,grid",
    "opstats",
    "stepstats --columns=+length_ns",
    "modestats --by=step,op",
]
COPIERS = [
    "mltrace-convert --to=chrome",
    "mltrace-convert --to=xplane",
    "mltrace-merge",
    "mltrace-filter",
]


def answers(data):
    tables = (run(*question.split(), "--format=csv", stdin=data) for question in QUESTIONS)
    return [sorted(table.text.splitlines()) for table in tables]


@pytest.mark.parametrize(
    "path",
    [
        DETAILED,
        JAX,
        PADDLE_DUMP,
        RECORDED / "jax-cpu-gpt.trace.json.gz",
        RECORDED / "torch-h200-legacy.trace.json.gz",
    ],
    ids=lambda path: path.name,
)
def test_every_table_is_that_of_the_original(path):
    want = answers(unpacked(path))
    for copier in COPIERS:
        assert answers(run(*copier.split(), path).stdout) == want, copier


@pytest.mark.parametrize("copier", COPIERS)
def test_spans_with_the_same_times_keep_their_nesting(copier):
    outer = chrome.op("outer", 10, 50)
    del outer["dur"]
    events = [{**outer, "ph": "B"}, chrome.op("inner", 10, 50), {**outer, "ph": "E", "ts": 60}]
    copy = run(*copier.split(), stdin=chrome.trace(events)).stdout
    own = {row["name"]: row["self_cpu_ns"] for row in rows("opstats", stdin=copy)}
    assert own == {"outer": 0, "inner": 50_000}


def test_a_filtered_kernel_keeps_the_unit_of_its_grid():
    call = chrome.launch(1, 1, name="hipExtModuleLaunchKernel")
    work = chrome.kernel("k", 5, 5, correlation=1, grid=[1024, 1, 1], block=[256, 1, 1])
    data = chrome.trace([call, work])
    for copy in data, run("mltrace-filter", "--kind=kernel", stdin=data).stdout:
        assert rows("kstats", "--by=grid", stdin=copy)[0]["grid"] == "4x1x1"


def owners(data):
    found = rows("kstats", "--by=name,step,op", stdin=data)
    return {(row["name"], row["step"], row["op"]): row["count"] for row in found}


@pytest.mark.parametrize(("path", "share"), [(DETAILED, 0.35), (JAX, 0.13)], ids=["torch", "jax"])
def test_max_size_keeps_the_launch_and_op_of_each_kernel(path, share):
    whole = owners(unpacked(path))
    copy = run("mltrace-filter", "--max-size", int(share * len(unpacked(path))), path).stdout
    kept = owners(copy)
    assert 0 < sum(kept.values()) < sum(whole.values())
    assert all(count <= whole[key] for key, count in kept.items())


def test_a_selection_from_a_graph_keeps_its_ops():
    copy = run("mltrace-filter", "--min-dur=5us", JAX).stdout
    assert rows("kstats", "--by=name,op", stdin=copy) == rows(
        "kstats", "--by=name,op", "--min-dur=5us", JAX
    )


def test_kernels_of_one_length_go_with_their_launches():
    events = []
    for n in range(1, 400):
        events += [chrome.op("aten::add", 10 * n, 3), chrome.launch(n, 10 * n + 1)]
        events.append(chrome.kernel("k", 10 * n + 2, 5, correlation=n))
    data = chrome.trace(events)
    copy = run("mltrace-filter", "--max-size", len(data) // 4, stdin=data).stdout
    (row,) = rows("kstats", "--by=op", stdin=copy)
    assert row["op"] == "aten::add"
    assert row["count"] > 80


@pytest.mark.parametrize("path", [DETAILED, JAX, PADDLE_DUMP], ids=lambda path: path.name)
def test_a_thinned_copy_says_so_and_so_do_its_copies(path):
    size = len(run("mltrace-filter", "--drop=python", path).stdout)
    thinned = run("mltrace-filter", "--max-size", size // 4, path).stdout
    copiers = [*COPIERS, "mltrace-filter --scrub"]
    for copy in thinned, *(run(*copier.split(), stdin=thinned).stdout for copier in copiers):
        assert run("kstats", stdin=copy).stderr.count("thinned by --max-size") == 1
