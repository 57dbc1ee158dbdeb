"""commstats: sizes, transfer and waiting, with all ranks and with some."""

import pytest

from support import RECORDED, hlo, rows, run
from support.chrome import annotation, kernel, launch, step, trace

DDP = sorted(RECORDED.glob("torch-h200-ddp.rank?.trace.json.gz"))


def described(name, inputs, outputs, group="5"):
    return {
        "Collective name": name,
        "dtype": "BFloat16",
        "In msg nelems": inputs,
        "Out msg nelems": outputs,
        "Group size": 4,
        "Process Group Name": group,
    }


@pytest.fixture
def job(save):
    """Each call is (args, the duration on each rank). The ranks' clocks differ."""

    def write(*calls, ranks=range(4)):
        paths = []
        for rank in ranks:
            base = 1 + 5000 * rank
            events = [step(1, base, 4000)]
            for number, (args, lengths) in enumerate(calls, 1):
                end = base + 1000 * number
                length = lengths[rank]
                events += [
                    launch(number, end - 900),
                    kernel("ncclDevKernel", end - length, length, correlation=number, **args),
                ]
            data = trace(events, distributedInfo={"rank": rank, "world_size": 4})
            paths.append(save(data, f"rank{rank}.json"))
        return paths

    return write


@pytest.mark.parametrize(
    ("name", "inputs", "outputs", "shown", "factor"),
    [
        ("allreduce", 10**6, 10**6, "allreduce", 1.5),
        ("_allgather_base", 250_000, 10**6, "allgather", 0.75),
        ("reduce_scatter_tensor_coalesced", 10**6, 250_000, "reducescatter", 0.75),
        ("all_to_allv", 10**6, 10**6, "alltoall", 0.75),
        ("broadcast", 10**6, 10**6, "broadcast", 1),
    ],
)
def test_bandwidths(job, name, inputs, outputs, shown, factor):
    result = run(
        "commstats", "--format=json", *job((described(name, inputs, outputs), [300, 250, 100, 150]))
    )
    assert result.stderr == ""
    assert result.json() == [
        {
            "collective": shown,
            "group": "5",
            "ranks": 4,
            "bytes": 2 * 10**6,
            "count": 1,
            "transfer_ns": 100_000,
            "wait_ns": 400_000,
            "algbw_gb_per_s": 20,
            "busbw_gb_per_s": 20 * factor,
            "last_rank": 2,
            "last_device": 0,
            "ranks_seen": 4,
        }
    ]


REDUCE = described("allreduce", 1000, 1000)
THREE = [(REDUCE, [20, 10, 20, 20]), (REDUCE, [90, 90, 90, 30]), (REDUCE, [25, 20, 25, 25])]


def test_the_last_rank_is_the_one_waited_for_longest(job):
    (row,) = rows("commstats", *job(*THREE))
    assert (row["count"], row["transfer_ns"], row["wait_ns"], row["last_rank"]) == (
        3,
        60_000,
        225_000,
        3,
    )
    assert [row["last_rank"] for row in rows("commstats", "--each", *job(*THREE))] == [1, 3, 1]


def test_each_ranks_waiting_is_that_of_stepstats(job):
    for paths in job(*THREE), DDP:
        own, theirs = (
            rows("commstats", "--by=rank", *paths),
            rows("stepstats", "--stragglers", *paths),
        )
        figures = [
            {row["rank"]: (row["transfer_ns"], row["wait_ns"]) for row in t} for t in (own, theirs)
        ]
        assert figures[0] == figures[1]


def test_with_ranks_missing_bandwidth_is_a_bound_and_waiting_is_unknown(job):
    result = run("commstats", "--format=json", *job(*THREE, ranks=[0]))
    assert "lower bounds" in result.stderr
    (row,) = result.json()
    assert (row["ranks_seen"], row["transfer_ns"], row["wait_ns"], row["last_rank"]) == (
        1,
        135_000,
        None,
        None,
    )


def test_sends_count_for_themselves(job):
    found = rows("commstats", *job((described("send", 500, 500), [1, 2, 3, 4])))
    assert [(row["count"], row["transfer_ns"], row["wait_ns"]) for row in found] == [
        (4, 10_000, None)
    ]


def test_an_old_trace_gives_its_size_in_the_annotation():
    shapes = {"Input Dims": [[100, 10]], "Input type": ["float"]}
    events = [
        annotation("nccl:all_gather", 1, 9, **shapes),
        launch(1, 2),
        kernel("ncclKernel_AllGather", 20, 4, correlation=1),
    ]
    (row,) = rows("commstats", stdin=trace(events, distributedInfo={"rank": 0, "world_size": 8}))
    assert (row["group"], row["ranks"], row["bytes"]) == ("all (assumed)", 8, 32_000)


def test_with_no_sizes_there_is_advice_and_no_bandwidth():
    name = "void (anonymous namespace)::multimem_all_reduce_kernel<float>(float*)"
    result = run("commstats", "--format=json", stdin=trace([kernel(name, 1, 4)]))
    assert "record_shapes=True" in result.stderr
    assert [(row["collective"], row["bytes"], row["busbw_gb_per_s"]) for row in result.json()] == [
        ("allreduce", None, None)
    ]


def test_xla_devices_are_the_members():
    (row,) = rows("commstats", stdin=hlo.recording())
    figures = (
        "collective",
        "ranks",
        "bytes",
        "transfer_ns",
        "wait_ns",
        "busbw_gb_per_s",
        "last_device",
    )
    assert [row[name] for name in figures] == ["allgather", 2, 8000, 2000, 8000, 2, 1]


def test_gloo_on_a_real_recording():
    found = rows("commstats", *DDP)
    assert {
        (row["collective"], row["ranks"], row["count"], row["ranks_seen"]) for row in found
    } == {("allreduce", 2, 3, 2)}
