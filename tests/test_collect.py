"""mltrace-collect against a profiler of our own. tests/interop has a real one."""

import contextlib
import json
import os
import pty
import re
import signal
import socket
import socketserver
import subprocess
import threading
import time
from pathlib import Path

import pytest

from support import BIN, RECORDED, kernel_totals, rows, run, unpacked
from support.profiler import PATIENCE_S, SERVICE, Profiler, Server, prefix
from support.protobuf import field, fields, varint
from support.web import fetch, served
from support.xplane import gpu, kernel, space, stream

TOOL = "mltrace-collect"
TRACE = space(gpu(stream(kernel("gemm", 0, 5000), kernel("norm", 4000, 3000))))
OTHER_TRACE = space(gpu(stream(kernel("other", 0, 9000))))
TOTALS = {"gemm": (1, 5), "norm": (1, 3)}
EMPTY = field(7, 1)
LONG_MS = 3_600_000
# The fields of ProfileRequest, and of its options.
DURATION, ROOT, SESSION, HOST_NAME, EMIT_XSPACE = 1, 5, 6, 7, 9
HOST_LEVEL, DEVICE_LEVEL, PYTHON_LEVEL, VERSION, HLO_PROTO, START_NS, LENGTH = 2, 3, 4, 5, 7, 8, 9


def sends(trace):
    return lambda call: call.reply(field(8, trace))


def sends_when_terminated(call):
    assert call.server.terminated.wait(PATIENCE_S)
    call.reply(field(8, TRACE))


def writes_its_own_file(call):
    root, session, host = (call.message[number].decode() for number in (ROOT, SESSION, HOST_NAME))
    path = Path(root, session, host.replace(":", "_") + ".xplane.pb")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(TRACE)
    call.reply(b"")


def files(folder):
    return sorted(path for path in folder.rglob("*") if path.is_file())


def collect(log_dir, *args, **how):
    return run(TOOL, *args, "--log_dir", log_dir, "--no_perfetto_link", **how)


def start(*args, **popen):
    popen = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **popen}
    return subprocess.Popen([BIN / TOOL, *map(str, args)], **popen)


@contextlib.contextmanager
def closed_port():
    """A port that is ours, and on which nothing listens."""
    with socket.socket() as holder:
        holder.bind(("127.0.0.1", 0))
        yield holder.getsockname()[1]


def test_request_has_the_scripts_defaults(tmp_path):
    with Profiler(sends(TRACE)) as server:
        collect("logs", server.port, 25, cwd=tmp_path)
    (call,) = server.calls
    assert call.headers[":path"] == SERVICE + "Profile"
    assert call.headers["content-type"] == "application/grpc"
    assert call.headers["te"] == "trailers"
    levels = [call.options[number] for number in (HOST_LEVEL, DEVICE_LEVEL, PYTHON_LEVEL)]
    assert levels == [2, 1, 1]
    assert (call.options[VERSION], call.options[HLO_PROTO], call.message[EMIT_XSPACE]) == (1, 1, 1)
    assert call.options[LENGTH] == call.message[DURATION] == 25
    assert call.message[ROOT].decode() == str(tmp_path / "logs/plugins/profile")
    assert call.message[HOST_NAME].decode() == server.address


@pytest.mark.parametrize(("duration", "ms"), [("70ms", 70), ("1.1s", 1100), ("2min", 120_000)])
def test_a_duration_may_have_a_unit(tmp_path, duration, ms):
    with Profiler(sends(TRACE)) as server:
        collect(tmp_path, server.port, duration)
    assert server.calls[0].message[DURATION] == ms


@pytest.mark.parametrize("joint", ["_", "-"])
def test_flags_in_both_spellings(tmp_path, joint):
    flags = "--host_tracer_level=3 --device_tracer_level 0 --python_tracer_level 0 --delay_ms 40"
    flags += " --no_perfetto_link --session_id mine --override_hostnames worker --log_dir"
    before = time.time_ns() // 10**6 * 10**6
    with Profiler(sends(TRACE)) as server:
        words = flags.replace("_", joint).split()
        run(TOOL, server.port, 5, "--host", "grpc://127.0.0.1", *words, tmp_path / "a_b")
    options = server.calls[0].options
    assert [options.get(n, 0) for n in (HOST_LEVEL, DEVICE_LEVEL, PYTHON_LEVEL)] == [3, 0, 0]
    assert before <= options[START_NS] - 40 * 10**6 <= time.time_ns()
    assert (tmp_path / "a_b/plugins/profile/mine/worker.xplane.pb").read_bytes() == TRACE


