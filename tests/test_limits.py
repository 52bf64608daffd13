"""Input past each limit of docs/limits.md gets a clear refusal, within a cap on memory and time."""

import contextlib
import itertools
import json
import os
import shutil
import socket
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest
import zmq
from zmq.utils.monitor import recv_monitor_message

from tests.support import PATIENCE, wait_for

pytestmark = pytest.mark.skipif(not shutil.which("prlimit"), reason="the caps need prlimit")

KIB, MIB = 1 << 10, 1 << 20
# Past its cap on data or on seconds of processor time, a process dies with no message of ours.
CAPS = ["prlimit", f"--data={768 * MIB}", "--cpu=10", "--core=0", "--"]


@pytest.fixture
def capped(plain_binary):
    def run(*args, stdin=subprocess.DEVNULL) -> subprocess.CompletedProcess:
        command = [*CAPS, plain_binary, *args]
        return subprocess.run(command, stdin=stdin, capture_output=True, text=True, timeout=PATIENCE)

    return run


@pytest.fixture
def refusal(capped):
    """Runs a command that must fail, and returns the message."""

    def run(*args, **options) -> str:
        done = capped(*args, **options)
        assert done.returncode in (1, 2), done.stderr[:2000]
        assert "goroutine " not in done.stderr, done.stderr[:2000]
        assert len(done.stderr) < 4 * KIB, "a message does not repeat a large input"
        return done.stderr

    return run


def write(name: str, content: str) -> str:
    Path(name).write_text(content)
    return name


def nested(depth: int) -> str:
    return "[" * depth + "]" * depth


AGENT = "agent: {id: a}\n"
HEADER = '{"key": "s"}\n'
READERS = {
    "attachment": ("a.txt", ["ask", "hi", "--attach", "a.txt"]),
    "cell": ("a.mofa", ["run", "a.mofa"]),
    "notebook": ("a.ipynb", ["run", "a.ipynb"]),
    "agent": ("a.yml", ["ask", "hi", "--agent", "a.yml"]),
    "schema": ("a.json", ["ask", "hi", "--schema", "a.json"]),
    "csv": ("a.csv", ["map", "a.csv", "--prompt", "{{a}}"]),
    "jsonl": ("a.jsonl", ["map", "a.jsonl", "--prompt", "{{a}}"]),
    "session": ("a.jsonl", ["session", "import", "a.jsonl"]),
    "recording": ("a.jsonl", ["run", "-e", "%replay only a.jsonl", "-e", "hi"]),
    "env": ("a.env", ["run", "-e", "%env load a.env"]),
    "mcp": ("a.json", ["run", "-e", "%tool mcp a.json"]),
}


@pytest.mark.parametrize(
    ("reader", "message"),
    [
        ("attachment", "limit of 20 MiB"),
        ("cell", "limit of 16 MiB"),
        ("notebook", "NUL byte"),
        ("agent", "limit of 0.25 MiB"),
        ("schema", "limit of 1 MiB"),
        ("csv", "not an ordinary file"),
        ("session", "NUL byte"),
        ("recording", "NUL byte"),
        ("env", "limit of 1 MiB"),
        ("mcp", "limit of 4 MiB"),
    ],
)
def test_an_endless_file_of_zeros(refusal, fake, reader, message):
    name, args = READERS[reader]
    Path(name).symlink_to("/dev/zero")
    assert message in refusal(*args)
    assert fake.requests() == []


@pytest.mark.parametrize(
    ("reader", "start", "piece"),
    [
        ("session", HEADER, json.dumps({"role": "user", "content": "x" * 100 * KIB}) + "\n"),
        ("session", HEADER, " " * 100 * KIB + "\n"),
        ("notebook", '{"cells": [', json.dumps({"cell_type": "code", "source": "x" * 100 * KIB}) + ","),
    ],
    ids=["messages", "blank lines", "cells"],
)
def test_an_endless_file_that_is_well_formed(refusal, reader, start, piece):
    name, args = READERS[reader]
    Path(name).symlink_to("/dev/stdin")
    source, sink = os.pipe()

    def pour():
        with contextlib.suppress(BrokenPipeError), open(sink, "w") as pipe:
            pipe.writelines(itertools.chain([start], itertools.repeat(piece, 20_000)))

    threading.Thread(target=pour).start()
    with open(source) as stdin:
        assert "limit of 128 MiB" in refusal(*args, stdin=stdin)


def test_endless_standard_input(refusal):
    with open("/dev/zero") as zeros:
        assert "limit of 16 MiB" in refusal("ask", stdin=zeros)


def doubling(step) -> str:
    """A schema of 40 definitions, each of which refers twice to the next."""
    levels = {f"d{n}": {"allOf": [step({"$ref": f"#/$defs/d{n + 1}"})] * 2} for n in range(40)}
    return json.dumps({"type": "object", "$defs": {**levels, "d40": {}}, "$ref": "#/$defs/d0"})


