"""mltrace-serve as a web server. tests/interop opens its links in a real browser."""

import contextlib
import gzip
import json
import os
import socket
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from support import DAMAGED, RECORDED, chrome, kernel_totals, run
from support.web import fetch, served

TOOL = "mltrace-serve"
PUBLIC_UI = "https://ui.perfetto.dev"
ALLOW_ORIGIN = "Access-Control-Allow-Origin"
XPLANE = RECORDED / "jax-h200-gpt.xplane.pb"
OVERLAPPING = chrome.trace([chrome.kernel("a", 1, 10), chrome.kernel("b", 9, 10)])


def serve(*args, **how):
    return served(TOOL, "--port", 0, *args, **how)


def download(*args, **how):
    with serve(*args, **how) as site:
        return fetch(site.port, site.path).body


@pytest.fixture(scope="module")
def site():
    with serve(XPLANE, cwd=RECORDED) as running:
        yield running


@pytest.fixture
def ui(save):
    save("secret", "ui-neighbour/secret")
    save("hidden", "ui/.git/config")
    save("code", "ui/v1/engine.wasm")
    folder = save("<html>", "ui/index.html").parent
    (folder / "escape").symlink_to("../ui-neighbour")
    os.mkfifo(folder / "pipe")
    return folder


@pytest.mark.parametrize("trace", [XPLANE, RECORDED / "torch-h200-plain.trace.json.gz"])
def test_serves_what_convert_writes(trace):
    assert download(trace) == run("mltrace-convert", "--to", "perfetto", trace).stdout
    assert kernel_totals(stdin=download("--to", "chrome", trace)) == kernel_totals(trace)


def test_overlaps_get_lanes_and_input_may_be_piped(save, tmp_path):
    with save(OVERLAPPING).open("rb") as file:
        body = download("--to", "chrome", stdin=file, env={"TMPDIR": tmp_path})
    assert len({e["tid"] for e in json.loads(body)["traceEvents"] if e.get("ph") == "X"}) == 2
    assert [path.name for path in tmp_path.iterdir()] == ["trace"]


def test_selection(save):
    body = download("--to", "chrome", "--name", "^b$", save(OVERLAPPING))
    assert kernel_totals(stdin=body) == {"b": (1, 10_000)}


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_perfetto_trace_is_served_as_it_is(save, pack):
    native = save(pack(run("mltrace-convert", "--to", "perfetto", XPLANE).stdout))
    assert download(native) == native.read_bytes()
    assert "as it is" in run(TOOL, "--port", 0, "--name", "x", native, status=2).stderr


def test_link_and_ssh_hint():
    with serve(XPLANE) as site:
        pass
    url = f"url=http://127.0.0.1:{site.port}{site.path}"
    assert site.link == f"{PUBLIC_UI}/#!/?rpc_port={site.port}&{url}"
    assert f"ssh -N -L 9001:127.0.0.1:{site.port} {socket.gethostname()}\n" in site.stderr
    assert f"open {PUBLIC_UI}/#!/?url=http://127.0.0.1:9001{site.path}\n" in site.stderr


def test_each_run_has_its_own_secret(site):
    with serve(XPLANE) as other:
        assert fetch(other.port, site.path).status == 404


def test_listens_on_loopback_only(site):
    tables = (Path("/proc/net", name) for name in ("tcp", "tcp6"))
    rows = [row.split() for t in tables if t.exists() for row in t.read_text().splitlines()]
    listening = [row[1] for row in rows if row[3] == "0A" and row[1].endswith(f":{site.port:04X}")]
    assert listening == [f"{socket.htonl(0x7F000001):08X}:{site.port:04X}"]


@pytest.mark.parametrize("path", ["/", "/index.html", f"/{XPLANE.name}", "/trace.pftrace", "/%"])
def test_serves_nothing_else(site, path):
    # From version 1.0, libmicrohttpd itself refuses a broken escape.
    refusals = {400, 404} if "%" in path else {404}
    assert fetch(site.port, path).status in refusals
    assert fetch(site.port, site.path + path).status in refusals


def test_is_not_taken_for_a_trace_processor(site):
    assert fetch(site.port, "/status", "POST", Origin=PUBLIC_UI).status == 404
    assert fetch(site.port, site.path, "POST").status == 404


def test_allows_the_uis_origin(site):
    response = fetch(site.port, site.path, Origin=PUBLIC_UI)
    assert (response.status, response.headers[ALLOW_ORIGIN]) == (200, PUBLIC_UI)
    preflight = fetch(site.port, site.path, "OPTIONS", Origin=PUBLIC_UI)
    assert (preflight.status, preflight.headers[ALLOW_ORIGIN]) == (204, PUBLIC_UI)
    assert preflight.headers["Access-Control-Allow-Private-Network"] == "true"


