"""memstats: levels, and owners that add up to the peak."""

import random

import pytest

from support import PADDLE, RECORDED, hlo, rows, run
from support.chrome import allocation, frame, op, step, trace

DETAILED = RECORDED / "torch-h200-detailed.trace.json.gz"


def changes(start, *listed, device=0):
    """Each is (time, address, bytes)."""
    level, events = start, []
    for ts, address, size in listed:
        level += size
        event = allocation(ts, size, 1)
        event["args"] |= {"Addr": address, "Total Allocated": level, "Device Id": device}
        event["args"]["Total Reserved"] = 4096
        events.append(event)
    return events


def owners(*args, **how):
    return {row["owner"]: row["bytes"] for row in rows("memstats", *args, **how)}


LIFE = [
    (11, 1, 100),
    (12, 9, -50),
    (21, 2, 300),
    (22, 3, 40),
    (23, 2, -300),
    (31, 2, 300),
    (32, 2, -300),
]
MODEL = [
    step(4, 1, 99),
    frame("nn.Module: Net_0", 9, 40),
    frame("nn.Module: Linear_0", 19, 10),
    op("aten::relu", 10, 5),
    op("aten::linear", 20, 5),
    op("aten::empty", 20.5, 1),
    op("aten::add", 30, 5),
]
SMALL = trace(
    [*MODEL, *reversed(changes(1000, *LIFE))], deviceProperties=[{"id": 0, "totalGlobalMem": 9000}]
)


def test_a_pool_is_read_in_order_of_time_and_its_first_peak_counts():
    assert rows("memstats", stdin=SMALL) == [
        {
            "rank": 0,
            "pool": "gpu:0",
            "start_bytes": 1000,
            "peak_bytes": 1390,
            "end_bytes": 1090,
            "reserved_bytes": 4096,
            "capacity_bytes": 9000,
            "peak_ns": 21_000,
            "step": 4,
            "op": "aten::linear",
            "rise_bytes": None,
            "refused_bytes": None,
        }
    ]


def test_the_owner_is_the_outermost_op_or_the_layer():
    before = {"(before the trace)": 950}
    assert owners("--at-peak", stdin=SMALL) == {**before, "aten::linear": 340, "aten::relu": 100}
    assert owners("--by=layer", stdin=SMALL) == {**before, "Net_0/Linear_0": 340, "Net_0": 100}
    assert owners("--by=layer", "--layer-depth=1", stdin=SMALL) == {**before, "Net_0": 440}
    assert [row["scratch_bytes"] for row in rows("memstats", "--at-peak", stdin=SMALL)] == [
        None,
        300,
        0,
    ]


def test_a_window_moves_the_peak_and_older_blocks_keep_their_owners():
    found = owners("--at-peak", "--start=25us", stdin=SMALL)
    assert found == {
        "(before the trace)": 950,
        "aten::add": 300,
        "aten::relu": 100,
        "aten::linear": 40,
    }


def test_growth_tells_a_leak_from_setting_up():
    events, life = [], []
    for number in range(4):
        at = 100 * number + 1
        events += [step(number, at, 100), op("leak", at + 1, 3), op("kept", at + 10, 5)]
        life += [(at + 2, 100 + number, 8), (at + 11, 200 + number, 64)]
        life += [(at + 12, 199 + number, -64)] if number else [(at + 22, 7, 500)]
    data = trace([*events, op("setup", 20, 5), *changes(0, *life)])
    found = rows("memstats", "--growth", stdin=data)
    assert [(row["owner"], row["bytes"], row["steps"]) for row in found] == [
        ("leak", 24, 3),
        ("setup", 500, 1),
    ]
    assert rows("memstats", stdin=data)[0]["rise_bytes"] == 8
    assert "suggests a leak" in run("memstats", stdin=data).text
    assert rows("memstats", "--growth", DETAILED) == []