def test_advanced_settings_are_typed():
    flags = ["--tpu_trace_mode", "TRACE_COMPUTE", "--gpu_max_events=-7", "--tpu_on", "--set=a=no"]
    with Profiler(sends(TRACE)) as server:
        run(TOOL, server.port, 5, "-o", "-", *flags)
    entries = [dict(fields(v)) for n, v in fields(server.calls[0].message[4]) if n == 12]
    assert {entry[1]: entry[2] for entry in entries} == {
        b"tpu_trace_mode": field(1, "TRACE_COMPUTE"),
        b"gpu_max_events": field(3, -7),
        b"tpu_on": field(2, 1),
        b"a": field(2, 0),
    }


def test_files_are_the_scripts(tmp_path):
    recording = RECORDED / "jax-h200-gpt.xplane.pb"
    with Profiler(sends(recording.read_bytes())) as server:
        result = collect(tmp_path, server.port, 5)
    xplane, as_json = files(tmp_path)
    pattern = rf"plugins/profile/\d{{4}}(_\d\d){{5}}/127\.0\.0\.1_{server.port}\.xplane\.pb"
    assert re.fullmatch(pattern, str(xplane.relative_to(tmp_path)))
    assert xplane.read_bytes() == recording.read_bytes()
    assert as_json == xplane.with_name("remote.trace.json.gz")
    assert kernel_totals(as_json) == kernel_totals(tmp_path) == kernel_totals(recording)
    assert (result.text, result.stderr) == (f"Dumped profiling information in: {tmp_path}\n", "")


def test_the_json_has_overlapping_kernels_in_lanes(tmp_path):
    with Profiler(sends(TRACE)) as server:
        collect(tmp_path, server.port, 5)
    events = json.loads(unpacked(files(tmp_path)[1]))["traceEvents"]
    assert len({each["tid"] for each in events if each["ph"] == "X"}) == 2


def test_quick_runs_do_not_overwrite_each_other(tmp_path):
    with Profiler(sends(TRACE)) as server:
        for _ in range(3):
            collect(tmp_path, server.port, 1)
    assert len(list(tmp_path.rglob("*.xplane.pb"))) == 3
    assert len({call.message[SESSION] for call in server.calls}) == 3


def test_runs_that_start_together_get_a_directory_each(tmp_path):
    both_asked = threading.Barrier(2, timeout=PATIENCE_S)

    def behaviour(call):
        both_asked.wait()
        call.reply(field(8, TRACE))

    flags = 5, "--log_dir", tmp_path, "--no_perfetto_link"
    a, b = Profiler(behaviour), Profiler(behaviour)
    with a, b, start(a.port, *flags) as first, start(b.port, *flags) as second:
        assert (first.wait(PATIENCE_S), second.wait(PATIENCE_S)) == (0, 0)
    assert len({path.parent for path in tmp_path.rglob("*.xplane.pb")}) == 2


@pytest.mark.parametrize(
    "again", ["--log_dir . --session_id mine", "-o {trace}", "-o link", "-o {json}.link"]
)
def test_an_earlier_capture_is_not_replaced(tmp_path, again):
    with Profiler(sends(TRACE)) as server:
        collect(tmp_path, server.port, 5, "--session_id", "mine")
        trace, as_json = files(tmp_path)
        (tmp_path / "link").symlink_to(trace)
        Path(f"{as_json}.link").hardlink_to(as_json)
        words = again.format(trace=trace, json=as_json).split()
        result = run(TOOL, server.port, 5, *words, status=1, cwd=tmp_path)
    assert "is there already" in result.stderr
    assert len(server.calls) == 1
    assert trace.read_bytes() == TRACE


