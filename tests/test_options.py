"""In every tool: suffixes, outputs that clash, gates behind a closed pipe, and repeated options."""

import gzip
import json
import os
import tarfile

import pytest

from support import RECORDED, kernel_totals, rows, run
from support.chrome import kernel, launch, op, step, trace

XPLANE = RECORDED / "jax-cpu-gpt.xplane.pb"
EVENTS = [
    step(1, 0, 100),
    op("mm", 1, 10),
    launch(1, 2),
    launch(2, 4),
    kernel("aa", 20, 5, correlation=1),
    kernel("bb", 30, 3, correlation=2),
]
SMALL = trace(EVENTS)
TABLES = ["kstats", "opstats", "stepstats", "modestats", "compilestats", "mltrace-info"]
TABLES += ["roofstats", "commstats", "pathstats", "memstats"]
WRITERS = ["xplane2json", *(f"mltrace-{name}" for name in ("filter", "convert", "merge", "stacks"))]
ALL = [*TABLES, "mltrace-diff", *WRITERS, "mltrace-report"]
FOREIGN = ["x.svg", "x.parquet", "x.tar.gz", "x.json.zip", "x.lz4", "x.gz.gz", "x.state", "x.TEX"]


def operands(tool, path):
    return [path, path] if tool == "mltrace-diff" else [path]


def refused(tool, *args, folder):
    before = sorted(folder.iterdir())
    result = run(tool, *args, cwd=folder, status=2)
    assert result.stdout == b""
    assert sorted(folder.iterdir()) == before
    return result.stderr


@pytest.mark.parametrize("tool", ALL)
def test_no_tool_writes_under_the_name_of_a_format_that_it_lacks(save, tmp_path, tool):
    for name in FOREIGN:
        assert name in refused(tool, "-o", name, *operands(tool, save(SMALL)), folder=tmp_path)


@pytest.mark.parametrize(
    "command",
    [
        "xplane2json -o x.pftrace",
        "xplane2json -o x.csv.gz",
        "xplane2json -o x.xplane.pb",
        "mltrace-filter -o x.xplane.pb",
        "mltrace-filter -o x.jsonl",
        "mltrace-convert --to csv -o x.json",
        "mltrace-convert --to perfetto -o x.xplane.pb.gz",
        "mltrace-convert -o x.tsv",
        "mltrace-convert -o x.pb",
        "mltrace-merge -o x.html",
        "mltrace-stacks -o x.json",
        "mltrace-stacks -o x.xplane.pb",
        "mltrace-stacks --to folded -o x.html",
        "mltrace-report -o x.json",
        "mltrace-report -o x.txt",
        "kstats -o x.html",
        "kstats --format json -o x.csv",
        "kstats --format table -o x.json.xz",
        "kstats --save-state x.json",
        "kstats --save-state x.state -o x.pftrace",
        "compilestats --stacks x.csv",
        "compilestats --stacks x.html -o x.csv",
    ],
)
def test_a_suffix_of_another_format_is_refused(save, tmp_path, command):
    refused(*command.split(), save(SMALL), folder=tmp_path)


def test_a_filtered_xplane_is_not_called_json(tmp_path):
    assert "mltrace-convert" in refused("mltrace-filter", "-o", "x.json", XPLANE, folder=tmp_path)


def test_a_wrong_suffix_shows_before_the_work(tmp_path):
    refused("compilestats", "-o", "x.html", "--record", "--", "touch", "ran", folder=tmp_path)
    run("kstats", "-o", tmp_path / "x.html", stdin=b"no trace", status=2)


@pytest.mark.parametrize(
    ("command", "name", "beginning"),
    [
        ("kstats", "x.CSV", b"name,"),
        ("kstats", "x.Tsv.GZ", b"name\t"),
        ("kstats --format csv", "x.txt", b"name,"),
        ("kstats --format csv", "x.out", b"name,"),
        ("mltrace-convert", "x.CSV.gz", b"rank,"),
        ("mltrace-convert --to perfetto", "x.pb", b"\n"),
        ("mltrace-stacks", "x.HTML", b"<!"),
    ],
)
def test_a_suffix_is_obeyed(save, tmp_path, command, name, beginning):
    run(*command.split(), "-o", tmp_path / name, save(SMALL))
    data = (tmp_path / name).read_bytes()
    assert (gzip.decompress(data) if name.lower().endswith(".gz") else data).startswith(beginning)


@pytest.mark.parametrize("tool", ["kstats", "opstats", "stepstats"])
@pytest.mark.parametrize("other", ["x", "./x", "folder/../x", "link", "here/x"])
@pytest.mark.parametrize("exists", [False, True])
def test_a_table_and_a_state_cannot_share_a_file(save, tmp_path, tool, other, exists):
    (tmp_path / "folder").mkdir()
    (tmp_path / "link").symlink_to("x")
    (tmp_path / "here").symlink_to(".")
    if exists:
        save(b"old", "x")
    message = refused(tool, "-o", "x", "--save-state", other, save(SMALL), folder=tmp_path)
    assert "one file" in message
    assert not exists or (tmp_path / "x").read_bytes() == b"old"


