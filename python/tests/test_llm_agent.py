"""The builder, the agent and its errors."""

import json
import pickle
import subprocess
import sys
import uuid
from dataclasses import dataclass
from enum import Enum
from pathlib import Path

import pydantic
import pytest

import mofa
from mofa import ChatRole, LLMAgent, LLMConfig, LLMProviderType, MoFaError, MoFaWarning
from tests.support.environment import API_KEY, forget_model


def test_module_functions(cli):
    assert cli("--version").stdout.split() == ["mofa", mofa.get_version()]
    assert mofa.is_dora_available() is (sys.version_info >= (3, 11))  # as the extra dev has it
    assert isinstance(mofa.new_llm_agent_builder(), mofa.LLMAgentBuilder)
    assert all(getattr(mofa, name) for name in mofa.__all__)


def test_python_m_mofa_is_the_binary():
    done = subprocess.run(
        [sys.executable, "-m", "mofa", "ask", "-m", "echo", "hi"], input=b"", capture_output=True
    )
    assert done.stdout.strip() == b"hi"


def test_settings_reach_ask_and_chat(builder, fake):
    same = (
        builder.set_id("a1")
        .set_name("Ada")
        .set_system_prompt("Be brief.")
        .set_temperature(0)
        .set_max_tokens(50)
    )
    agent = same.set_openai_provider("sk-passed-0123456789", base_url=fake.url, model="m1").build()
    assert same is builder
    assert (agent.agent_id(), agent.name()) == ("a1", "Ada")
    assert (agent.ask("one"), agent.chat("two")) == ("You said: one", "You said: two")
    for request in fake.requests():
        body = request["body"]
        assert (body["model"], body["temperature"], body["max_tokens"]) == ("m1", 0, 50)
        assert body["messages"][0] == {"role": "system", "content": "Be brief."}
        assert "sk-passed-0123456789" in str(request["headers"])
    assert "sk-passed" not in repr(agent) + repr(builder) + repr(LLMConfig(api_key="sk-passed"))
    assert repr(agent) == "<LLMAgent 'Ada' model='openai:m1'>"


def test_the_builder_falls_back_to_the_environment(builder, fake):
    agent = builder.set_openai_provider(None, None, None).build()
    agent.ask("hi")
    assert API_KEY in str(fake.requests()[0]["headers"])
    assert uuid.UUID(agent.agent_id()).version == 4
    assert agent.name() == agent.agent_id() != builder.build().agent_id()


def test_environment_and_directory_are_those_of_each_call(agent, fake, monkeypatch, tmp_path):
    agent.ask("before")
    monkeypatch.setenv("OPENAI_MODEL", "another")
    (tmp_path / "below").mkdir()
    monkeypatch.chdir("below")
    Path("note.txt").write_text("the attached words")
    agent.ask("after", attach="note.txt")
    assert fake.requests()[1]["body"]["model"] == "another"
    assert "the attached words" in json.dumps(fake.requests()[1]["body"])


def test_history(agent, fake, mofa_home):
    agent.chat("I am Bo.")
    agent.ask("aside")
    agent.chat("Who am I?")
    assert fake.prompts()[1:] == [["aside"], ["I am Bo.", "Who am I?"]]
    assert [m.role for m in agent.get_history()] == [ChatRole.USER, ChatRole.ASSISTANT] * 2
    with pytest.raises(MoFaError.LLMError):
        agent.chat("status 400")
    assert len(agent.get_history()) == 4
    agent.clear_history()
    assert agent.get_history() == []
    assert not mofa_home.exists()


def test_a_window_trims_only_the_request(builder, fake):
    agent = builder.set_context_window_size(1).build()
    for prompt in "abc":
        agent.chat(prompt)
    assert fake.prompts()[-1] == ["b", "c"]
    assert len(agent.get_history()) == 6


def test_last_output(builder):
    def double(n: int):
        return {"twice": 2 * n}

    agent = builder.add_tool(double).build()
    with pytest.raises(MoFaError.RuntimeError, match="not answered yet"):
        agent.get_last_output()
    answer = agent.ask('call double {"n": 4}')
    last = agent.get_last_output()
    (use,) = last.tools_used
    assert (last.content, last.content_type, last.metadata_json) == (answer, "text", "{}")
    assert (use.name, use.input_json, use.output_json, use.success) == (
        "double",
        '{"n":4}',
        '{"twice":8}',
        True,
    )
    assert last.token_usage.total_tokens > last.token_usage.prompt_tokens > 0
    assert last.duration_ms > 0


def test_errors_hold_their_kind(builder, agent, monkeypatch):
    failures = {
        "LLMError": lambda: agent.ask("status 400"),
        "IoError": lambda: agent.ask("hi", attach=["missing.txt"]),
        "InvalidArgument": lambda: agent.ask(None),
        "ToolError": lambda: mofa.ToolRegistry().execute_tool("none", "{}"),
        "ConfigError": lambda: builder.set_temperature(9).build(),
        "SessionError": lambda: mofa.execute("%session show nowhere"),
    }
    for kind, fail in failures.items():
        with pytest.raises(getattr(MoFaError, kind), match=f"^{kind}: ") as caught:
            fail()
        assert str(pickle.loads(pickle.dumps(caught.value))) == str(caught.value)
    with pytest.raises(MoFaError, match="max_tokens must be of type int"):
        mofa.LLMAgentBuilder().set_max_tokens("many").build()
    with pytest.raises(MoFaError.InvalidArgument, match="MiB"):
        agent.ask("x" * (64 << 20))
    forget_model(monkeypatch)
    with pytest.raises(MoFaError.ConfigError, match="OPENAI_API_KEY"):
        mofa.LLMAgentBuilder().build()