def test_another_host_may_join_a_named_run(tmp_path):
    flags = 5, "--session_id", "mine", "--log_dir", tmp_path, "--perfetto-port", 0
    with Profiler(sends(TRACE)) as first, Profiler(sends(OTHER_TRACE)) as second:
        with served(TOOL, first.port, *flags):
            before = {path: path.read_bytes() for path in files(tmp_path)}
        with served(TOOL, second.port, *flags) as site:
            body = fetch(site.port, site.path).body
    assert {path: path.read_bytes() for path in before} == before
    (added,) = set(files(tmp_path)) - set(before)
    assert added.read_bytes() == OTHER_TRACE
    assert body == run("mltrace-convert", "--to", "perfetto", added).stdout


def test_a_name_that_is_taken_during_the_capture(tmp_path):
    path = tmp_path / "t.xplane.pb.gz"

    def behaviour(call):
        path.write_bytes(b"theirs")
        call.reply(field(8, TRACE))

    with Profiler(behaviour) as server:
        result = run(TOOL, server.port, 5, "-o", path)
    ours = tmp_path / "t_2.xplane.pb.gz"
    assert files(tmp_path) == [path, ours]
    assert (path.read_bytes(), unpacked(ours)) == (b"theirs", TRACE)
    assert str(ours) in result.stderr


def test_an_empty_file_takes_the_trace_and_stays_private(tmp_path):
    path = tmp_path / "tmp.Ab3"
    path.touch(0o600)
    with Profiler(sends(TRACE)) as server:
        run(TOOL, server.port, 5, "-o", path)
    assert (path.read_bytes(), path.stat().st_mode & 0o777) == (TRACE, 0o600)


def test_runs_in_a_bucket_never_share_a_directory():
    with Profiler(lambda call: call.reply(b"")) as server:
        for _ in range(2):
            result = run(TOOL, server.port, 5, "--log_dir", "gs://b", "--session_id", "mine")
    first, second = (call.message[SESSION].decode() for call in server.calls)
    assert first != second
    assert f"gs://b/plugins/profile/{second}\n" in result.stderr


def test_a_taken_viewer_port_does_not_fail_the_capture(tmp_path):
    with Profiler(sends(TRACE)) as server:
        result = run(TOOL, server.port, 5, "--log_dir", tmp_path, "--perfetto-port", server.port)
    (trace,) = tmp_path.rglob("*.xplane.pb")
    assert f"port {server.port} is taken" in result.stderr
    assert f"mltrace-serve --port 0 {trace}" in result.stderr


def test_a_bad_ui_fails_before_the_capture(tmp_path):
    with Profiler(sends(TRACE)) as server:
        result = run(TOOL, server.port, 5, "--ui", tmp_path, status=1)
    assert "no index.html" in result.stderr
    assert not server.calls


def test_default_directory_is_kept_only_with_a_trace(tmp_path):
    with closed_port() as port:
        run(TOOL, port, 5, env={"TMPDIR": tmp_path}, status=1)
    assert not list(tmp_path.iterdir())
    with Profiler(sends(TRACE)) as server:
        result = run(TOOL, server.port, 5, "--no_perfetto_link", env={"TMPDIR": tmp_path})
    (folder,) = tmp_path.iterdir()
    assert result.text.split()[-1] == str(folder)
    assert kernel_totals(folder) == TOTALS


def test_perfetto_copy_is_served_once(tmp_path):
    with Profiler(sends(TRACE)) as server:
        args = server.port, 5, "--log_dir", tmp_path, "--perfetto-port", 0
        with served(TOOL, *args) as site:
            assert re.fullmatch(r"/[0-9a-f]{32}/perfetto_trace\.json\.gz", site.path)
            for name in ("/perfetto_trace.json.gz", "/remote.trace.json.gz"):
                assert fetch(site.port, name).status == 404
            body = fetch(site.port, site.path).body
            assert site.process.wait(PATIENCE_S) == 0
    (copy,) = tmp_path.rglob("perfetto_trace.json.gz")
    assert body == copy.read_bytes()
    slices = [e for e in json.loads(unpacked(copy))["traceEvents"] if e.get("ph") == "X"]
    assert len({event["tid"] for event in slices}) == 2, "the two overlap, so they need lanes"
    assert kernel_totals(tmp_path) == TOTALS


