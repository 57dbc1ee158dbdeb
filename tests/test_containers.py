"""Directories and archives: which files are read, and in what order."""

import gzip
import io
import lzma
import random
import subprocess
import tarfile
import zipfile

import pytest

from support import chrome, kernel_totals, rows, run, xplane


def json(name, count=1):
    noise = random.Random(name)
    events = [chrome.kernel(name, 1 + 2 * i, 1, id=noise.getrandbits(60)) for i in range(count)]
    return chrome.trace(events)


def space(name):
    return xplane.space(xplane.gpu(xplane.stream(xplane.kernel(name, 0, 1_000_000))))


def tar(files):
    out = io.BytesIO()
    with tarfile.open(fileobj=out, mode="w") as archive:
        for name, data in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return out.getvalue()


def zipped(files, method=zipfile.ZIP_DEFLATED):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w", method) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return out.getvalue()


PACKERS = {
    "tar": tar,
    "tar.gz": lambda files: gzip.compress(tar(files), 1),
    "tar.xz": lambda files: lzma.compress(tar(files), preset=0),
    "zip": zipped,
    "nested": lambda files: zipped({"inner.tgz": gzip.compress(tar(files), 1)}),
}


@pytest.fixture(params=["directory", "pipe", *PACKERS])
def holding(request, save, tmp_path):
    """holding(files) gives the path and the keywords with which a tool reads those files."""

    def make(files):
        if request.param == "pipe":
            return "-", {"stdin": PACKERS["tar.gz"](files)}
        if request.param != "directory":
            return save(PACKERS[request.param](files), "archive"), {}
        for name, data in files.items():
            save(data, f"top/{name}")
        return tmp_path / "top", {}

    return make


def test_natural_order_and_other_files(holding):
    path, how = holding(
        {
            "rank10.json": json("c", 3000),
            "config.json": b'{"layers": [1, 2]}',
            "rank9.json.gz": gzip.compress(json("b", 2000)),
            "notes.txt": b"\nhello\n",
            "empty": b"",
            "list.json": b"[]",
            "blank.txt": b" " * 9000,
            "train.log": b"[12:00] started",
            "model.pt": zipped({"data.json": json("weights")}),
            "._rank1.trace.json": b"\0\5\26\7",
            "__MACOSX/x.trace.json": b"\0\5\26\7",
            "m.hlo_proto.pb": space("hlo"),
            "rank1-é.xplane.pb.xz": lzma.compress(space("a")),
        }
    )
    result = run("kstats", "--by", "rank,name", "--format", "json", "--start", "0us", path, **how)
    found = sorted((row["rank"], row["name"], row["count"]) for row in result.json())
    assert found == [(0, "a", 1), (1, "b", 2000), (2, "c", 3000)]
    assert not result.stderr
    assert rows("mltrace-info", path, **how)[0]["file"].endswith("rank1-é.xplane.pb.xz")


def test_a_log_directory_gives_the_xplanes_of_its_newest_run(holding):
    runs = "logs/plugins/profile/2026_01_0"
    path, how = holding(
        {
            f"{runs}2/a.trace.json.gz": gzip.compress(json("copy")),
            f"{runs}2/perfetto_trace.json.gz": gzip.compress(json("copy")),
            f"{runs}2/a.xplane.pb": space("a"),
            f"{runs}2/b.xplane.pb": space("b"),
            f"{runs}1/a.xplane.pb": space("old"),
            f"{runs}3/notes.txt": b"no trace here",
        }
    )
    assert kernel_totals(path, **how) == {"a": (1, 1000), "b": (1, 1000)}
    (warning,) = run("kstats", path, **how).stderr.splitlines()
    assert warning.endswith("newest is read: 2026_01_02")


def test_a_file_named_like_a_trace_is_not_silently_lost(holding):
    path, how = holding(
        {
            "h.xplane.pb": b"",
            "h.trace.json.gz": gzip.compress(json("a")),
            "x.pt.trace.json": b'{"a": 1}',
        }
    )
    assert kernel_totals(path, status=3, **how) == {"a": (1, 1000)}
    message = run("kstats", path, status=3, **how).stderr
    assert "2 GiB" in message
    assert "h.trace.json.gz is read instead" in message
    assert "x.pt.trace.json: not a trace" in message


