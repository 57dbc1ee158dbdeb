"""opstats and mltrace-stacks against PyTorch's own answers for a fresh recording, row by row."""

from collections import Counter

import pytest
import torch
from torch import nn

from support import rows
from support.stacks import folded, parse_folded

TIMES = {"self_cpu_ns": "self_cpu_time_total", "cpu_ns": "cpu_time_total"}
AMOUNTS = {
    "count": "count",
    "cpu_bytes": "cpu_memory_usage",
    "self_cpu_bytes": "self_cpu_memory_usage",
    "flops": "flops",
}


class Model(nn.Module):
    """It runs every op that PyTorch has a formula of flops for."""

    def __init__(self):
        super().__init__()
        self.wide = nn.Conv2d(3, 8, 3, padding=1)
        self.odd = nn.Conv2d(8, 16, (3, 2), stride=(2, 1), padding=(0, 2), dilation=2, groups=4)
        self.block = nn.TransformerEncoderLayer(16, 2, 32, batch_first=True)

    def forward(self, images):
        x = self.block(self.odd(self.wide(images).relu()).flatten(2).mT)
        return (torch.baddbmm(x @ x.mT, x, x.mT) * 2 + 1).mean()


def training_step():
    model = Model()
    optimizer = torch.optim.AdamW(model.parameters(), foreach=True)

    def step():
        with torch.profiler.record_function("forward"):
            loss = model(torch.rand(2, 3, 12, 12))
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()

    return step


def record(folder, **options):
    """PyTorch's list of events, and the trace."""
    step = training_step()
    schedule = torch.profiler.schedule(wait=0, warmup=1, active=3, repeat=1)
    with torch.profiler.profile(schedule=schedule, **options) as profile:
        for _ in range(4):
            step()
            profile.step()
    profile.export_chrome_trace(str(folder / "trace.json"))
    return profile.events(), folder / "trace.json"


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shapes")
    return record(folder, record_shapes=True, profile_memory=True, with_flops=True)


@pytest.fixture(scope="module")
def with_stacks(tmp_path_factory):
    """PyTorch nests the events again without its Python frames, as it did in 2.11.

    It now takes those frames off the self time of annotations, yet gives them no rows.
    """
    verbose = torch.profiler._ExperimentalConfig(verbose=True)
    folder = tmp_path_factory.mktemp("stacks")
    events, path = record(folder, with_stack=True, experimental_config=verbose)
    events[:] = [event for event in events if not event.is_python_function]
    for event in events:
        event.cpu_parent, event.cpu_children = None, []
    events._build_tree()
    return events, path


def assert_same_rows(ours, averages, amounts=AMOUNTS):
    theirs = {
        (row.key, str(row.input_shapes or None), ";".join(row.stack or []) or None): row
        for row in averages
        if row.key != "[memory]"
    }
    ours = {(row["name"], str(row.get("shape")), row.get("stack")): row for row in ours}
    assert ours.keys() == theirs.keys()
    assert len(ours) > 80
    for key, row in ours.items():
        for column, field in TIMES.items():
            assert row[column] == pytest.approx(getattr(theirs[key], field) * 1000, abs=1), key
        for column, field in amounts.items():
            assert (row[column] or 0) == (getattr(theirs[key], field) or 0), (key, column)


def test_by_name(recording):
    events, path = recording
    table = rows("opstats", path)
    assert_same_rows(table, events.key_averages())
    assert len([row for row in table if row["flops"]]) == 7


def test_by_shape(recording):
    events, path = recording
    theirs = events.key_averages(group_by_input_shapes=True)
    assert_same_rows(rows("opstats", "--by", "shape", path), theirs)


@pytest.mark.parametrize("depth", [1, 4, 100])
def test_by_stack(with_stacks, depth):
    events, path = with_stacks
    theirs = events.key_averages(group_by_stack_n=depth)
    assert_same_rows(rows("opstats", "--stack-depth", depth, path), theirs)


def test_total(recording):
    events, path = recording
    (ours,), theirs = rows("opstats", "--total", path), events.key_averages().total_average()
    assert (ours["name"], ours["flops"]) == (theirs.key, theirs.flops)
    assert ours["self_cpu_ns"] == pytest.approx(theirs.self_cpu_time_total * 1000, abs=1)
    assert ours["cpu_ns"] == pytest.approx(theirs.cpu_time_total * 1000, abs=1)


def test_export_stacks(with_stacks, tmp_path):
    events, path = with_stacks
    events.export_stacks(str(tmp_path / "stacks.txt"), "self_cpu_time_total")
    theirs = Counter()
    for stack, weight in parse_folded((tmp_path / "stacks.txt").read_bytes()):
        theirs[stack] += weight
    counts = Counter(
        tuple(frame.replace(" ", "_") for frame in reversed(event.stack)) for event in events
    )
    ours = folded("--frames", "python", "--unit", "ns", path)
    assert len(theirs) > 20
    assert theirs.keys() <= ours.keys()
    # PyTorch cuts each event down to whole microseconds.
    for stack, ns in ours.items():
        assert 0 <= ns / 1000 - theirs[stack] <= counts[stack], stack


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_legacy_profiler(tmp_path):
    step = training_step()
    with torch.autograd.profiler_legacy.profile() as profile:
        step()
    profile.export_chrome_trace(str(tmp_path / "trace.json"))
    ours = rows("opstats", tmp_path / "trace.json")
    assert_same_rows(ours, profile.key_averages(), {"count": "count"})