@pytest.mark.parametrize("frame_size", [1, 3, 16384])
def test_standard_output_is_the_xplane(tmp_path, frame_size):
    reply = field(6, field(1, "tool") + field(2, "x")) + field(8, TRACE) + field(99, 1.5)
    with Profiler(lambda call: call.reply(reply, frame_size)) as server, closed_port() as port:
        env = {"TMPDIR": tmp_path, "http_proxy": f"http://127.0.0.1:{port}", "no_proxy": ""}
        result = run(TOOL, server.port, 5, "-o", "-", env=env)
    assert result.stdout == TRACE
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("name", "compression"),
    [
        ("trace.gz", "gzip"),
        ("trace.xplane.pb.xz", "xz"),
        ("trace.pb.zst", "zstd"),
        ("trace.bz2", "bzip2"),
        ("trace.xplane.pb", None),
    ],
)
def test_output_is_compressed_by_its_suffix(tmp_path, name, compression):
    with Profiler(sends(TRACE)) as server:
        run(TOOL, server.port, 5, "-o", tmp_path / name)
    (found,) = rows("mltrace-info", tmp_path / name)
    assert (found["format"], found["compression"]) == ("xplane", compression)
    assert kernel_totals(tmp_path / name) == TOTALS


def tool_data(name, data):
    return field(6, field(1, name) + field(2, data))


@pytest.mark.parametrize("output", ["-", "file"])
@pytest.mark.parametrize(
    "reply",
    [
        tool_data("../trace", b"no") + field(6, b"") + tool_data("xplane.pb", TRACE),
        tool_data("xplane.pb", OTHER_TRACE) + field(8, TRACE),
        field(8, TRACE) + tool_data("xplane.pb", OTHER_TRACE) + tool_data("n" * 99, b""),
    ],
    ids=["tool data", "both", "both reversed"],
)
def test_early_tensorflow(tmp_path, reply, output):
    with Profiler(lambda call: call.reply(reply, 7)) as server:
        result = run(TOOL, server.port, 5, "-o", output, cwd=tmp_path)
    assert [result.stdout or path.read_bytes() for path in files(tmp_path) or [None]] == [TRACE]


def test_old_server_on_our_file_system(tmp_path):
    with Profiler(writes_its_own_file) as server:
        assert run(TOOL, server.port, 5, "-o", "-", env={"TMPDIR": tmp_path}).stdout == TRACE
        assert not list(tmp_path.iterdir())
        collect(tmp_path, server.port, 5)
    (folder,) = (tmp_path / "plugins/profile").iterdir()
    assert [path.read_bytes() for path in folder.glob("*.xplane.pb")] == [TRACE]


def test_old_server_elsewhere_names_its_file(tmp_path):
    with Profiler(lambda call: call.reply(b"")) as server:
        result = collect(tmp_path, server.port, 5, status=1)
    session = server.calls[0].message[SESSION].decode()
    path = tmp_path / f"plugins/profile/{session}/127.0.0.1_{server.port}.xplane.pb"
    assert f"copy {path} from there" in result.stderr


def test_bucket_is_left_to_the_server(tmp_path):
    with Profiler(lambda call: call.reply(b"")) as server:
        result = run(TOOL, server.port, 5, "--log_dir", "gs://bucket/x", cwd=tmp_path)
    assert server.calls[0].message[ROOT] == b"gs://bucket/x/plugins/profile"
    assert EMIT_XSPACE not in server.calls[0].message
    assert result.text == "Dumped profiling information in: gs://bucket/x\n"
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("form", ["{a} {b}", "{a},{b}", "--host {a},127.0.0.1 {port}"])
def test_targets_start_together(tmp_path, form):
    both_asked = threading.Barrier(2, timeout=PATIENCE_S)

    def behaviour(call):
        both_asked.wait()
        call.reply(field(8, TRACE if call.server is first else OTHER_TRACE))

    with Profiler(behaviour) as first, Profiler(behaviour) as second:
        words = form.format(a=first.address, b=second.address, port=second.port).split()
        collect(tmp_path, *words, 5, "--delay_ms", 20)
    assert first.calls[0].options[START_NS] == second.calls[0].options[START_NS]
    assert kernel_totals(tmp_path) == TOTALS | {"other": (1, 9)}


