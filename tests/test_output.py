"""Where output goes: compression, and files that appear whole or not at all."""

import bz2
import lzma
import os
import random
import resource
import signal
import subprocess
import zlib

import pytest

from support import BIN, kernel_totals, run
from support.chrome import kernel, trace

SMALL = trace([kernel("gemm", 1, 5)])


@pytest.fixture(scope="module")
def large():
    """Several blocks of the gzip writer."""
    chance = random.Random(1)
    return trace(
        kernel(f"k{i % 7}", i + 1, 1, note=chance.randbytes(40).hex()) for i in range(15000)
    )


def copy(data, path, *args, **how):
    return run("mltrace-filter", "-o", path, *args, stdin=data, **how)


def one_gzip_member(packed):
    inflater = zlib.decompressobj(31)
    plain = inflater.decompress(packed)
    assert inflater.eof
    assert not inflater.unused_data
    return plain


def test_gzip_is_one_member_and_the_same_on_any_threads(large, tmp_path):
    versions = set()
    for threads in (1, 2, 9):
        copy(large, tmp_path / "out.gz", "--threads", threads)
        versions.add((tmp_path / "out.gz").read_bytes())
    (packed,) = versions
    assert one_gzip_member(packed) == copy(large, "-").stdout
    assert len(packed) < len(large) / 2


@pytest.mark.parametrize("size", [(1 << 19) - 1, 1 << 19, (1 << 19) + 1, 1 << 20])
def test_gzip_at_the_edge_of_a_block(size, tmp_path):
    def named(length):
        return trace([kernel("k" * length, 1, 1)])

    data = named(size - len(copy(named(1), "-").stdout) + 1)
    copy(data, tmp_path / "out.gz", "--threads", 2)
    assert len(one_gzip_member((tmp_path / "out.gz").read_bytes())) == size


@pytest.mark.parametrize(
    ("suffix", "unpack"),
    [("gz", one_gzip_member), ("xz", lzma.decompress), ("bz2", bz2.decompress)],
)
def test_compression_by_suffix(suffix, unpack, tmp_path):
    path = tmp_path / f"out.{suffix}"
    copy(SMALL, path)
    assert unpack(path.read_bytes()) == copy(SMALL, "-").stdout
    run("kstats", "--format", "jsonl", "--name", "none", "-o", path, stdin=SMALL)
    assert unpack(path.read_bytes()) == b""


def test_zstd(large, tmp_path):
    copy(large, tmp_path / "out.zst")
    assert (tmp_path / "out.zst").read_bytes().startswith(b"\x28\xb5\x2f\xfd")
    assert kernel_totals("--strict", tmp_path / "out.zst") == kernel_totals(stdin=large)


@pytest.mark.parametrize("name", ["out.json", "out.json.gz", "out.json.zst"])
def test_a_failed_write_leaves_the_old_file(name, large, save, tmp_path):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    path = save("old", name)
    assert f"cannot write {path}" in copy(large, path, preexec_fn=limit, status=1).stderr
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_text() == "old"


def has_nameless_files(folder):
    try:
        os.close(os.open(folder, os.O_TMPFILE | os.O_WRONLY))
    except OSError:
        return False
    return True


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL])
def test_a_killed_tool_leaves_nothing(ending, large, tmp_path):
    with subprocess.Popen(
        [BIN / "mltrace-filter", "-o", tmp_path / "out"], stdin=subprocess.PIPE
    ) as process:
        process.stdin.write(large[:-100])
        process.stdin.flush()
        process.send_signal(ending)
    assert process.returncode == -ending
    assert not (tmp_path / "out").exists()
    assert not has_nameless_files(tmp_path) or not list(tmp_path.iterdir())


def test_an_input_is_never_overwritten(save, tmp_path):
    path = save(SMALL, "logs/trace.json")
    (tmp_path / "link").symlink_to(path)
    for source, target in [(path, path), (path, tmp_path / "link"), (path.parent, path)]:
        for tool in ("mltrace-filter", "kstats"):
            assert "also an input" in run(tool, source, "-o", target, status=1).stderr
    with path.open("ab") as appended:
        run("mltrace-filter", path, stdout=appended, status=1)
    with path.open("rb") as redirected:
        done = subprocess.run(
            [BIN / "kstats", "-o", path], stdin=redirected, capture_output=True, check=False
        )
    assert done.returncode == 1
    assert path.read_bytes() == SMALL


def test_a_result_beside_the_traces_can_be_written_again(save):
    folder = save(SMALL, "logs/trace.json").parent
    for _ in range(2):
        run("kstats", folder, "-o", folder / "kernels.csv")
    assert "gemm,1,5000" in (folder / "kernels.csv").read_text()


def test_links_and_permissions_stay(tmp_path):
    link, target = tmp_path / "link", tmp_path / "target"
    link.symlink_to("target")
    copy(SMALL, link)
    target.chmod(0o600)
    copy(SMALL, link)
    assert link.is_symlink()
    assert target.stat().st_mode & 0o777 == 0o600
    assert kernel_totals(target) == {"gemm": (1, 5000)}


def test_devices_descriptors_and_fifos(save, tmp_path):
    expected = copy(SMALL, "-").stdout
    assert copy(SMALL, "/dev/null").stdout == b""
    assert copy(SMALL, "/dev/stdout").stdout == expected
    log = save("before\n", "log")
    with log.open("ab") as appended:
        copy(SMALL, "/dev/stdout", stdout=appended)
    assert log.read_bytes() == b"before\n" + expected
    os.mkfifo(tmp_path / "fifo")
    with open(os.open(tmp_path / "fifo", os.O_RDONLY | os.O_NONBLOCK), "rb") as fifo:
        copy(SMALL, tmp_path / "fifo")
        assert fifo.read() == expected


@pytest.mark.parametrize(
    ("name", "message"), [("absent/out", "No such file"), (".", "Is a directory")]
)
def test_a_bad_destination_is_named(name, message, tmp_path):
    assert message in copy(SMALL, tmp_path / name, status=1).stderr
