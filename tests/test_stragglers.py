"""stepstats --stragglers, on jobs whose truth is planted."""

import random

import pytest

from support import RECORDED, rows, run
from support.chrome import kernel, launch, step, trace

US = 1000
ALL_REDUCE = "ncclDevKernel_AllReduce_Sum_f32_RING_LL"


@pytest.fixture
def job(save):
    def write(ranks):
        return [
            save(trace(events, distributedInfo={"rank": rank}), f"rank{rank}.json")
            for rank, events in enumerate(ranks)
        ]

    return write


def by_rank(paths, *columns):
    found = rows("stepstats", "--stragglers", *paths)
    return {row["rank"]: tuple(row[column] for column in columns) for row in found}


def stays(*durations, **args):
    return [kernel(ALL_REDUCE, 1000 * (1 + i), d, **args) for i, d in enumerate(durations)]


def test_a_planted_slow_rank_is_named_whatever_the_clocks(job):
    chance = random.Random(3)
    skews = [chance.randrange(1, 50_000) for _ in range(8)]
    ranks = [[step(n, skew + 10_000 * n, 10_000) for n in range(3)] for skew in skews]
    waits = [0] * 8
    for number in range(15):
        arrivals = [2000 * number + chance.randrange(50) + 700 * (r == 5) for r in range(8)]
        for rank, arrival in enumerate(arrivals):
            start, wait = skews[rank] + arrival, max(arrivals) - arrival
            ranks[rank].append(launch(number + 1, start))
            ranks[rank].append(kernel(ALL_REDUCE, start + 5, wait + 120, correlation=number + 1))
            waits[rank] += wait * US
    paths = job(ranks)

    found = rows("stepstats", "--stragglers", *paths)
    assert [found[0][c] for c in ("rank", "last_count", "caused_wait_ns")] == [5, 15, sum(waits)]
    assert by_rank(paths, "wait_ns", "transfer_ns", "collectives") == {
        rank: (wait, 15 * 120 * US, 15) for rank, wait in enumerate(waits)
    }
    assert "wait most for rank 5" in run("stepstats", "--stragglers", *paths).text
    assert rows("stepstats", "--stragglers", *reversed(paths)) == found
    assert rows("stepstats", "--stragglers", stdin=run("mltrace-merge", *paths).stdout) == found


def test_a_rank_that_lacks_a_collective_is_not_matched_one_place_off(job):
    paths = job([stays(10, 500, 10), stays(30, 500, 10), stays(500, 10)])
    assert by_rank(paths, "collectives", "unmatched", "wait_ns") == {
        0: (3, 0, 0),
        1: (3, 0, 20 * US),
        2: (0, 2, 0),
    }


def test_process_groups_are_matched_apart(job):
    def group(ranks):
        return {"Process Group Name": "1", "Process Group Ranks": ranks}

    low, high = group("[0, 1]"), group("[2, 3]")
    paths = job([stays(10, **low), stays(15, **low), stays(900, **high), stays(700, **high)])
    assert by_rank(paths, "wait_ns") == {0: (0,), 1: (5 * US,), 2: (200 * US,), 3: (0,)}


def test_sequence_numbers_match_recordings_that_began_apart(job):
    def numbered(first, extra):
        group = {"Process Group Name": "0"}
        return [
            kernel(ALL_REDUCE, 1000 * seq, 10 + seq + extra, Seq=seq, **group)
            for seq in range(first, first + 60)
        ]

    found = by_rank(job([numbered(10, 0), numbered(13, 7)]), "collectives", "wait_ns")
    assert found == {0: (48, 0), 1: (48, 48 * 7 * US)}


def test_sends_and_receives_are_not_collectives(job):
    paths = job(
        [stays(10, **{"Collective name": "send"}), stays(90, **{"Collective name": "recv"})]
    )
    assert by_rank(paths) == {}


def test_one_rank_does_not_match_itself(job):
    (path,) = job([stays(10, 20)])
    done = run("stepstats", "--stragglers", "--format=json", path, path)
    assert [(row["collectives"], row["unmatched"]) for row in done.json()] == [(0, 4)]
    assert "one trace for each rank" in done.stderr


def test_the_devices_of_one_process(job):
    paths = job([stays(50, 60) + stays(20, 25, device=1)])
    first = rows("stepstats", "--stragglers", *paths)[0]
    assert (first["device"], first["caused_wait_ns"]) == (1, 65 * US)


def test_gloo_in_a_recording():
    found = by_rank(RECORDED.glob("torch-h200-ddp.*.trace.json.gz"), "collectives", "unmatched")
    assert found == {0: (6, 0), 1: (6, 0)}


def test_a_selection_does_not_change_who_is_matched(job):
    paths = job([stays(500, 500, 500), stays(20, 500, 400)])
    found = rows("stepstats", "--stragglers", "--min-dur=100us", *paths)
    assert {row["rank"]: row["caused_wait_ns"] for row in found} == {0: 0, 1: 580 * US}


def test_calls_of_different_sizes_are_not_matched(job):
    def sized(elements, *durations):
        return stays(*durations, **{"In msg nelems": elements, "dtype": "Float"})

    paths = job([sized(8, 100), sized(8, 100), sized(4096, 500), sized(4096, 500)])
    assert set(by_rank(paths, "collectives", "caused_wait_ns").values()) == {(1, 0)}


def test_a_rank_that_began_to_record_late_is_not_blamed(job):
    def rank(start, first_stay):
        events = [step(1, start, 10_000 - start), launch(1, start + 1), launch(2, 6000)]
        events.append(kernel(ALL_REDUCE, 5000 - first_stay, first_stay, correlation=1))
        return [*events, kernel(ALL_REDUCE, 7000, 100, correlation=2)]

    paths = job([rank(1000, 3990), rank(4890, 100)])
    assert by_rank(paths, "caused_wait_ns") == {0: (0,), 1: (0,)}


def test_more_kernels_can_be_said_to_communicate(job):
    paths = job([[kernel("my_exchange", 1000, stay)] for stay in (500, 100)])
    found = rows("stepstats", "--stragglers", "--comm=^my_", *paths)
    assert (found[0]["rank"], found[0]["caused_wait_ns"]) == (1, 400 * US)
    assert rows("kstats", "--by=class", "--comm=^my_", *paths)[0]["class"] == "comm"
