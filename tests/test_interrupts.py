"""Stopping a slow tool of each kind ends its work, and leaves a history that the provider accepts."""

import shlex
import sys
from pathlib import Path

import psutil
import pytest

from tests.support import has_ended, wait_for

# A program that says which process it is, and then takes its time.
SLOW = "echo $$ > pid.new; mv pid.new pid; exec sleep 600"
RUN_SLOW = f"import subprocess; subprocess.run(['sh', '-c', {SLOW!r}])"

SERVER = f"""
import anyio
from mcp.server import MCPServer

server = MCPServer("slow")

@server.tool()
async def work() -> None:
    await anyio.run_process(["sh", "-c", {SLOW!r}])

server.run()
"""
START_SERVER = f"%tool mcp slow -- {shlex.quote(sys.executable)} server.py\n%tool allow slow_work"

# The cell that sets a tool up, its name, and its arguments.
TOOLS = {
    "shell": ("%tool add shell\n%tool allow shell", "shell", {"command": SLOW}),
    "python": ("%tool add python\n%tool allow python", "python", {"code": RUN_SLOW}),
    "function": (f"%%tool\ndef work():\n    'Takes long.'\n    {RUN_SLOW}", "work", {}),
    "mcp": (START_SERVER, "slow_work", {}),
}


def start_slow_tool(kernel, fake, kind: str) -> tuple[str, psutil.Process]:
    """Returns the running cell, and the process that its tool waits for."""
    setup, name, arguments = TOOLS[kind]
    Path("server.py").write_text(SERVER)
    kernel.execute("%session use work")
    kernel.execute(setup)
    fake.script([{"calls": [{"name": name, "arguments": arguments}]}])
    cell = kernel.send("work")
    wait_for(Path("pid").exists, "the tool to start")
    return cell, psutil.Process(int(Path("pid").read_text()))


@pytest.mark.parametrize("kind", TOOLS)
def test_interrupting_a_tool(notebook_kernel, fake, kind):
    cell, worker = start_slow_tool(notebook_kernel, fake, kind)
    notebook_kernel.manager.interrupt_kernel()
    assert notebook_kernel.collect(cell).reply["ename"] == "KeyboardInterrupt"
    wait_for(lambda: has_ended(worker), "the tool's process to end")

    notebook_kernel.execute("next")
    messages = fake.requests()[-1]["body"]["messages"]
    assert [message["role"] for message in messages] == ["user", "assistant", "tool", "assistant", "user"]
    assert "interrupted" in messages[2]["content"].lower()


@pytest.mark.parametrize("kind", TOOLS)
def test_nothing_outlives_a_killed_kernel(start_kernel, fake, kind):
    kernel = start_kernel()
    _, worker = start_slow_tool(kernel, fake, kind)
    children = psutil.Process(kernel.pid).children(recursive=True)
    assert worker in children
    psutil.Process(kernel.pid).kill()
    wait_for(lambda: all(map(has_ended, children)), "the kernel's children to end")
    start_kernel().execute("%session use work\nthe next request is valid")


def test_an_interrupt_reaches_every_member_of_a_team(notebook_kernel, fake):
    cell = notebook_kernel.send("%agent new a\n%agent new b\n%team both parallel a b\nhang")
    wait_for(lambda: len(fake.requests()) == 2, "both members to ask")
    notebook_kernel.manager.interrupt_kernel()
    assert notebook_kernel.collect(cell).reply["ename"] == "KeyboardInterrupt"
    for member in "ab":
        assert '"state": "Ready"' in notebook_kernel.execute(f"%agent show {member} --json").text
