"""What a run leaves on disk, and what erasing takes away."""

from pathlib import Path

import mofa


def on_disk(home: Path) -> bytes:
    mofa.disconnect()
    return b"".join(file.read_bytes() for file in home.glob("mofa.db*"))


def test_a_nested_chat_leaves_no_copy_in_the_outer_session(cli, mofa_home):
    inner = mofa.LLMAgent()
    inner.run("say xylophone", session="inner")

    def consult() -> str:
        """Ask a colleague."""
        return inner.run("say fine", session="inner").text

    trace = mofa.LLMAgent(tools=[consult]).run("call consult {}", session="outer").trace
    assert [step["kind"] for step in trace["steps"]] == ["agent", "model", "tool", "agent", "model", "model"]
    assert trace["steps"][3]["input"]["prompt"] == "(run 2 of session inner)"
    assert trace["steps"][4]["usage"] != {}

    cli("session", "rm", "inner")
    assert b"xylophone" not in on_disk(mofa_home)


def test_replay_stores_no_prompt_of_a_history_in_memory(monkeypatch, mofa_home):
    monkeypatch.setenv("MOFA_REPLAY", "on")
    mofa.LLMAgent().chat("count the xylophones")
    stored = on_disk(mofa_home)
    assert b"recordings" in stored
    assert b"xylophones" not in stored


def test_a_map_without_a_session_stores_no_row(cli, mofa_home):
    Path("t.csv").write_text("id,q\n1,xylophones\n")
    cli("map", "t.csv", "--prompt", "count the {{q}}")
    assert b"xylophones" not in on_disk(mofa_home)