@pytest.mark.parametrize(("flags", "status"), [([], 3), (["--allow-partial"], 0)])
def test_failed_targets_are_named_and_the_rest_kept(tmp_path, flags, status):
    idle = Profiler(lambda call: call.reply(EMPTY))
    with closed_port() as port, idle, Profiler(sends(TRACE)) as good:
        result = collect(tmp_path, port, idle.address, good.address, 5, *flags, status=status)
    assert f"127.0.0.1:{port}: connection refused" in result.stderr
    assert f"{idle.address}: the capture was empty" in result.stderr
    assert good.address not in result.stderr
    names = [path.name for path in files(tmp_path)]
    assert names == [f"127.0.0.1_{good.port}.xplane.pb", "remote.trace.json.gz"]


def test_all_targets_fail(tmp_path):
    with closed_port() as first, closed_port() as second:
        result = collect(tmp_path, first, second, 5, status=1)
    assert result.stderr.count("connection refused") == 2


def test_empty_captures_are_retried():
    replies = iter([field(8, OTHER_TRACE) + EMPTY, field(8, b""), field(8, TRACE)])
    with Profiler(lambda call: call.reply(next(replies))) as server:
        result = run(TOOL, server.port, 5, "-o", "-")
    assert result.stdout == TRACE
    assert "attempt 3 of 3" in result.stderr


@pytest.mark.parametrize(("flags", "calls"), [([], 3), (["--attempts", 5], 5)])
def test_attempts_run_out(tmp_path, flags, calls):
    with Profiler(lambda call: call.reply(EMPTY + field(8, space(gpu())))) as server:
        result = collect(tmp_path, server.port, 5, *flags, status=1)
    assert len(server.calls) == calls
    assert "check that the job is working" in result.stderr
    assert not list((tmp_path / "plugins/profile").iterdir())


def half_a_reply(then):
    def behaviour(call):
        message = field(8, TRACE)
        call.send_headers()
        call.send_data(prefix(len(message)) + message[:50])
        then(call)

    return behaviour


def raw_reply(data, status=0):
    def behaviour(call):
        call.send_headers()
        call.send_data(data)
        if status is not None:
            call.send_status(status)

    return behaviour


def web_page(call):
    call.send_headers({":status": "404", "content-type": "text/html"})
    call.send_data(b"<html>")


WHOLE = prefix(len(field(8, TRACE))) + field(8, TRACE)
FAILURES = {
    "busy": (lambda call: call.fail(13, "Another profiling session active."), "is busy"),
    "exists": (lambda call: call.fail(6), "is busy"),
    "another service": (lambda call: call.fail(12), "has no profiler"),
    "server's deadline": (lambda call: call.fail(4), "try a shorter capture"),
    "own words": (lambda call: call.fail(13, "caf%C3%A9+%1B[0m 5%"), "13: café+?[0m 5%;"),
    "silence": (lambda call: call.wait_for_hang_up(), "deadline exceeded: no reply"),
    "stall": (half_a_reply(lambda call: call.wait_for_hang_up()), "the reply stalled"),
    "job ends": (lambda call: None, "the job may have ended"),
    "reset": (lambda call: call.reset(), "use the port that the job gave"),
    "cut": (half_a_reply(lambda call: None), "cut after 50 of"),
    "cut by a reset": (half_a_reply(lambda call: call.reset()), "the job"),
    "cut, said to be fine": (half_a_reply(lambda call: call.send_status()), "cut after 50 of"),
    "no status": (raw_reply(WHOLE, None), "was cut"),
    "no message": (raw_reply(b""), "was cut"),
    "late failure": (raw_reply(WHOLE, 8), "gRPC status 8"),
    "two messages": (raw_reply(WHOLE * 2), "longer than it says"),
    "compressed": (raw_reply(prefix(1, compressed=True) + b"x"), "is compressed"),
    "short field": (lambda call: call.reply(field(8, TRACE)[:-1]), "malformed"),
    "not protobuf": (lambda call: call.reply(b"\xff" * 40), "malformed at byte 20"),
    "past its parent": (lambda call: call.reply(b"\x32\x02" + field(2, TRACE)), "malformed"),
    "web page": (web_page, "does not speak gRPC (HTTP status 404)"),
}