def test_slips_are_refused_before_any_request(builder, fake):
    agent = builder.build()
    slips = {
        "the prompt is empty": lambda: agent.ask(" "),
        "no JSON Schema": lambda: agent.ask("who", schema={"name": "string"}),
        "pass a dataclass": lambda: agent.ask("who", schema={"name": str}),
        "template must be of type str, not list": lambda: agent.map("{{text}}", ["a"]),
    }
    for message, slip in slips.items():
        with pytest.raises(MoFaError.InvalidArgument, match=message):
            slip()
    assert fake.requests() == []


def test_a_missing_binary_is_named(monkeypatch):
    monkeypatch.setenv("MOFA_BINARY", "/nowhere/mofa")
    with pytest.raises(MoFaError.ConfigError, match="/nowhere/mofa"):
        mofa.execute("%help")


def test_another_version_of_the_protocol_is_refused(monkeypatch):
    monkeypatch.setattr("mofa._transport.link.VERSION", 999)
    with pytest.raises(MoFaError.ConfigError, match="same release"):
        mofa.execute("%help")


@pytest.mark.parametrize(
    ("provider", "path"),
    [(LLMProviderType.OLLAMA, "/v1/chat/completions"), (LLMProviderType.ANTHROPIC, "/v1/messages")],
)
def test_from_config(fake, provider, path):
    config = LLMConfig(provider=provider, model="small", base_url=fake.address, api_key="key-0123456789")
    assert LLMAgent.from_config(config, "local", "Local").ask("hi") == "You said: hi"
    assert fake.requests()[0]["path"] == path


def test_from_config_file(fake):
    Path("agent.yml").write_text(
        "agent: {id: shop, name: Shop}\n"
        "llm:\n  model: m2\n  api_key: ${OPENAI_API_KEY}\n  system_prompt: All costs $5.\n"
    )
    agent = LLMAgent.from_config_file("agent.yml")
    agent.ask("hi")
    assert (agent.agent_id(), agent.name()) == ("shop", "Shop")
    assert fake.requests()[0]["body"]["messages"][0]["content"] == "All costs $5."
    with pytest.raises(MoFaError.ConfigError):
        LLMAgent.from_config_file("absent.yml")


class Mood(Enum):
    GLAD = "glad"
    SAD = "sad"


@dataclass
class Review:
    mood: Mood
    stars: int
    replies: "list[Review]"
    note: str | None = None


class Model(pydantic.BaseModel):
    stars: int = pydantic.Field(le=5)


def test_schemas_give_typed_answers(agent, fake):
    nested = {"mood": "glad", "stars": 4, "replies": [{"mood": "sad", "stars": 1, "replies": []}]}
    fake.script([{"text": json.dumps(nested)}, {"text": '{"stars": 9}'}, {"text": '{"stars": 5}'}])
    assert agent.ask("rate", schema=Review) == Review(Mood.GLAD, 4, [Review(Mood.SAD, 1, [])])
    with pytest.warns(MoFaWarning, match="Asking again"):
        assert agent.chat("rate", schema=Model) == Model(stars=5)
    assert isinstance(agent.ask("rate", schema="stars int")["stars"], int)
    assert set(agent.ask("rate", schema=Model.model_json_schema())) == {"stars"}


def test_a_budget_lasts_across_calls(builder):
    agent = builder.set_budget(1).build()
    agent.ask("one")
    with pytest.raises(MoFaError, match="budget is spent"):
        agent.ask("two")


def test_execute_runs_any_cell():
    assert mofa.execute("%agent new poet -m echo\nroses") == "roses"
    assert [row["name"] for row in json.loads(mofa.execute("%agent list --json"))] == ["default", "poet"]
    assert mofa.get_agent("poet").chat("violets") == "violets"
    assert [m.content for m in mofa.get_agent().get_history()] == ["roses"] * 2 + ["violets"] * 2
    assert mofa.execute("%%python\nprint('a')\n6 * 7") == "a\n42"
    with pytest.raises(MoFaError.InvalidArgument, match="%session"):
        mofa.execute("%sesion")


def test_replay_keeps_the_repeats_of_a_loop_apart(script, start_fake, monkeypatch):
    code = """
        import mofa, warnings
        agent = mofa.LLMAgentBuilder().build()
        with warnings.catch_warnings(record=True) as seen:
            print([agent.ask("count") for _ in range(3)])
        print([str(warning.message) for warning in seen])
    """
    provider = start_fake()
    monkeypatch.setenv("OPENAI_BASE_URL", provider.url)
    monkeypatch.setenv("MOFA_REPLAY", "on")
    answers, notices = script(code).communicate()[0].splitlines()
    assert len(set(json.loads(answers.replace("'", '"')))) == 3
    assert notices == "[]"
    provider.stop()
    again, notices = script(code).communicate()[0].splitlines()
    assert again == answers
    assert "replayed" in notices
