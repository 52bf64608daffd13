import asyncio
import threading
from typing import Annotated

import pytest

import mofa
from mofa import LLMAgent, ToolContext


def plain(ctx: ToolContext, /, word: str = "") -> str:
    """Say who calls.

    Args:
        ctx: Internal.
    """
    return f"{ctx.context and ctx.context.name} {ctx.user} {ctx.session} {ctx.tenant}"


async def awaited(word: str = "", *, ctx: ToolContext[threading.Thread]) -> str:
    return plain(ctx)


def optional(word: str = "", ctx: Annotated[ToolContext | None, "the caller"] = None) -> str:
    return plain(ctx)


def unresolved(ctx: "elsewhere.ToolContext[Missing]", word: str = "") -> str:  # noqa: F821
    return plain(ctx)


# A thread can be neither pickled nor written as JSON.
CALLER = {"context": threading.Thread(name="deps"), "user": "ann", "session": "s", "tenant": "shop"}


@pytest.mark.parametrize("tool", [plain, awaited, optional, unresolved])
def test_a_tool_gets_the_context_and_the_model_does_not(tool, fake):
    agent, prompt = LLMAgent(tools=[tool]), f"call {tool.__name__} {{}}"
    assert agent.run(prompt, **CALLER).text == "Result: deps ann s shop"
    assert asyncio.run(agent.run_async(prompt, **CALLER)).text == "Result: deps ann s shop"
    assert agent.run(prompt).text == "Result: None None None None"
    described = fake.requests()[0]["body"]["tools"][0]["function"]
    assert list(described["parameters"]["properties"]) == ["word"]
    assert "ctx" not in str(described)


def test_a_model_cannot_supply_the_context():
    def loose(ctx: ToolContext, **others) -> str:
        return ctx.user

    assert LLMAgent(tools=[loose]).run('call loose {"ctx": {"user": "bo"}}', user="ann").text == "Result: ann"


@pytest.mark.parametrize("tool", [plain, awaited])
def test_members_and_helpers_get_the_context(tool, fake):
    inner, prompt = LLMAgent(id="inner", tools=[tool]), f"call {tool.__name__} {{}}"
    for mode in ("chain", "parallel"):
        team = mofa.Team("team", mode, [inner, LLMAgent(tools=[tool], budget=10_000)])
        assert "deps ann s shop" in team.run(prompt, **CALLER).text
    outer = LLMAgent(tools=[inner])
    outer.run("hi")
    (parameter,) = fake.requests()[-1]["body"]["tools"][0]["function"]["parameters"]["required"]
    assert "deps ann s shop" in outer.run(f'call inner {{"{parameter}": "{prompt}"}}', **CALLER).text


def test_a_tool_of_a_cell_gets_the_context(notebook_kernel):
    run = notebook_kernel.execute
    run("""%%tool
import mofa
def who(ctx: mofa.ToolContext):
    return f'{ctx.context} {ctx.user} {ctx.session}'""")
    run("%session use notes")
    assert "Result: None None notes" in run("call who {}").text
    code = "print(mofa.get_agent().run('call who {}', context=range(3), user='ann', session='s'))"
    assert "Result: range(0, 3) ann s" in run(f"%%python\n{code}").text
