"""A peer that misbehaves leaves the kernel serving the others."""

import contextlib
import socket
import struct

import pytest
import zmq
from jupyter_client.session import Session

from tests.support import PATIENCE, wait_for

CHANNELS = ["shell", "control", "stdin", "iopub", "hb"]

# ZMTP 3.0 with the NULL mechanism: https://rfc.zeromq.org/spec/23/
GREETING = b"\xff" + bytes(8) + b"\x7f\x03\x00" + b"NULL".ljust(20, b"\0") + bytes(32)
PEER_TYPES = {"iopub": b"SUB", "hb": b"REQ"}


def ready_command(channel: str) -> bytes:
    kind = PEER_TYPES.get(channel, b"DEALER")
    body = b"\x05READY\x0bSocket-Type" + struct.pack(">I", len(kind)) + kind
    return bytes([0x04, len(body)]) + body


def port(kernel, channel: str) -> int:
    return getattr(kernel.manager, f"{channel}_port")


def cell(session: Session, code: str) -> list[bytes]:
    return session.serialize(session.msg("execute_request", {"code": code, "silent": False}))


@pytest.fixture
def dial(notebook_kernel):
    """Opens a plain TCP connection to one of the kernel's channels."""
    with contextlib.ExitStack() as stack:
        yield lambda channel: stack.enter_context(
            socket.create_connection(("127.0.0.1", port(notebook_kernel, channel)), PATIENCE)
        )


@pytest.fixture
def connect(notebook_kernel):
    """Opens a ZeroMQ socket to one of the kernel's channels, with socket options."""
    context, sockets = zmq.Context(), []

    def open_socket(kind: int, channel: str, **options) -> zmq.Socket:
        sockets.append(peer := context.socket(kind))
        for name, value in {"rcvtimeo": PATIENCE * 1000, **options}.items():
            setattr(peer, name, value)
        peer.connect(f"tcp://127.0.0.1:{port(notebook_kernel, channel)}")
        return peer

    yield open_socket
    context.destroy(linger=0)


def assert_serves(kernel) -> None:
    """The first client still works, and a new one is let in."""
    assert "You said: still there" in kernel.execute("%ask still there").text
    newcomer = kernel.manager.client(session=Session(key=kernel.manager.session.key))
    newcomer.start_channels(hb=False)
    try:
        newcomer.wait_for_ready(timeout=PATIENCE)
    finally:
        newcomer.stop_channels()


def test_silent_peers(notebook_kernel, dial):
    for channel in CHANNELS:
        dial(channel)
        dial(channel).sendall(GREETING[:20])
    assert_serves(notebook_kernel)


def test_peers_of_another_protocol(notebook_kernel, dial):
    for channel in CHANNELS:
        dial(channel).sendall(
            b"GET / HTTP/1.1\r\nHost: localhost\r\nUser-Agent: a browser\r\nAccept: */*\r\n\r\n"
        )
    assert_serves(notebook_kernel)


def test_an_absurd_frame_length_ends_that_connection(notebook_kernel, dial):
    for channel in CHANNELS:
        peer = dial(channel)
        peer.sendall(GREETING + ready_command(channel) + b"\x02" + struct.pack(">Q", 1 << 62))
        with contextlib.suppress(ConnectionResetError):
            while peer.recv(4096):
                pass
    assert_serves(notebook_kernel)


def test_a_subscriber_that_never_reads(notebook_kernel, connect):
    idler = connect(zmq.SUB, "iopub", rcvhwm=1, rcvbuf=4096, subscribe=b"")
    idler.recv_multipart()  # the welcome, and the last thing that it reads
    prompt = "word " * 200_000
    for _ in range(8):  # more than the kernel and the system keep for one peer
        assert prompt.strip() in notebook_kernel.execute(f"%ask -m echo {prompt}").text
    assert_serves(notebook_kernel)


def test_a_client_that_never_reads_its_replies(notebook_kernel, connect, fake):
    idler = connect(zmq.DEALER, "shell", rcvhwm=1, rcvbuf=4096, sndhwm=0)
    session = Session(key=notebook_kernel.manager.session.key)
    for _ in range(2000):
        session.send(idler, "inspect_request", {"code": "%agent", "cursor_pos": 3, "detail_level": 0})
    idler.send_multipart(cell(session, "%ask the last"))
    wait_for(fake.requests, "the kernel to read all of those")
    assert_serves(notebook_kernel)


@pytest.mark.parametrize("key", [b"another key", b""])
def test_a_wrong_signature_runs_nothing(notebook_kernel, connect, fake, key):
    peer = connect(zmq.DEALER, "shell")
    peer.send_multipart(cell(Session(key=key), "%ask forged"))
    peer.send_multipart([b"not", b"a", b"message"])
    peer.send_multipart(cell(Session(key=notebook_kernel.manager.session.key), "%ask genuine"))
    peer.recv_multipart()
    assert fake.prompts() == [["genuine"]]
    assert_serves(notebook_kernel)


def test_a_replayed_message_runs_once(notebook_kernel, connect, fake):
    session = Session(key=notebook_kernel.manager.session.key)
    first, second = connect(zmq.DEALER, "shell"), connect(zmq.DEALER, "shell")
    once = cell(session, "%ask once")
    first.send_multipart(once)
    first.recv_multipart()
    second.send_multipart(once)
    second.send_multipart(cell(session, "%ask later"))
    second.recv_multipart()
    assert fake.prompts() == [["once"], ["later"]]
    assert_serves(notebook_kernel)
