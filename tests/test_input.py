"""Files, pipes and compression, and files that are not traces."""

import bz2
import gzip
import itertools
import lzma
import os
import pty
import random
import resource
import signal
import struct
import subprocess
import threading
import zlib

import pytest

from support import BIN, DAMAGED, chrome, kernel_totals, run, xplane

COUNT = 20000


def kernels(count):
    noise = random.Random(1)
    return [chrome.kernel("k", 10 * i + 1, 2, id=noise.getrandbits(40)) for i in range(count)]


SMALL = chrome.trace(kernels(3))
LARGE = chrome.trace(kernels(COUNT))
XPLANE = xplane.space(
    xplane.gpu(xplane.stream(*[xplane.kernel("k", 5000 * i, 2_000_000) for i in range(COUNT)]))
)


def totals(count):
    return {"k": (count, 2000 * count)}


def zstd(data):
    """A frame of stored blocks, since Python has no compressor for it."""
    blocks = [data[i : i + 65536] for i in range(0, len(data), 65536)]
    return b"\x28\xb5\x2f\xfd\x00\x38" + b"".join(
        (len(block) << 3 | (i == len(blocks))).to_bytes(3, "little") + block
        for i, block in enumerate(blocks, 1)
    )


CODECS = {
    "none": bytes,
    "gzip": lambda data: gzip.compress(data, 1),
    "xz": lambda data: lzma.compress(data, preset=0),
    "bzip2": lambda data: bz2.compress(data, 1),
    "zstd": zstd,
    "lzma": lambda data: lzma.compress(data, lzma.FORMAT_ALONE, preset=0),
    "twice": lambda data: gzip.compress(lzma.compress(data, preset=0), 1),
}


@pytest.mark.parametrize("codec", CODECS)
@pytest.mark.parametrize("data", [LARGE, XPLANE], ids=["json", "xplane"])
def test_content_tells_the_compression(save, codec, data):
    packed = CODECS[codec](data)
    path = save(packed, "misnamed.txt")
    assert kernel_totals(path) == totals(COUNT)
    # A time window takes two passes.
    assert kernel_totals("--start", "0us", path) == totals(COUNT)
    assert kernel_totals("--start", "0us", stdin=packed) == totals(COUNT)


@pytest.mark.parametrize("codec", ["gzip", "xz", "bzip2", "zstd"])
def test_a_cut_stream_is_partial(codec):
    packed = CODECS[codec](LARGE)
    cut = packed[: len(packed) // 2]
    count, total = kernel_totals(stdin=cut, status=3)["k"]
    assert 0.4 * COUNT < count <= 0.51 * COUNT
    assert total == 2000 * count
    run("kstats", "--strict", stdin=cut, status=1)


def test_a_cut_gzip_gives_all_that_inflates_even_if_zeros_follow():
    packed = gzip.compress(LARGE, 6)
    for size in random.Random(2).sample(range(1000, len(packed) - 100), 10):
        cut = packed[:size].rstrip(b"\0")
        whole_events = zlib.decompressobj(31).decompress(cut).count(b"}}")
        assert kernel_totals(stdin=cut, status=3) == totals(whole_events)
        assert kernel_totals(stdin=cut + bytes(300000), status=3) == totals(whole_events)


@pytest.mark.parametrize("codec", ["gzip", "xz", "bzip2"])
def test_corruption_is_refused(codec):
    packed = bytearray(CODECS[codec](LARGE))
    packed[len(packed) // 2] ^= 0x55
    assert not run("kstats", stdin=bytes(packed), status=1).stdout


def test_a_wrong_checksum_is_read_on_request():
    packed = bytearray(gzip.compress(SMALL))
    packed[-8] ^= 1
    message = run("kstats", stdin=bytes(packed), status=1).stderr
    assert "standard input: " in message
    assert "checksum" in message
    assert kernel_totals("--allow-partial", stdin=bytes(packed)) == totals(3)


def test_gzip_members_headers_and_padding():
    def member(data):
        head = b"\x1f\x8b\x08\x1e" + bytes(6) + b"\x00\x10" + bytes(4096) + b"name\0note\0"
        return head + struct.pack("<H", zlib.crc32(head) & 0xFFFF) + gzip.compress(data, 1)[10:]

    cuts = [0, *sorted(random.Random(3).sample(range(len(LARGE)), 300)), len(LARGE)]
    packed = b"".join(member(LARGE[a:b]) + bytes(a % 3) for a, b in itertools.pairwise(cuts))
    for tail in (b"", bytes(500000), gzip.compress(b"") + bytes(999)):
        assert kernel_totals("--strict", stdin=packed + tail) == totals(COUNT)
    assert "follows" in run("kstats", stdin=packed + b"log line\n", status=3).stderr


def test_zstd_with_a_long_window_frames_and_padding():
    long = subprocess.check_output(["zstd", "-q", "--long=31"], input=LARGE[:5000])
    skipped = b"\x5e\x2a\x4d\x18\x03\0\0\0abc"
    packed = skipped + long + skipped + zstd(LARGE[5000:])
    for tail in (b"", bytes(3), bytes(300000)):
        assert kernel_totals("--strict", stdin=packed + tail) == totals(COUNT)
    assert "follows" in run("kstats", stdin=packed + b"log line\n", status=3).stderr


def test_zstd_that_is_corrupt_and_zstd_that_needs_a_dictionary():
    packed = bytearray(subprocess.check_output(["zstd", "-q"], input=LARGE))
    packed[-1] ^= 1
    assert "checksum" in run("kstats", stdin=bytes(packed), status=1).stderr
    with_dictionary = b"\x28\xb5\x2f\xfd\x01\x38\x07" + zstd(SMALL)[6:]
    assert "dictionary" in run("kstats", stdin=with_dictionary, status=1).stderr


def test_redirected_standard_input_starts_at_its_offset_and_needs_no_spool(save):
    with save(b"skip" + XPLANE * 2).open("rb", buffering=0) as file:
        file.seek(4)
        command = [BIN / "kstats", "--format", "csv", "--columns", "count", "--no-header"]
        env = {**os.environ, "TMPDIR": "/nonexistent"}
        assert int(subprocess.check_output(command, stdin=file, env=env)) == 2 * COUNT


def test_a_fifo_is_a_pipe(tmp_path):
    fifo = tmp_path / "fifo"
    os.mkfifo(fifo)
    threading.Thread(target=fifo.write_bytes, args=(LARGE,), daemon=True).start()
    assert kernel_totals("--start", "0us", fifo) == totals(COUNT)


def test_a_terminal_is_not_waited_for():
    ends = pty.openpty()
    done = subprocess.run(
        [BIN / "kstats"], stdin=ends[1], capture_output=True, timeout=20, check=False
    )
    for end in ends:
        os.close(end)
    assert done.returncode == 2
    assert b"name a trace" in done.stderr


def test_missing_and_repeated_inputs(save):
    assert "absent: No such file" in run("kstats", save(SMALL), "absent", status=1).stderr
    run("kstats", "-", "-", status=2)


def test_one_pass_over_a_pipe_needs_no_spool():
    assert kernel_totals(stdin=LARGE, env={"TMPDIR": "/nonexistent"}) == totals(COUNT)


def test_a_full_temporary_directory(tmp_path):
    def fill_early():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (100000, 100000))

    how = {"env": {"TMPDIR": tmp_path}, "preexec_fn": fill_early, "status": 1}
    result = run("kstats", "--start", "0us", stdin=LARGE, **how)
    assert "TMPDIR" in result.stderr
    assert not result.stdout
    assert not list(tmp_path.iterdir())


def file_size_limit(size):
    return lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))


