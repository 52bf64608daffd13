"""A script and a live notebook on one kernel."""

import json
import os
import shutil
from pathlib import Path

import pytest

import mofa
from mofa import MoFaError


def test_a_notebook_and_a_script_share_sessions_tools_and_agents(notebook_kernel, fake, monkeypatch):
    notebook_kernel.execute("%session use shared\nfrom the notebook")
    notebook_kernel.execute("%%tool\ndef theirs():\n    return 'notebook tool'")
    monkeypatch.setenv("MOFA_HOME", "elsewhere")
    mofa.connect(notebook_kernel.connection_file)

    agent = mofa.LLMAgentBuilder().set_session_id("shared").add_tool("theirs").build()
    assert agent.chat("call theirs {}") == "Result: notebook tool"
    assert fake.prompts()[-1] == ["from the notebook", "call theirs {}"]

    @mofa.publish
    def ours():
        return f"process {os.getpid()}"

    class Shout(mofa.Agent):
        def execute(self, input, ctx):
            return input.to_text().upper()

    mofa.publish(Shout())
    assert f"process {os.getpid()}" in notebook_kernel.execute("%tool add ours\ncall ours {}").text
    assert len(agent.get_history()) == 6
    assert "QUIET" in notebook_kernel.execute("%agent use Shout\nquiet").text
    notebook_kernel.execute("%agent new parrot -m echo")
    assert mofa.get_agent("parrot").ask("hello") == "hello"
    assert not Path("elsewhere").exists()


def test_a_killed_scripts_tool_fails_at_once(notebook_kernel, script):
    code = """
        import sys, time, mofa
        mofa.connect(sys.argv[1])

        @mofa.publish
        def stall():
            print("running")
            time.sleep(600)

        print("ready")
        input()
    """
    process = script(code, notebook_kernel.connection_file)
    process.stdout.readline()
    cell = notebook_kernel.send("%tool add stall\ncall stall {}")
    assert process.stdout.readline() == "running\n"
    process.kill()
    assert "has ended" in notebook_kernel.collect(cell).text
    assert "has ended" in notebook_kernel.execute("call stall {}").text


def test_connect_finds_the_running_kernel(notebook_kernel, monkeypatch, tmp_path):
    monkeypatch.setenv("JUPYTER_RUNTIME_DIR", str(tmp_path))
    with pytest.raises(MoFaError.ConfigError, match="is running"):
        mofa.connect()
    shutil.copy(notebook_kernel.connection_file, "kernel-1.json")
    stale = {"kernel_name": "mofa", "transport": "ipc", "ip": str(tmp_path / "gone"), "shell_port": 1}
    Path("kernel-2.json").write_text(json.dumps(stale))
    notebook_kernel.execute("%agent new mine")
    mofa.connect()
    agent = mofa.get_agent("mine")
    notebook_kernel.manager.shutdown_kernel(now=True)
    with pytest.raises(MoFaError):
        agent.ask("hi")