@pytest.mark.parametrize("case", FAILURES)
def test_failures_say_what_to_do_and_leave_nothing(tmp_path, case):
    behaviour, words = FAILURES[case]
    flags = ["--timeout-ms", 400] if case in ("silence", "stall") else []
    with Profiler(behaviour) as server:
        piped = run(TOOL, server.port, 5, "-o", "-", *flags, status=1)
        saved = collect(tmp_path, server.port, 5, *flags, status=1)
    assert len(server.calls) == 2
    for result in (piped, saved):
        assert f"{server.address}: " in result.stderr
        assert words in result.stderr
        assert result.stdout == b""
    assert not list((tmp_path / "plugins/profile").iterdir())


def test_job_that_ends_right_after_its_reply():
    def behaviour(call):
        call.reply(field(8, TRACE))
        call.connection.shutdown(socket.SHUT_WR)

    with Profiler(behaviour) as server:
        assert run(TOOL, server.port, 5, "-o", "-").stdout == TRACE


def test_refused_connection():
    with closed_port() as port:
        result = run(TOOL, port, 5, "-o", "-", status=1)
    assert re.search("connection refused.*jax.profiler.start_server", result.stderr)


@pytest.mark.parametrize("greeting", [b"HTTP/1.1 400 Bad\r\n\r\n", b"SSH-2.0-OpenSSH_9.2\r\n"])
def test_port_that_is_not_grpc(greeting):
    class Greeter(socketserver.StreamRequestHandler):
        def handle(self):
            with contextlib.suppress(ConnectionError):
                self.wfile.write(greeting)
                self.rfile.read()

    with Server(Greeter) as server:
        result = run(TOOL, server.port, LONG_MS, "-o", "-", status=1)
    assert "does not speak gRPC" in result.stderr


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_interrupt_ends_the_capture_and_keeps_it(number):
    with Profiler(sends_when_terminated) as server, start(server.port, LONG_MS, "-o", "-") as tool:
        assert server.asked.wait(PATIENCE_S)
        tool.send_signal(number)
        assert tool.communicate(timeout=PATIENCE_S)[0] == TRACE
    profile, terminate = server.calls
    assert terminate.message == {1: profile.message[SESSION]}
    assert tool.returncode == 0


def test_interrupt_that_also_ends_the_pipes_reader(tmp_path):
    env = os.environ | {"TMPDIR": str(tmp_path)}
    server = Profiler(sends_when_terminated)
    with server, start(server.port, LONG_MS, "-o", "-", env=env) as tool:
        assert server.asked.wait(PATIENCE_S)
        tool.stdout.close()
        tool.send_signal(signal.SIGINT)
        message = tool.stderr.read().decode()
    (kept,) = files(tmp_path)
    assert kept.read_bytes() == TRACE
    assert f"the trace is in {kept}" in message
    assert kept.parent.stat().st_mode & 0o077 == 0


def test_second_interrupt_gives_up(tmp_path):
    server = Profiler(lambda call: call.wait_for_hang_up())
    with server, start(server.port, LONG_MS, "--log_dir", tmp_path) as tool:
        assert server.asked.wait(PATIENCE_S)
        while tool.poll() is None:
            tool.send_signal(signal.SIGINT)
            time.sleep(0.05)
    assert tool.returncode == -signal.SIGINT
    assert not files(tmp_path)