def alias_bomb(use: str) -> str:
    levels = (f"l{n + 1}: &l{n + 1} [{', '.join([f'*l{n}'] * 9)}]\n" for n in range(30))
    return "l0: &l0 [lol]\n" + "".join(levels) + use


def merge_bomb() -> str:
    levels = (f"l{n + 1}: &l{n + 1} {{<<: [*l{n}, *l{n}], k{n}: *l{n}}}\n" for n in range(60))
    return "l0: &l0 {a: b}\n" + "".join(levels) + "agent: {id: *l60}"


FILES = {
    "long row": ("csv", lambda: "a\n" + "x" * 17 * MIB, "larger than 16 MiB"),
    "unclosed quote": ("csv", lambda: 'a\n"' + "x\n" * 9 * MIB, "within 16 MiB"),
    "wide table": ("csv", lambda: "a," * 20_000 + "\n", "more than 16384 columns"),
    "deep row": ("jsonl", lambda: '{"a": ' + nested(101) + "}", "nested more than 100"),
    "very deep row": ("jsonl", lambda: '{"a": ' + nested(MIB) + "}", "max depth"),
    "deep session": ("session", lambda: HEADER + nested(MIB), "nested more than 100"),
    "deep notebook": ("notebook", lambda: '{"cells": ' + nested(MIB) + "}", "depth"),
    "deep mcp": ("mcp", lambda: '{"mcpServers": ' + nested(400 * KIB) + "}", "more than 50000 objects"),
    "deep yaml": ("agent", lambda: AGENT + "x: " + nested(100 * KIB), "nested more than 100"),
    "deep yaml list": ("agent", lambda: AGENT + "x:\n" + "- " * 100 * KIB, "nested more than 100"),
    "yaml alias bomb": ("agent", lambda: alias_bomb("agent: {id: *l30}"), "aliases"),
    "yaml alias bomb as a key": ("agent", lambda: alias_bomb("? *l30\n: x"), "aliases"),
    "yaml merge bomb": ("agent", merge_bomb, "aliases"),
    "yaml that holds itself": ("agent", lambda: AGENT + "x: &x {<<: [*x, *x]}", "aliases"),
    "deep schema": ("schema", lambda: '{"not":' * 5000 + "{}" + "}" * 5000, "nested more than 100"),
    "circular schema": ("schema", lambda: '{"$ref": "#"}', "refers to itself"),
    "multiplying schema": ("schema", lambda: doubling(lambda ref: ref), "references multiply"),
}


@pytest.mark.parametrize("case", FILES)
def test_a_file_past_a_limit(refusal, fake, case):
    reader, content, message = FILES[case]
    name, args = READERS[reader]
    write(name, content())
    assert message in refusal(*args)
    assert fake.requests() == []


def test_a_schema_that_multiplies_with_the_depth_of_the_reply(refusal, fake):
    write("a.json", doubling(lambda ref: {"properties": {"x": ref}}))
    fake.script([{"text": '{"x":' * 40 + "{}" + "}" * 40}] * 3)
    assert "references multiply" in refusal("ask", "hi", "--schema", "a.json")


def test_attachments_count_together(refusal):
    write("a.txt", "x" * 11 * MIB)
    assert "limit of 20 MiB" in refusal("ask", "hi", "-a", "a.txt", "-a", "a.txt")


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["chat", "hi", "--session", "s" * 513], "512 bytes"),
        (["map", "a.csv", "--prompt", "{{a}}", "--concurrency", "1001"], "1000"),
        (["map", "a.csv", "--prompt", "{{a}}", "--repeat", "1001"], "1000"),
        (["tool", "call", "calculator", f'{{"x": {nested(100)}}}'], "nested more than 100"),
        (["tool", "call", "calculator", '{"expression": "9^9^9^9"}'], "large"),
        (["tool", "call", "calculator", json.dumps({"expression": "(" * 5000 + "1"})], "nest"),
    ],
    ids=["session name", "concurrency", "repeat", "arguments", "number", "expression"],
)
def test_an_argument_past_a_limit(refusal, args, message):
    write("a.csv", "a\n1\n")
    assert message in refusal(*args)


def test_agents_nested_too_deep(refusal):
    teams = "".join(f"%team t{n + 1} chain t{n} default\n" for n in range(20))
    assert "16" in refusal("run", "-e", f"%agent new t0\n{teams}hi")


def test_a_model_that_never_stops_calling_tools(refusal, fake):
    fake.script([{"calls": [{"name": "calculator", "arguments": {"expression": "1"}}]}] * 30)
    assert "--max-iterations" in refusal("ask", "hi", "-T", "calculator")
    assert len(fake.requests()) == 20


def test_deeply_nested_arguments_go_back_to_the_model_as_an_error(capped, fake):
    fake.script([{"calls": [{"name": "calculator", "arguments": f'{{"x": {nested(7 * MIB)}}}'}]}])
    done = capped("ask", "hi", "-T", "calculator")
    assert done.returncode == 0, done.stderr[:2000]
    assert "nested more than 100" in done.stdout