@pytest.mark.parametrize(
    "origin",
    ["https://example.test", f"{PUBLIC_UI}.example.test", "http://ui.perfetto.dev", "null"],
)
def test_refuses_other_origins(site, origin):
    response = fetch(site.port, site.path, Origin=origin)
    assert (response.status, response.headers[ALLOW_ORIGIN]) == (403, None)


@pytest.mark.parametrize(
    ("host", "status"),
    [
        ("127.0.0.1:9001", 200),
        ("LocalHost", 200),
        ("[::1]:1234", 200),
        ("example.test:9001", 403),
        ("127.0.0.1.example.test", 403),
        ("localhost:1@example.test", 403),
        ("", 403),
    ],
)
def test_checks_the_host_header(site, host, status):
    assert fetch(site.port, site.path, Host=host).status == status


def test_a_stuck_or_vanished_client_holds_up_no_other(site):
    request = f"GET {site.path} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode()
    with socket.create_connection(("127.0.0.1", site.port)) as stuck:
        stuck.sendall(request[:20])
        with socket.create_connection(("127.0.0.1", site.port)) as vanishing:
            vanishing.sendall(request)
        with ThreadPoolExecutor(4) as pool:
            responses = list(pool.map(lambda _: fetch(site.port, site.path), range(4)))
    assert len({(response.status, response.body) for response in responses}) == 1


def test_once_waits_for_a_whole_download():
    with serve(XPLANE, "--once") as site:
        size = int(fetch(site.port, site.path, "HEAD").headers["Content-Length"])
        assert fetch(site.port, site.path, Origin="null").status == 403
        assert len(fetch(site.port, site.path).body) == size
        assert site.process.wait(60) == 0


def test_once_with_a_local_ui_waits_for_its_engine(ui):
    (ui / "v1/trace_processor.wasm").write_bytes(b"engine")
    with serve(XPLANE, "--once", "--ui", ui) as site:
        assert fetch(site.port, site.path).status == 200
        assert fetch(site.port, "/v1/trace_processor.wasm").body == b"engine"
        assert fetch(site.port, "/v1/engine.wasm").body == b"code"
        assert site.process.wait(60) == 0


@pytest.mark.parametrize("start", [b"", b"GET / HT"])
def test_idle_connections_do_not_block_the_server(start):
    with serve(XPLANE, "--once") as site, contextlib.ExitStack() as idle:
        for _ in range(400):
            idle.enter_context(socket.create_connection(("127.0.0.1", site.port))).sendall(start)
        assert fetch(site.port, site.path).status == 200
        assert site.process.wait(60) == 0


def test_taken_port(site):
    result = run(TOOL, "--port", site.port, XPLANE, status=1)
    assert f"port {site.port} is taken" in result.stderr
    assert result.stdout == b""


def test_port_is_free_again_at_once():
    with serve(XPLANE) as first:
        fetch(first.port, first.path)
    with served(TOOL, "--port", first.port, XPLANE) as second:
        assert fetch(first.port, second.path).status == 200


def test_local_ui(ui):
    with serve(XPLANE, "--ui", ui) as site:
        origin = f"http://127.0.0.1:{site.port}"
        assert site.link == f"{origin}/#!/?url={origin}{site.path}"
        for path, kind, body in [
            ("/", "text/html; charset=utf-8", b"<html>"),
            ("/v1/engine.wasm?x=1", "application/wasm", b"code"),
        ]:
            response = fetch(site.port, path)
            assert (response.headers["Content-Type"], response.body) == (kind, body)
        assert fetch(site.port, site.path, Origin=origin).status == 200
        assert fetch(site.port, site.path, Origin=PUBLIC_UI).status == 403
    assert f"-L {site.port}:127.0.0.1:{site.port} " in site.stderr


def test_local_ui_gives_away_no_other_file(ui):
    paths = ["/../ui-neighbour/secret", "/%2e%2e/ui-neighbour/secret", "-neighbour/secret"]
    paths += ["/escape/secret", "/.git/config", "/v1", "/pipe", "/" + "x" * 5000]
    with serve(XPLANE, "--ui", ui) as site:
        assert [fetch(site.port, path).status for path in paths] == [404] * len(paths)


def test_damaged_trace_is_served_with_a_warning():
    with serve(DAMAGED / "D08-cut-in-event.json", status=3) as site:
        assert fetch(site.port, site.path).status == 200
    assert "D08-cut-in-event.json: " in site.stderr


@pytest.mark.parametrize(
    ("args", "status", "words"),
    [
        (["--ui", RECORDED, XPLANE], 1, "no index.html"),
        (["--ui", RECORDED / "missing", XPLANE], 1, "No such file"),
        ([DAMAGED / "not-a-trace.json"], 1, "not-a-trace.json"),
        ([XPLANE, RECORDED / "jax-cpu-gpt.xplane.pb"], 2, "mltrace-merge"),
        (["--port", 65536, XPLANE], 2, "65535"),
    ],
)
def test_errors_print_no_link(args, status, words):
    result = run(TOOL, "--port", 0, *args, status=status)
    assert words in result.stderr
    assert result.stdout == b""
