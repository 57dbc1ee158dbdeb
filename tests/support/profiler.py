"""A stand-in for the profiler service of a JAX job: gRPC over HTTP/2, on a port of its own.

    with Profiler(lambda call: call.reply(field(8, trace))) as server:
        run("mltrace-collect", server.port, 10, "-o", "-")

The behaviour answers each Profile call. Headers are decoded by nghttp2, which libcurl needs too.
"""

import contextlib
import ctypes
import socket
import socketserver
import struct
import threading

from support.protobuf import fields

DATA, HEADERS, RESET, SETTINGS, WINDOW_UPDATE = 0, 1, 3, 4, 8
END_STREAM, ACK, END_HEADERS = 1, 1, 4
INITIAL_WINDOW_SIZE = 4
PREFACE = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"
FRAME_MAX = 16384
STREAM = 1
GRPC_HEADERS = {":status": "200", "content-type": "application/grpc"}
SERVICE = "/tensorflow.ProfilerService/"
PATIENCE_S = 60


class _Header(ctypes.Structure):
    _fields_ = (
        ("name", ctypes.c_void_p),
        ("value", ctypes.c_void_p),
        ("name_size", ctypes.c_size_t),
        ("value_size", ctypes.c_size_t),
        ("flags", ctypes.c_uint8),
    )


def _decode_headers(block):
    nghttp2 = ctypes.CDLL("libnghttp2.so.14")
    inflater, header, flags = ctypes.c_void_p(), _Header(), ctypes.c_int()
    nghttp2.nghttp2_hd_inflate_new(ctypes.byref(inflater))
    found = {}
    while block:
        out = ctypes.byref(header), ctypes.byref(flags)
        used = nghttp2.nghttp2_hd_inflate_hd2(inflater, *out, block, ctypes.c_size_t(len(block)), 1)
        assert used > 0
        block = block[used:]
        if flags.value & 2:
            name = ctypes.string_at(header.name, header.name_size).decode()
            found[name] = ctypes.string_at(header.value, header.value_size).decode()
    nghttp2.nghttp2_hd_inflate_del(inflater)
    return found


def _encode_headers(headers):
    def literal(text):
        assert len(text) < 127
        return bytes([len(text)]) + text.encode()

    return b"".join(b"\0" + literal(name) + literal(value) for name, value in headers.items())


def prefix(size, compressed=False):
    return struct.pack(">BI", compressed, size)


class Call(socketserver.StreamRequestHandler):
    """One connection with one call. `message` and `options` map field numbers to values."""

    is_answered = False

    def handle(self):
        with contextlib.suppress(ConnectionError):
            self.read_request()
            self.server.calls.append(self)
            if self.headers[":path"] == SERVICE + "Terminate":
                self.reply(b"")
                self.server.terminated.set()
            else:
                self.server.asked.set()
                self.server.behaviour(self)
            # Closing with unread frames would reset the connection, and could lose the reply.
            if not self.is_answered:
                self.connection.shutdown(socket.SHUT_WR)
            self.wait_for_hang_up()

    def read_request(self):
        assert self.rfile.read(len(PREFACE)) == PREFACE
        self.send_frame(SETTINGS, 0, b"", stream=0)
        self.windows = [65535, 65535]
        body = b""
        while True:
            kind, flags, payload = self.read_frame()
            if kind == HEADERS:
                self.headers = _decode_headers(payload)
            elif kind == DATA:
                body += payload
                if flags & END_STREAM:
                    break
        assert body[:5] == prefix(len(body) - 5)
        self.message = dict(fields(body[5:]))
        self.options = dict(fields(self.message.get(4, b"")))

    def read_frame(self):
        head = self.rfile.read(9)
        if len(head) < 9:
            raise ConnectionError
        kind, flags, stream = struct.unpack(">BBI", head[3:])
        payload = self.rfile.read(int.from_bytes(head[:3]))
        if kind == WINDOW_UPDATE:
            self.windows[stream] += int.from_bytes(payload)
        elif kind == SETTINGS and not flags & ACK:
            settings = dict(struct.iter_unpack(">HI", payload))
            self.windows[STREAM] = settings.get(INITIAL_WINDOW_SIZE, self.windows[STREAM])
            self.send_frame(SETTINGS, ACK, b"", stream=0)
        return kind, flags, payload

    def wait_for_hang_up(self):
        self.rfile.read()

    def send_frame(self, kind, flags, payload, stream=STREAM):
        head = len(payload).to_bytes(3) + struct.pack(">BBI", kind, flags, stream)
        self.wfile.write(head + payload)

    def send_headers(self, headers=GRPC_HEADERS, last=False):
        self.send_frame(HEADERS, END_HEADERS | last, _encode_headers(headers))
        self.is_answered = last

    def send_data(self, data, frame_size=FRAME_MAX):
        for start in range(0, len(data), frame_size):
            piece = data[start : start + frame_size]
            while min(self.windows) < len(piece):
                self.read_frame()
            self.windows = [window - len(piece) for window in self.windows]
            self.send_frame(DATA, 0, piece)

    def send_status(self, status=0):
        self.send_headers({"grpc-status": str(status)}, last=True)

    def reset(self):
        self.send_frame(RESET, 0, struct.pack(">I", 8))

    def reply(self, message, frame_size=FRAME_MAX):
        self.send_headers()
        self.send_data(prefix(len(message)) + message, frame_size)
        self.send_status()

    def fail(self, status, message=""):
        trailers = {"grpc-status": str(status), "grpc-message": message}
        self.send_headers(GRPC_HEADERS | trailers, last=True)


class Server(socketserver.ThreadingTCPServer):
    """Serves with `handler` on a free port of loopback, inside a `with`."""

    daemon_threads = True

    def __init__(self, handler):
        super().__init__(("127.0.0.1", 0), handler)
        self.port = self.server_address[1]
        self.address = f"127.0.0.1:{self.port}"

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class Profiler(Server):
    def __init__(self, behaviour):
        super().__init__(Call)
        self.behaviour = behaviour
        self.calls = []
        self.asked = threading.Event()
        self.terminated = threading.Event()