def test_a_spool_stops_short_of_the_room_that_there_is():
    result = run("kstats", stdin=XPLANE * 20, preexec_fn=file_size_limit(3 << 20), status=1)
    assert "which has room for 3.00 MiB: set TMPDIR" in result.stderr


def test_a_file_that_would_unpack_to_far_more_is_refused_at_its_start(save):
    planes = gzip.compress(XPLANE * 20, 1)
    path = save(planes * 40)
    limit = file_size_limit(40 << 20)
    message = run("kstats", path, preexec_fn=limit, status=1).stderr
    size = float(message.split("would take about ")[1].split(" GiB")[0]) * 2**30
    assert size == pytest.approx(800 * len(XPLANE), rel=0.2)
    assert kernel_totals(save(planes), preexec_fn=limit)["k"][0] == 20 * COUNT


def test_a_gzip_bomb_needs_little_memory():
    blanks = gzip.compress(b" " * (16 << 20)) * 32
    split = SMALL.index(b'{"ph"')
    bomb = gzip.compress(SMALL[:split]) + blanks + gzip.compress(SMALL[split:])
    result = run("kstats", "--threads", 2, stdin=bomb, memory_mib=256, status=(0, 1))
    assert result.returncode == 0 or "limit" in result.stderr
    zeros = gzip.compress(bytes(16 << 20)) * 1024
    assert "not a trace" in run("kstats", stdin=zeros, memory_mib=64, status=1).stderr


def test_layers_of_compression_are_limited():
    data = SMALL
    for _ in range(5):
        data = gzip.compress(data)
    assert "limit" in run("kstats", stdin=data, status=1).stderr


FOREIGN = {
    "empty": b"",
    "gzip is undone": gzip.compress(b""),
    "git lfs pull": (DAMAGED / "not-a-trace-lfs.json").read_bytes(),
    "Nsight Systems report": b"NVIDIA Tegra Profiler Report 2024@5\n",
    "SQLite": b"SQLite format 3\0" + bytes(100),
    "Riegeli": bytes.fromhex("83af70d10d884a3f") + bytes(56),
    "HTML": b"\n<!DOCTYPE html><html>",
    "iconv -f UTF-16 ": SMALL.decode().encode("utf-16"),
    "iconv -f UTF-16LE": SMALL.decode().encode("utf-16-le"),
    "binary mode": XPLANE[:9000].decode(errors="replace").encode(),
    "as if it were text": XPLANE[:9000].decode("latin-1").encode(),
    "a binary trace": XPLANE[:9000].replace(b"\n", b"\r\n"),
    "before its JSON": b"INFO saving the trace\n" + SMALL,
    "neither": b"\n:orphan:\n" * 3 + b'"' * 50,
    "not a trace": b'{"learning_rate": 0.1}',
}


@pytest.mark.parametrize("words", FOREIGN)
def test_other_files_are_named_for_what_they_are(save, words):
    other = save(FOREIGN[words], "other")
    alone = run("kstats", other, status=1).stderr
    assert alone.count("\n") == 1
    assert words in alone.split(f"{other}: ")[1]
    assert kernel_totals(other, save(SMALL), status=3) == totals(3)
    run("kstats", "--strict", save(SMALL), other, status=1)


def test_an_empty_xplane_names_the_limit_and_its_json(save):
    json = save(gzip.compress(SMALL), "host.trace.json.gz")
    message = run("kstats", save(b"", "host.xplane.pb"), status=1).stderr
    assert "2 GiB" in message
    assert str(json) in message


@pytest.mark.parametrize(
    ("url", "advice"), [("gs://b/t.json", "gcloud storage cat"), ("s3://b/t", "aws s3 cp")]
)
def test_a_url_gets_the_command_that_pipes_it(url, advice):
    assert advice in run("kstats", url, status=1).stderr