def test_nor_can_they_share_standard_output(save, tmp_path):
    with (tmp_path / "x").open("wb") as file:
        run("kstats", "--save-state", tmp_path / "x", save(SMALL), stdout=file, status=2)
    for args in ("--save-state - -o -", "--save-state /dev/stdout"):
        refused("kstats", *args.split(), save(SMALL), folder=tmp_path)
    run("kstats", "--save-state", "/dev/null", "-o", "/dev/null", save(SMALL))


@pytest.mark.parametrize("tool", ALL)
@pytest.mark.parametrize("place", ["named", "in a folder", "in an archive in a folder"])
def test_no_link_leads_an_output_onto_an_input(save, tmp_path, tool, place):
    folder = tmp_path / "run"
    folder.mkdir()
    victim = save(SMALL, "run/a.pt.trace.json")
    if "archive" in place:
        with tarfile.open(folder / "a.tar", "w") as archive:
            archive.add(victim, victim.name)
        victim.unlink()
        victim = folder / "a.tar"
    before = victim.read_bytes()
    (tmp_path / "out").symlink_to(victim)
    inputs = [save(SMALL)] * (tool == "mltrace-diff") + [victim if place == "named" else folder]
    assert "also an input" in run(tool, "-o", tmp_path / "out", *inputs, status=1).stderr
    assert victim.read_bytes() == before


@pytest.mark.parametrize("tool", ["kstats", "mltrace-merge"])
def test_nor_is_an_input_replaced_for_being_unreadable(save, tmp_path, tool):
    save(SMALL, "rank0.pt.trace.json")
    broken = save(SMALL[:10], "rank1.pt.trace.json")
    assert "also an input" in run(tool, "-o", broken, tmp_path, status=1).stderr
    assert broken.read_bytes() == SMALL[:10]


@pytest.fixture
def closed_pipe():
    reader, writer = os.pipe()
    os.close(reader)
    yield writer
    os.close(writer)


def test_a_gate_does_not_depend_on_the_reader(save, closed_pipe):
    fast = save(SMALL, "fast.json")
    slow = save(trace([*EVENTS, kernel("cc", 40, 50, correlation=2)]), "slow.json")
    run("modestats", "--min-static", 90, fast, stdout=closed_pipe, status=4)
    run("modestats", "--min-static", 0, fast, stdout=closed_pipe)
    run("mltrace-diff", "--max-regression", 5, fast, slow, stdout=closed_pipe, status=4)
    run("kstats", stdin=SMALL[:-20], stdout=closed_pipe, status=3)


def test_a_table_is_written_though_the_state_has_no_reader(save, tmp_path, closed_pipe):
    run("kstats", "--save-state", "-", "-o", tmp_path / "x.json", save(SMALL), stdout=closed_pipe)
    assert len(json.loads((tmp_path / "x.json").read_text())) == 2


@pytest.mark.parametrize(
    "command",
    [
        "kstats --start 1us 2us",
        "kstats --end 1us 2us",
        "kstats --min-dur 1us 2us",
        "kstats --output a b",
        "kstats --save-state a b",
        "opstats --stack-depth 1 2",
        "stepstats --short-gap 1us 2us",
        "modestats --min-static 90 0",
        "modestats --clock host device",
        "mltrace-diff --max-regression 1 100",
        "mltrace-filter --max-size 1M 2M",
        "mltrace-stacks --metric cpu kernel",
    ],
)
def test_a_second_value_never_drops_the_first(save, tmp_path, command):
    tool, option, first, second = command.split()
    inputs = operands(tool, save(SMALL))
    message = refused(tool, option, first, option, second, *inputs, folder=tmp_path)
    assert f"'{first}' and '{second}'" in message
    run(tool, option, first, option, first, *inputs, cwd=tmp_path, status=(0, 4))


def test_the_last_way_to_show_a_table_wins():
    assert len(rows("kstats", "--top", 2, "--top", 1, stdin=SMALL)) == 1
    assert run("kstats", "--format", "json", "--format", "csv", stdin=SMALL).text[:5] == "name,"


@pytest.mark.parametrize(
    "command",
    [
        "kstats --by name step",
        "kstats --by name,step name",
        "kstats --columns name count",
        "kstats --columns +gb_per_s +bytes",
        "kstats --sort count name",
        "kstats --kind kernel memcpy",
        "opstats --by shape step",
        "stepstats --by rank step",
        "modestats --by step op",
        "mltrace-diff --by name class",
    ],
)
def test_lists_add_up(save, command):
    tool, option, first, second = command.split()
    inputs = operands(tool, save(SMALL))
    joined = rows(tool, option, f"{first},{second}", *inputs)
    assert rows(tool, option, first, option, second, *inputs) == joined


def test_each_repeated_pattern_has_its_own_groups():
    assert set(kernel_totals("--name", r"(a)\1", "--name", r"(b)\1", stdin=SMALL)) == {"aa", "bb"}
