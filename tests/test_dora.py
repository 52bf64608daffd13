"""Agents as nodes of real Dora: two daemons on loopback, with no multicast and no telemetry."""

import ipaddress
import json
import os
import socket
import subprocess
import sys
from contextlib import ExitStack, suppress
from pathlib import Path

import psutil
import pytest

from tests.support import PATIENCE, wait_for

pytestmark = pytest.mark.skipif(sys.version_info < (3, 11), reason="Dora needs Python 3.11")

QUEUE = {"queue_size": 100, "queue_policy": "backpressure"}
# Between daemons, zenoh drops a message that it cannot send within 1 ms, unless given longer.
ZENOH = {
    "transport": {
        "link": {"tx": {"queue": {"congestion_control": {"drop": {"wait_before_drop": 30_000_000}}}}}
    }
}

# Sends one message at a time, and notes what comes of it. It ends once it is told to.
DRIVER = """
import json, pathlib, time
import dora, pyarrow

node, results = dora.Node(), []
for number, (value, replies) in enumerate(json.loads(pathlib.Path("prompts.json").read_text())):
    data = value.encode() if isinstance(value, str) else pyarrow.array(value)
    node.send_output("text", data, {"number": number, "user": "Åse"})
    for _ in range(replies):
        event = next(event for event in node if event["type"] == "INPUT")
        metadata = {key: event["metadata"].get(key) for key in ("number", "user", "error_kind")}
        results.append({"input": event["id"], "text": event["value"][0].as_py(), **metadata})
pathlib.Path("results.part").write_text(json.dumps(results))
pathlib.Path("results.part").rename("results.json")
for _ in range(6000):
    if pathlib.Path("end").exists():
        break
    time.sleep(0.01)
"""

SHOUTER = """
import pathlib
import mofa

class Shouter(mofa.Agent):
    def execute(self, input, ctx):
        if "raise" in input.to_text():
            raise ValueError("as asked")
        return input.to_text().upper()

    def shutdown(self):
        pathlib.Path("shut-down").touch()
"""


def free_ports(count: int) -> list[int]:
    with ExitStack() as stack:
        return [
            stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)
        ]


class Cluster:
    """A coordinator, and the daemons of the machines a and b."""

    def __init__(self):
        self.processes: list[psutil.Popen] = []

    def start(self, *args) -> psutil.Popen:
        self.processes.append(psutil.Popen(["dora", *map(str, args)], stdin=subprocess.DEVNULL))
        return self.processes[-1]

    def up(self, monkeypatch) -> None:
        port, zenoh_a, zenoh_b, local_a, local_b = free_ports(5)
        monkeypatch.setenv("DORA_COORDINATOR_ADDR", "127.0.0.1")
        monkeypatch.setenv("DORA_COORDINATOR_PORT", str(port))
        Path("zenoh.json5").write_text(json.dumps(ZENOH))
        self.start("coordinator", "--interface", "127.0.0.1", "--port", port, "--store", "memory")
        wait_for(lambda: port in (c.laddr.port for c in self.sockets()), "the coordinator")
        for machine, own, other, local in ("a", zenoh_a, zenoh_b, local_a), ("b", zenoh_b, zenoh_a, local_b):
            self.start(
                *("daemon", "--machine-id", machine, "--local-listen-port", local, "--zenoh-no-multicast"),
                *("--zenoh-listen", f"127.0.0.1:{own}", "--zenoh-connect", f"tcp/127.0.0.1:{other}"),
                *("--zenoh-config-overlay", "zenoh.json5"),
            )

        def linked() -> bool:
            peers = [c.raddr.port for c in self.sockets() if c.status == psutil.CONN_ESTABLISHED]
            return peers.count(port) == 2 and (zenoh_a in peers or zenoh_b in peers)

        wait_for(linked, "the daemons")

    def family(self) -> list[psutil.Process]:
        running = [process for process in self.processes if process.poll() is None]
        return [member for process in running for member in (process, *process.children(recursive=True))]

    def sockets(self) -> list:
        found = []
        for process in self.family():
            with suppress(psutil.NoSuchProcess):
                found += process.net_connections("inet")
        return found

    def run(self, first: str, second: str, prompts: list) -> list[dict]:
        """Sends prompts from b through an agent on a, and then through one on b."""

        def node(name, machine, args, inputs, outputs) -> dict:
            deploy = {"machine": machine, "working_dir": os.getcwd()}
            return {
                "id": name,
                "deploy": deploy,
                "path": sys.executable,
                "args": args,
                "inputs": {port: {"source": source, **QUEUE} for port, source in inputs.items()},
                "outputs": outputs,
            }

        heard = {"answer": "second/answer", "first_error": "first/error", "second_error": "second/error"}
        nodes = [
            node("driver", "b", "driver.py", heard, ["text"]),
            node("first", "a", f"-m mofa.dora {first}", {"text": "driver/text"}, ["answer", "error"]),
            node("second", "b", f"-m mofa.dora {second}", {"text": "first/answer"}, ["answer", "error"]),
        ]
        Path("dataflow.yml").write_text(json.dumps({"nodes": nodes}))
        Path("driver.py").write_text(DRIVER)
        Path("prompts.json").write_text(json.dumps(prompts))
        flow = self.start("start", "dataflow.yml", "--attach")
        wait_for(lambda: Path("results.json").exists() or flow.poll() is not None, "the results")
        assert flow.poll() is None

        for connection in self.sockets():
            assert connection.type == socket.SOCK_STREAM, "multicast discovery uses UDP"
            for address in filter(None, [connection.laddr, connection.raddr]):
                assert ipaddress.ip_address(address.ip).is_loopback, connection
        Path("end").touch()
        assert flow.wait(PATIENCE) == 0
        return json.loads(Path("results.json").read_text())

    def down(self) -> None:
        for process in self.family():
            with suppress(psutil.NoSuchProcess):
                process.kill()
        for process in self.processes:
            process.wait(PATIENCE)