def test_a_rank_cut_within_its_header_does_not_hide_the_others(holding):
    path, how = holding({"rank0.json": b'{"schemaVersion": 1, "dev', "rank1.json": json("a")})
    assert kernel_totals(path, status=3, **how) == {"a": (1, 1000)}


def test_no_trace_inside(holding):
    path, how = holding({"config.json": b"{}"})
    assert "no trace" in run("kstats", path, status=1, **how).stderr


def test_tools_that_take_one_trace(holding):
    files = {"config.json": b'{"a": 1}', "a.xplane.pb": space("a")}
    path, how = holding(files)
    assert kernel_totals(stdin=run("xplane2json", path, **how).stdout) == {"a": (1, 1000)}
    path, how = holding({**files, "b.xplane.pb": space("b")})
    result = run("xplane2json", path, status=2, **how)
    assert "mltrace-merge" in result.stderr
    assert not result.stdout


@pytest.mark.parametrize("kind", ["tar", "tar.gz", "zip"])
def test_a_cut_archive_is_partial(save, kind):
    data = PACKERS[kind]({"b.json": json("b", 10), "a.json": json("a", 5000)})
    cut = data[: len(data) // 2]
    for found in (kernel_totals(save(cut), status=3), kernel_totals(stdin=cut, status=3)):
        assert found["b"] == (10, 10000)
        assert 2000 < found["a"][0] < 2600


@pytest.mark.parametrize("pack", [bytes, gzip.compress, lzma.compress])
def test_a_tar_that_is_cut_between_members_is_partial(save, pack):
    whole = tar({"a.json": json("a"), "b.json": json("b")})
    for size, found, status in (1024, "a", 3), (2048, "ab", 3), (2560, "ab", 0):
        data = pack(whole[:size])
        assert "".join(kernel_totals(save(data), status=status)) == found
        assert "".join(kernel_totals(stdin=data, status=status)) == found
    assert "cut short" in run("kstats", stdin=pack(whole + whole[:1024]), status=3).stderr


def test_a_tar_of_the_oldest_kind(save):
    path = save(json("a"), "a.json")
    data = subprocess.check_output(["tar", "--format=v7", "-cC", path.parent, path.name])
    assert kernel_totals(stdin=data) == {"a": (1, 1000)}


def test_a_zip_method_that_is_not_read_is_not_called_damage(save):
    data = bytearray(zipped({"a.trace.json": json("a"), "b.trace.json": json("b")}))
    deflate64 = 9
    data[8] = data[data.index(b"PK\1\2") + 10] = deflate64
    assert kernel_totals(save(data), status=3) == {"b": (1, 1000)}
    (warning,) = run("kstats", save(data), status=3).stderr.splitlines()
    assert "a.trace.json: packed by a method that libarchive lacks" in warning


def test_wrong_checksums_in_archives(save):
    files = {"a.json": json("abc", 100)}
    stored = zipped(files, zipfile.ZIP_STORED), gzip.compress(tar(files), 0)
    for data in stored:
        changed = save(data.replace(b"abc", b"abd", 1))
        assert "checksum" in run("kstats", changed, status=1).stderr


def test_joined_tars_and_replaced_members():
    data = tar({"a.json": json("old"), "b.json": json("b")}) + tar({"a.json": json("a")})
    assert kernel_totals(stdin=data) == {"a": (1, 1000), "b": (1, 1000)}


def test_nesting_is_limited():
    data = tar({"a.json": json("a")})
    for _ in range(3):
        assert kernel_totals(stdin=data) == {"a": (1, 1000)}
        data = tar({"inner.tar": data})
    assert "limit" in run("kstats", stdin=data, status=1).stderr


def test_links_neither_loop_nor_count_twice(save, tmp_path):
    save(json("a"), "run/a.json")
    (tmp_path / "run/up").symlink_to("..")
    (tmp_path / "latest").symlink_to("run")
    (tmp_path / "self").symlink_to("self")
    assert [row["file"] for row in rows("mltrace-info", tmp_path)] == [f"{tmp_path}/run/a.json"]
    (tmp_path / "gone.xplane.pb").symlink_to("nowhere")
    assert "gone.xplane.pb: No such file" in run("kstats", tmp_path, status=3).stderr