def test_interrupt_during_the_delay():
    server = Profiler(lambda call: call.wait_for_hang_up())
    with server, start(server.port, 5, "--delay_ms", LONG_MS, "-o", "-") as tool:
        assert server.asked.wait(PATIENCE_S)
        tool.send_signal(signal.SIGINT)
        assert b"before the capture began" in tool.communicate(timeout=PATIENCE_S)[1]
    assert tool.returncode == 1


def test_countdown_on_a_terminal():
    ours, theirs = pty.openpty()
    server = Profiler(sends_when_terminated)
    with server, start(server.port, LONG_MS, "-o", "-", stderr=theirs) as tool:
        os.close(theirs)
        shown = b""
        while b"Ctrl-C" not in shown:
            shown += os.read(ours, 100)
        tool.send_signal(signal.SIGINT)
        assert tool.stdout.read() == TRACE
    os.close(ours)
    assert re.search(rb"\r.*capturing: 3\d\d\d\.\d s left", shown)


@pytest.mark.parametrize("piped", [False, True])
def test_large_reply_is_streamed(tmp_path, piped):
    block, count = bytes(1 << 20), 96
    padding = varint(99 << 3 | 2) + varint(len(block) * count)
    size = len(TRACE + padding) + len(block) * count
    head = varint(8 << 3 | 2) + varint(size)

    def behaviour(call):
        call.send_headers()
        call.send_data(prefix(len(head) + size) + head + TRACE + padding)
        for _ in range(count):
            call.send_data(block)
        call.send_status()

    path = tmp_path / "trace"
    with Profiler(behaviour) as server, path.open("wb") as file:
        run(TOOL, server.port, 5, "-o", "-" if piped else path, stdout=file, memory_mib=32)
    assert path.stat().st_size == size
    assert kernel_totals(path) == TOTALS
    path.unlink()


@pytest.mark.parametrize("flag", ["--log_dir", "-o"])
def test_bad_destination_fails_before_the_capture(save, flag):
    with Profiler(sends(TRACE)) as server:
        result = run(TOOL, server.port, 5, flag, save("", "file") / "below", status=1)
    assert "Not a directory" in result.stderr
    assert not server.calls


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("", "PORT and DURATION"),
        ("{port}", "PORT and DURATION"),
        ("{port} 0", "1 ms or more"),
        ("{port} 2.5", "whole milliseconds"),
        ("{port} 2sec", "2s or 1.5min"),
        ("{port} 1e3", "whole milliseconds"),
        ("{port} 99999999999999", "30 days"),
        ("70000 5", "from 1 to 65535"),
        ("127.0.0.1 5", "HOST:PORT"),
        ("127.0.0.1:{port}/path 5", "HOST:PORT"),
        ("{port} {port} 5", "given twice"),
        ("{port} localhost:{port} 5 -o -", "mltrace-merge"),
        ("{port} 5 -o - --log_dir x", "not both"),
        ("{port} 5 --host_tracer_level high", "takes a level"),
        ("{port} 5 --set nothing", "KEY=VALUE"),
        ("{port} 5 --attempts 0", "--attempts"),
        ("{port} 5 --session_id ../up", "cannot be a file's name"),
        ("{port} 5 --override_hostnames a,b", "one name for each"),
        ("{port} localhost:{port} 5 --override_hostnames a:1 --override_hostnames a_1", "one file"),
        ("{port} 5 -o trace.json.gz", "the name says .json"),
        ("{port} 5 -o trace.pftrace", "mltrace-convert"),
        ("{port} 5 -o trace.tar.gz", "the name says .tar"),
        ("{port} 5 --perfetto-port 70000", "65535"),
    ],
)
def test_usage_errors(tmp_path, line, words):
    with closed_port() as port:
        result = run(TOOL, *line.format(port=port).split(), status=2, cwd=tmp_path)
    assert words in result.stderr
    assert not list(tmp_path.iterdir())


def test_only_these_tools_load_the_network_libraries():
    def users(library):
        return {tool.name for tool in BIN.iterdir() if library in tool.read_bytes()}

    assert users(b"libcurl.so") == {TOOL}
    assert users(b"libmicrohttpd.so") == {TOOL, "mltrace-serve"}