@pytest.fixture
def cluster(isolated, monkeypatch, tmp_path):
    # Dora exports telemetry only where a variable names a collector.
    for name in [name for name in os.environ if name.startswith(("DORA_", "ZENOH_", "OTEL_"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("DORA_ZENOH_MULTICAST", "off")
    monkeypatch.setenv("HOME", str(tmp_path))
    cluster = Cluster()
    try:
        cluster.up(monkeypatch)
        yield cluster
    finally:
        cluster.down()


def test_two_agents_across_two_daemons(cluster, fake, cli):
    Path("agent.yml").write_text("agent: {id: drafter}\nllm: {system_prompt: Draft.}\ntools: [shell]")
    prompts = [
        (["héllo"], 1),
        (["status 400"], 1),
        (["say status 401"], 1),
        ([1.5], 1),
        ("as bytes", 1),
        (["one", "two"], 2),
        (['call shell {"command": "printf ran"}'], 1),
    ]
    second = "--model openai:editor --system 'Edit it well.' --session edits"
    results = cluster.run("agent.yml --allow shell", second, prompts)

    assert [(r["number"], r["input"], r["error_kind"] or r["text"]) for r in results] == [
        (0, "answer", "You said: You said: héllo"),
        (1, "first_error", "LLMError"),
        (2, "second_error", "LLMError"),
        (3, "first_error", "InvalidArgument"),
        (4, "answer", "You said: You said: as bytes"),
        (5, "answer", "You said: You said: one"),
        (5, "answer", "You said: You said: two"),
        (6, "answer", "You said: Result: ran"),
    ]
    assert {r["user"] for r in results} == {"Åse"}
    assert "400" in results[1]["text"]
    *_, drafted, edited = (request["body"] for request in fake.requests())
    assert [m["role"] for m in drafted["messages"][1:]] == ["user", "assistant", "tool"], "no history"
    assert drafted["messages"][0]["content"] == "Draft."
    assert (edited["model"], edited["messages"][0]["content"]) == ("editor", "Edit it well.")
    assert edited["messages"][1]["content"] == "You said: héllo"
    assert len(cli.json("session", "show", "edits")) == 5


def test_a_python_agent(cluster):
    Path("shouting.py").write_text(SHOUTER)
    burst = [f"quiet {number}" for number in range(50)]
    failure, *answers = cluster.run("shouting:Shouter", "--model echo", [(["raise"], 1), (burst, 50)])
    assert failure["input"] == "first_error"
    assert "as asked" in failure["text"]
    assert [answer["text"] for answer in answers] == [text.upper() for text in burst]
    assert Path("shut-down").exists()


def test_prompts_still_queued_when_their_source_ends_are_answered(cluster, cli):
    cluster.run(
        "--model openai:m", "--model echo --session heard", [([f"wait 300 say {n}"], 0) for n in range(8)]
    )
    turns = cli.json("session", "show", "heard")
    assert [turn["messages"][0]["content"] for turn in turns] == [str(n) for n in range(8)]


def python(*args) -> subprocess.CompletedProcess:
    return subprocess.run([sys.executable, *args], capture_output=True, text=True, timeout=PATIENCE)


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["missing.yml"], "missing.yml"),
        (["missing:agent"], "cannot import missing:agent"),
        (["json:loads"], "neither an agent"),
        (["writer"], "MODULE:ATTRIBUTE"),
        (["agent.yml", "--model", "echo"], "not both"),
    ],
)
def test_an_agent_that_cannot_work_is_refused_at_the_start(args, message):
    done = python("-m", "mofa.dora", *args)
    assert done.returncode != 0
    assert message in done.stderr
    assert "Traceback" not in done.stderr


def test_availability_is_the_truth_and_imports_neither_dora_nor_arrow():
    ask = "import mofa, sys; print(mofa.is_dora_available(), {'dora', 'pyarrow'} & set(sys.modules))"
    assert python("-c", ask).stdout == "True set()\n"

    Path("dora").mkdir()
    Path("dora/__init__.py").touch()  # another project of that name, which hides the real one
    assert python("-c", ask).stdout == "False set()\n"
    assert "mofa-kernel[dora]" in python("-m", "mofa.dora").stderr
