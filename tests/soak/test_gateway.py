"""Many kernels at once behind Jupyter Kernel Gateway, all writing one store."""

import json
import secrets
import subprocess
import sys
import threading
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import psutil
import pytest
import websocket
from jupyter_client.session import Session

from tests.soak import assert_sound, size, stored_prompts
from tests.support import PATIENCE, has_ended, wait_for
from tests.support.kernel import Run

KERNELS = size(8, 50)
ROUNDS = size(2, 20)


class Gateway:
    def __init__(self, process: psutil.Process, token: str):
        def listening():
            assert not has_ended(process), "the gateway has ended"
            return [c.laddr for c in process.net_connections() if c.status == psutil.CONN_LISTEN]

        self.process, self.headers = process, {"Authorization": f"token {token}"}
        [(host, port)] = wait_for(listening, "the gateway")
        self.kernels = f"{host}:{port}/api/kernels"

    def request(self, method: str, path="", body: bytes | None = None) -> bytes:
        request = urllib.request.Request(f"http://{self.kernels}{path}", body, self.headers, method=method)
        with urllib.request.urlopen(request, timeout=PATIENCE) as response:
            return response.read()

    def connect(self, kernel: str) -> websocket.WebSocket:
        return websocket.create_connection(
            f"ws://{self.kernels}/{kernel}/channels", PATIENCE, header=self.headers
        )


@pytest.fixture
def gateway(isolated, monkeypatch):
    monkeypatch.setenv("KG_AUTH_TOKEN", token := secrets.token_hex())
    command = [
        sys.executable,
        "-m",
        "kernel_gateway",
        "--KernelGatewayApp.ip=127.0.0.1",
        "--KernelGatewayApp.port=0",
    ]
    options = ["--KernelGatewayApp.default_kernel_name=mofa", "--KernelManager.transport=ipc"]
    # A request that has "env", as JupyterLab's has, passes on only the variables that are listed.
    for name in ("MOFA_HOME", "OPENAI_API_KEY", "OPENAI_BASE_URL", "OPENAI_MODEL"):
        options.append(f"--KernelGatewayApp.env_process_whitelist={name}")
    with subprocess.Popen([*command, *options]) as process:
        try:
            yield Gateway(psutil.Process(process.pid), token)
        finally:
            process.kill()  # its kernels end with it


def execute(channels: websocket.WebSocket, code: str) -> Run:
    request, run, idle = Session().msg("execute_request", {"code": code, "silent": False}), Run(), False
    channels.send(json.dumps({**request, "channel": "shell"}, default=lambda date: date.isoformat()))
    while not (run.reply and idle):
        message = json.loads(channels.recv())
        if message["parent_header"].get("msg_id") != request["msg_id"]:
            continue
        if message["msg_type"] == "execute_reply":
            run.reply = message["content"]
        else:
            run.add(message)
            idle = message["content"] == {"execution_state": "idle"}
    assert run.status == "ok", run.reply
    return run


def test_many_kernels_at_once(gateway, cli, mofa_home, report):
    processes = []
    all_up = threading.Barrier(KERNELS, timeout=3 * PATIENCE)
    all_done = threading.Barrier(KERNELS, lambda: processes.extend(measure()), timeout=10 * PATIENCE)

    def measure():
        return [(child, child.memory_info().rss) for child in gateway.process.children()]

    def work(user: int) -> None:
        kernel = json.loads(gateway.request("POST", body=b'{"env": {}}'))["id"]
        with closing(gateway.connect(kernel)) as channels:
            execute(channels, f"%session use user-{user}\n%tool add calculator")
            all_up.wait()
            for n in range(ROUNDS):
                assert f"You said: {user} {n}" in execute(channels, f"{user} {n}").text
                call = (
                    f'%chat --session everyone --window 2 call calculator {{"expression": "{user}*1000+{n}"}}'
                )
                assert f"Result: {user * 1000 + n}" in execute(channels, call).text
            all_done.wait()
        gateway.request("DELETE", f"/{kernel}")

    def work_or_release(user: int) -> None:
        try:
            work(user)
        except threading.BrokenBarrierError:
            pass  # another user has the cause
        except BaseException:
            all_up.abort()
            all_done.abort()
            raise

    with ThreadPoolExecutor(KERNELS) as pool:
        list(pool.map(work_or_release, range(KERNELS)))

    assert len(processes) == KERNELS
    wait_for(lambda: all(has_ended(process) for process, _ in processes), "the kernels' end")
    for user in range(KERNELS):
        assert stored_prompts(cli, f"user-{user}") == [f"{user} {n}" for n in range(ROUNDS)]
    assert len(set(stored_prompts(cli, "everyone"))) == KERNELS * ROUNDS
    assert_sound(mofa_home)
    largest = max(rss for _, rss in processes) >> 20
    report(
        f"{KERNELS} kernels, {2 * KERNELS * ROUNDS} turns, all stored; the largest kernel has {largest} MiB"
    )
