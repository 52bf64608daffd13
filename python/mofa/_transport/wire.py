"""Signed Jupyter messages on one socket.

This uses pyzmq's compiled classes, since its Python wrappers cost more than the kernel's work.
"""

from __future__ import annotations

import hmac
import json
import os
from typing import Any

import zmq
from zmq.backend import Context, Socket, zmq_poll

from .._errors import InvalidArgument, RuntimeError
from .._json import encode

#: The kernel disconnects a peer that sends more than 64 MiB at once.
MAX_MESSAGE_BYTES = 63 << 20
#: How long a socket waits before it looks whether the kernel is still there.
_WAIT_MILLISECONDS = 50
_DELIMITER = b"<IDS|MSG>"
_MORE = int(zmq.SNDMORE)
_HEADER = b'{"msg_id":"%s","msg_type":"mofa_request","session":"%s","username":"","version":"5.3"}'


class Endpoint:
    """A kernel's shell socket, as one client sees it."""

    def __init__(self, info: dict[str, Any], client: str) -> None:
        separator = "-" if info.get("transport") == "ipc" else ":"
        self.address = f"{info.get('transport', 'tcp')}://{info['ip']}{separator}{info['shell_port']}"
        self.client = client
        self.context = Context()
        self.lost = False
        self._key = info.get("key", "").encode()
        self._hash = (info.get("signature_scheme") or "hmac-sha256").removeprefix("hmac-")

    def sign(self, data: bytes) -> bytes:
        return hmac.digest(self._key, data, self._hash).hex().encode() if self._key else b""

    def check(self) -> None:
        if self.lost:
            raise RuntimeError("the kernel has ended, or cannot be reached")


class Channel:
    """One socket, for one thread at a time."""

    def __init__(self, endpoint: Endpoint, *, watched: bool = False) -> None:
        self._endpoint = endpoint
        self._environment: object = None
        try:
            self._socket: Any = Socket(endpoint.context, zmq.DEALER)
        except zmq.ZMQError as error:
            raise RuntimeError(f"too many threads are calling at once ({error}); use map or async") from None
        self._socket.set(zmq.RECONNECT_IVL, -1)
        self._socket.set(zmq.RCVTIMEO, _WAIT_MILLISECONDS)
        self._socket.set(zmq.SNDTIMEO, _WAIT_MILLISECONDS)
        if watched:
            losses = zmq.EVENT_DISCONNECTED | zmq.EVENT_CLOSED | zmq.EVENT_CONNECT_RETRIED
            self._socket.monitor("inproc://losses", losses)
            self._losses: Any = Socket(endpoint.context, zmq.PAIR)
            self._losses.connect("inproc://losses")
        self._socket.connect(endpoint.address)

    def send(self, message_id: str, content: dict[str, Any]) -> None:
        # Comparing os.environ itself decodes every variable, which would add a tenth to a short call.
        environment = os.environ._data  # type: ignore[attr-defined]
        if changed := environment != self._environment:
            environment = environment.copy()
            content["site"] = {"client": self._endpoint.client, "env": dict(os.environ)}
        body = encode(content)
        if len(body) > MAX_MESSAGE_BYTES:
            raise InvalidArgument(f"this is {len(body) >> 20} MiB of data, and one call takes 63; use a file")
        header = _HEADER % (message_id.encode(), self._endpoint.client.encode())
        signature = self._endpoint.sign(header + b"{}{}" + body)
        send = self._socket.send
        while True:
            try:
                send(_DELIMITER, _MORE)
                break
            except zmq.Again:
                self._endpoint.check()
        send(signature, _MORE)
        send(header, _MORE)
        send(b"{}", _MORE)
        send(b"{}", _MORE)
        send(body)
        if changed:
            self._environment = environment

    def receive(self) -> dict[str, Any] | None:
        """Return the next reply, or None after a short while without one."""
        receive = self._socket.recv
        try:
            while receive() != _DELIMITER:  # the rest of a reply whose reading Ctrl-C has cut short
                pass
        except zmq.Again:
            self._endpoint.check()
            return None
        signature, signed, body = receive(), receive() + receive() + receive(), receive()
        if not hmac.compare_digest(signature, self._endpoint.sign(signed + body)):
            raise RuntimeError("a reply has a wrong signature; check the connection file")
        reply: dict[str, Any] = json.loads(body.decode())
        return reply

    def wait(self, milliseconds: int = -1) -> bool:
        """On a watched channel, wait for a reply. False means that none came, or can come."""
        ready = zmq_poll([(self._socket, zmq.POLLIN), (self._losses, zmq.POLLIN)], milliseconds)
        return any(socket is self._socket for socket, _ in ready)

    def close(self) -> None:
        self._socket.close(0 if self._endpoint.lost else 1000)
        if hasattr(self, "_losses"):
            self._losses.close(0)
