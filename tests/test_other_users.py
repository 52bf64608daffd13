"""Another user of the machine cannot listen to a kernel."""

import os
import socket
import stat
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from tests.support import PATIENCE

pytestmark = [
    pytest.mark.skipif(sys.platform != "linux", reason="peers are checked on Linux only"),
    pytest.mark.skipif(os.geteuid() != 0, reason="only root can run a client as another user"),
]

ROOT, OWNER, STRANGER = 0, 61001, 61002

# Subscribes as a user, and prints whether the kernel welcomes it or hangs up.
SUBSCRIBER = """
import os, sys, zmq

os.setuid(int(sys.argv[1]))
iopub = zmq.Context().socket(zmq.SUB)
iopub.ipv6, iopub.subscribe = sys.argv[3] == "ipv6", b""
losses = iopub.get_monitor_socket(zmq.EVENT_DISCONNECTED | zmq.EVENT_CLOSED)
iopub.connect(sys.argv[2])
print("welcomed" if iopub in zmq.select([iopub, losses], [], [])[0] else "refused", flush=True)
os._exit(0)
"""

# Runs the kernel as a user, who is given its connection file.
LAUNCHER = """
import os, sys

uid, binary, file = int(sys.argv[1]), os.open(sys.argv[2], os.O_RDONLY), sys.argv[-1]
os.chown(file, uid, -1)
os.setuid(uid)
os.execve(binary, sys.argv[2:], os.environ)
"""


def subscribe(uid: int, address: str, family: str = "ipv4") -> str:
    command = [sys.executable, "-c", SUBSCRIBER, str(uid), address, family]
    return subprocess.check_output(command, text=True, timeout=PATIENCE).strip()


@pytest.fixture
def folder():
    """A folder that every user can enter, as pytest's cannot."""
    with tempfile.TemporaryDirectory() as name:
        os.chown(name, OWNER, -1)
        os.chmod(name, 0o755)
        yield Path(name)


@pytest.fixture
def start_as_owner(start_kernel, mofa_binary, folder, monkeypatch):
    monkeypatch.chdir(folder)
    monkeypatch.setenv("MOFA_HOME", str(folder / "home"))
    monkeypatch.setenv("GORACE", "halt_on_error=1")  # the usual folder for reports is closed to that user
    command = [sys.executable, "-c", LAUNCHER, OWNER, mofa_binary]
    return lambda **options: start_kernel(command=command, connection_file=str(folder / "k.json"), **options)


def has_ipv6() -> bool:
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        return False
    return True


@pytest.mark.parametrize("family", ["ipv4", "ipv6"])
def test_tcp_admits_only_the_kernels_user_and_root(start_as_owner, family):
    if family == "ipv6" and not has_ipv6():
        pytest.skip("this machine has no IPv6")
    kernel = start_as_owner()
    host = "127.0.0.1" if family == "ipv4" else "[::ffff:127.0.0.1]"
    address = f"tcp://{host}:{kernel.manager.iopub_port}"
    outcomes = [subscribe(uid, address, family) for uid in (STRANGER, OWNER, ROOT)]
    assert outcomes == ["refused", "welcomed", "welcomed"]
    assert "You said: hello" in kernel.execute("hello").text


def test_ipc_is_private_whatever_the_mode_of_its_files(start_as_owner, folder):
    kernel = start_as_owner(transport="ipc", ip=str(folder / "socket"))
    sockets = list(folder.glob("socket-*"))
    assert [stat.S_IMODE(path.stat().st_mode) for path in sockets] == [0o600] * 5
    for path in sockets:
        path.chmod(0o777)
    address = f"ipc://{folder}/socket-{kernel.manager.iopub_port}"
    assert [subscribe(uid, address) for uid in (STRANGER, OWNER)] == ["refused", "welcomed"]
