"""Run a program in a network namespace of its own, where only chosen ports of ours can be had."""

import contextlib
import fcntl
import os
import socket
import struct
import subprocess
import sys
import threading

LOOPBACK = "127.0.0.1"
SET_INTERFACE_FLAGS, INTERFACE_UP = 0x8914, 1


def _in_background(function, *args):
    threading.Thread(target=function, args=args, daemon=True).start()


def _copy(source, sink):
    with contextlib.suppress(OSError):
        while data := source.recv(1 << 20):
            sink.sendall(data)
    with contextlib.suppress(OSError):
        sink.shutdown(socket.SHUT_WR)


def _relay(inside, port):
    with (
        contextlib.suppress(OSError),
        inside,
        socket.create_connection((LOOPBACK, port)) as outside,
    ):
        upload = threading.Thread(target=_copy, args=(inside, outside), daemon=True)
        upload.start()
        _copy(outside, inside)
        upload.join()


def _accept(listener):
    with contextlib.suppress(OSError):
        while True:
            _in_background(_relay, listener.accept()[0], listener.getsockname()[1])


@contextlib.contextmanager
def offline(command, ports, **popen):
    """The running process. Its loopback has our `ports`, and it has no other network."""
    with contextlib.ExitStack() as stack:
        ours, theirs = map(stack.enter_context, socket.socketpair())
        wrapper = ["unshare", "--map-root-user", "--net", sys.executable, "-I", __file__]
        wrapper += [str(theirs.fileno()), " ".join(map(str, ports))]
        process = subprocess.Popen([*wrapper, *command], pass_fds=[theirs.fileno()], **popen)
        stack.enter_context(process)
        stack.callback(process.terminate)
        theirs.close()
        ready, descriptors, _, _ = socket.recv_fds(ours, 1, len(ports))
        assert ready, "this test needs the right to make a network namespace"
        for descriptor in descriptors:
            listener = stack.enter_context(socket.socket(fileno=descriptor))
            stack.callback(listener.shutdown, socket.SHUT_RDWR)
            _in_background(_accept, listener)
        yield process


def _enter(descriptor, ports, *command):
    """Inside the namespace. A socket stays in it even when it is handed out."""
    with socket.socket(fileno=int(descriptor)) as channel, socket.socket() as control:
        fcntl.ioctl(control, SET_INTERFACE_FLAGS, struct.pack("16sH22x", b"lo", INTERFACE_UP))
        listeners = [socket.create_server((LOOPBACK, int(port))) for port in ports.split()]
        socket.send_fds(channel, [b"."], [listener.fileno() for listener in listeners])
    os.execvp(command[0], command)


if __name__ == "__main__":
    _enter(*sys.argv[1:])