def test_running_out_of_memory_is_told_and_changes_no_level():
    *events, failed = changes(0, (1, 1, 100), (2, 0, 5000))
    failed |= {"name": "[OutOfMemory]"}
    failed["args"]["Total Allocated"] = 100
    result = run("memstats", "--format=json", stdin=trace([*events, failed]))
    assert [(row["peak_bytes"], row["refused_bytes"]) for row in result.json()] == [(100, 5000)]
    assert result.stderr == ""


def test_lost_events_bring_a_warning_and_the_level_is_trusted():
    first, _, last = changes(0, (1, 1, 100), (2, 2, 30), (3, 3, 5))
    result = run("memstats", "--format=json", stdin=trace([first, last]))
    assert result.json()[0]["peak_bytes"] == 135
    assert "not recorded" in result.stderr


def test_what_a_trace_lacks_is_said():
    old = trace([allocation(1, 70, 1), allocation(2, -20, 1)])
    assert rows("memstats", stdin=old)[0]["end_bytes"] == 50
    assert "from its start" in run("memstats", stdin=old).stderr
    assert rows("memstats", "--at-peak", stdin=old) == []
    assert "profile_memory=True" in run("memstats", stdin=trace(MODEL)).stderr


def test_peaks_of_one_ranks_traces_are_never_added(save):
    paths = [
        save(trace(changes(0, (1, 1, size)), distributedInfo={"rank": 3}), f"{size}.json")
        for size in (10, 30, 20)
    ]
    assert owners("--at-peak", *paths) == {None: 30}
    assert [row["peak_bytes"] for row in rows("memstats", "--by=file", *paths)] == [30, 20, 10]


def test_a_programs_block_is_opened():
    assert owners("--at-peak", stdin=hlo.recording()) == {
        "jit(f)/mlp/dot": 2000,
        "jit(f)/head/dot": 900,
        "(unused in a program's block)": 1196,
        "PjitFunction(f)": 256,
        "(before the trace)": 500,
    }
    assert owners("--by=layer", stdin=hlo.recording())["mlp"] == 2000
    assert rows("memstats", stdin=hlo.recording())[0]["capacity_bytes"] == 10**6


@pytest.mark.parametrize(
    ("path", "peak", "owner", "held"),
    [
        (DETAILED, 115_454_464, "aten::linear", 3 << 20),
        (RECORDED / "jax-h200-gpt.xplane.pb", 76_154_112, "jit(train_step)/jvp(mlp)/mul", 8 << 20),
        (PADDLE / "recorded/both.paddle_trace.pb", (1 << 20) + 4, "pd_op.matmul", 1 << 19),
    ],
)
def test_real_recordings(path, peak, owner, held):
    pool = rows("memstats", path)[0]
    found = owners("--at-peak", f"--name=^{pool['pool']}$", path)
    assert (pool["peak_bytes"], sum(found.values()), found[owner]) == (peak, peak, held)


@pytest.mark.parametrize("seed", range(10))
def test_random_lives_against_a_plain_replay(seed):
    dice = random.Random(seed)
    live, life, states = {}, [], []
    for ts in range(1, 400):
        address = dice.randrange(12)
        if address in live:
            life.append((ts, address, -live.pop(address)[1]))
        else:
            live[address] = (f"op{ts // 10 % 5}", dice.randrange(1, 999))
            life.append((ts, address, live[address][1]))
        states.append(list(live.values()))
    events = [*changes(0, *life), *(op(f"op{i % 5}", 10 * i - 0.5, 10) for i in range(41))]
    dice.shuffle(events)
    fullest = max(states, key=lambda blocks: sum(size for _, size in blocks))
    wanted = {name: sum(size for own, size in fullest if own == name) for name, _ in fullest}
    assert owners("--at-peak", stdin=trace(events)) == wanted
    thinned = rows("memstats", "--timeline", "--points=7", stdin=trace(events))
    assert (len(thinned), max(row["bytes"] for row in thinned)) == (7, sum(wanted.values()))
