"""No answer depends on how the work is divided, on learned shapes, or on where arrays lie."""

import gzip

import pytest

from support import PADDLE, RECORDED, ROOT, run, unpacked
from support import xplane as x
from support.chrome import kernel, launch, op, trace

TRACES = [
    RECORDED / "torch-h200-detailed.trace.json.gz",
    RECORDED / "jax-h200-gpt.xplane.pb",
    PADDLE / "mixed.paddle_trace.json.gz",
]
COMMANDS = [
    "kstats --format=json",
    "kstats --by=name,step,op,layer,pass,grid --format=csv",
    "opstats --by=shape,stack --format=csv",
    "stepstats --gaps=5 --format=csv",
    "stepstats --format=csv",
    "modestats --by=op --format=csv",
    "roofstats --by=name,shape,kernel,layer --format=csv",
    "pathstats --by=part,name,op --format=csv",
    "pathstats --gains --format=csv",
    "memstats --by=op,layer --format=csv",
    "mltrace-stacks --to=folded",
    "mltrace-convert --to=chrome",
    "mltrace-convert --to=jsonl",
    "mltrace-convert --to=xplane",
    "mltrace-filter --within=a",
    "mltrace-report",
]
DIVIDED = {"MLTRACE_CHUNK_BYTES": 2000}


def outcome(command, *args, **env):
    result = run(*command.split(), *args, env=env, status=(0, 3))
    return result.returncode, result.stderr, result.stdout


@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.parametrize("path", TRACES, ids=lambda path: path.name)
def test_five_threads_with_small_chunks_equal_one_with_no_shapes(path, command):
    alone = outcome(command, "--threads=1", path, MLTRACE_SHAPES="off")
    assert outcome(command, "--threads=5", path, **DIVIDED) == alone


@pytest.mark.parametrize("command", ["kstats --by=rank,file,op", "stepstats", "mltrace-info"])
def test_threads_take_compressed_files_in_the_order_given(save, command):
    whole = [unpacked(path) for path in sorted(RECORDED.glob("torch-h200-ddp*.trace.json.gz"))]
    rankless = trace([kernel("k", 1, 2)])
    contents = [whole[1], rankless, whole[0][: len(whole[0]) // 2], rankless + b" ", whole[0]]
    paths = [save(gzip.compress(data, 1), f"{i}.json.gz") for i, data in enumerate(contents)]
    alone = outcome(command, "--threads=1", *paths)
    assert alone[0] == 3
    assert outcome(command, "--threads=4", *paths) == alone


def test_threads_hop_a_line_whose_names_look_like_events():
    decoy = '"\x04\x08\x01\x10\x01' * 40
    events = [
        x.kernel("k", 1000 * i, 500, note=decoy[: i % 240], big="y" * (i == 900) * 20_000)
        for i in range(1, 1500)
    ]
    data = x.space(x.gpu(x.stream(*events)))
    result = run("kstats", "--threads=3", "--format=json", stdin=data, env=DIVIDED)
    assert (result.json()[0]["count"], result.stderr) == (1499, "")


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    """Enough spans for arrays that count against the budget."""
    events = []
    for i in range(1, 20_000):
        events += [op(f"op{i % 7}", 10 * i, 8), launch(i, 10 * i + 1)]
        events.append(kernel("k", 10 * i + 5, 1 + i % 4, correlation=i))
    path = tmp_path_factory.mktemp("large") / "trace.json"
    path.write_bytes(trace(events))
    return path


@pytest.mark.parametrize("command", ["kstats --by=op", "opstats", "stepstats", "mltrace-report"])
def test_arrays_in_files_give_the_same_answer(large, command):
    assert outcome(command, large, MLTRACE_MEMORY_BYTES=0) == outcome(command, large)


def test_arrays_beyond_the_budget_need_a_folder(large):
    nowhere = {"MLTRACE_MEMORY_BYTES": 0, "TMPDIR": "/no/such/folder"}
    assert "/no/such/folder" in run("opstats", large, env=nowhere, status=1).stderr


@pytest.mark.parametrize(
    ("command", "paths"),
    [
        ("modestats --by=op,step", [TRACES[0], RECORDED / "torch-h200-graph.trace.json.gz"]),
        (
            "compilestats --by=frame --columns=+outcome",
            [ROOT / "testdata/compile/train.log.gz"] * 2,
        ),
        ("kstats --by=layer,pass,arg:grid --layer-depth=2", TRACES[:2]),
        ("kstats --by=marker --step-marker=Optimizer", [TRACES[0]] * 2),
    ],
)
def test_states_saved_apart_add_up(tmp_path, command, paths):
    states = [tmp_path / f"{i}.state" for i in range(len(paths))]
    for state, path in zip(states, paths, strict=True):
        run(*command.split(), "--save-state", state, path)
    assert run(*command.split(), *states).stdout == run(*command.split(), *paths).stdout