def test_too_many_calls_at_once(refusal, fake):
    fake.script([{"calls": [{"name": "calculator"}] * 1025}])
    assert "1,024 tool calls" in refusal("ask", "hi", "-T", "calculator")


def test_a_tools_output_is_cut(capped, fake):
    done = capped(
        "ask", "-T", "shell", "--allow", "shell", 'call shell {"command": "yes | head -c 900000000"}'
    )
    assert done.returncode == 0, done.stderr
    result = fake.requests()[-1]["body"]["messages"][-1]["content"]
    assert "left out" in result
    assert len(result) < 65 * KIB


def test_a_tool_is_stopped_at_its_deadline(refusal, monkeypatch):
    monkeypatch.setenv("MOFA_TOOL_TIMEOUT", "0.2")
    assert "MOFA_TOOL_TIMEOUT" in refusal(
        "tool", "call", "shell", '{"command": "sleep 600"}', "--allow", "shell"
    )


def test_a_silent_provider(refusal, monkeypatch):
    monkeypatch.setenv("MOFA_IDLE_TIMEOUT", "0.2")
    assert "MOFA_IDLE_TIMEOUT" in refusal("ask", "hang")


def event(delta: dict) -> str:
    return f"data: {json.dumps({'choices': [{'index': 0, 'delta': delta}]})}\n\n"


def arguments(text: str) -> dict:
    return {"tool_calls": [{"index": 0, "id": "c", "function": {"name": "t", "arguments": text}}]}


STREAMS = {
    "line": (200, "data: ", "x" * MIB, "32 MiB"),
    "event": (200, "", f"data: {'x' * MIB}\n", "32 MiB"),
    "reply": (200, "", event({"content": "x" * 64 * KIB}), "16 MiB"),
    "arguments": (200, "", event(arguments("x" * 64 * KIB)), "16 MiB"),
    "comments": (200, "", f": {'x' * MIB}\n", "256 MiB"),
    "nesting": (200, "", f'data: {{"x": {nested(8 * MIB)}}}\n\n', "nested"),
    "nesting without blank lines": (200, "", f"data: {nested(8 * MIB)}\n", "32 MiB"),
    "error body": (400, "", "x" * MIB, "400"),
}


@pytest.mark.parametrize("case", STREAMS)
def test_an_endless_answer(refusal, monkeypatch, case):
    status, start, piece, message = STREAMS[case]

    class Endless(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            self.send_response(status)
            self.send_header("Content-Type", "text/event-stream")
            self.end_headers()
            with contextlib.suppress(ConnectionError):
                self.wfile.write(start.encode())
                self.wfile.writelines(itertools.repeat(piece.encode(), 2048 * MIB // len(piece)))

    with HTTPServer(("127.0.0.1", 0), Endless) as server:
        server.timeout = PATIENCE
        threading.Thread(target=server.handle_request).start()
        monkeypatch.setenv("OPENAI_BASE_URL", f"http://127.0.0.1:{server.server_port}/v1")
        monkeypatch.setenv("MOFA_RETRIES", "0")
        error = refusal("ask", "hi")
    assert "LLMError" in error
    assert message in error


@pytest.fixture
def kernel(start_kernel, plain_binary):
    kernel = start_kernel(command=[*CAPS, plain_binary])
    yield kernel
    assert "You said: still there" in kernel.execute("%ask still there").text


def test_a_cell_past_the_limit(kernel, fake):
    assert "16 MiB" in kernel.execute("x" * (16 * MIB + 1), status="error").error
    assert fake.requests() == []


def test_a_message_past_the_limit_ends_its_connection(kernel, fake):
    shell = kernel.manager.connect_shell(identity=b"large")
    with shell, shell.get_monitor_socket() as events:
        kernel.client.session.send(shell, "execute_request", {"code": "x" * 64 * MIB})
        seen = None
        while seen != zmq.Event.DISCONNECTED:
            assert events.poll(PATIENCE * 1000)
            seen = recv_monitor_message(events)["event"]
        shell.disable_monitor()
    assert fake.requests() == []


def test_connections_past_the_limit_are_closed(kernel):
    def is_greeted(connection) -> bool:
        with contextlib.suppress(ConnectionError):
            return connection.recv(1) != b""
        return False

    address = "127.0.0.1", kernel.manager.shell_port
    with contextlib.ExitStack() as stack:
        dial = (stack.enter_context(socket.create_connection(address, PATIENCE)) for _ in range(4000))
        let_in = len(list(itertools.takewhile(is_greeted, dial)))
    assert 1000 < let_in < 4000

    def has_room() -> bool:
        with socket.create_connection(address, PATIENCE) as connection:
            return is_greeted(connection)

    wait_for(has_room, "room for a connection")
