"""The types that users' checkers see. `make lint` gives this file to mypy and pyright, and nothing runs it.

Both report an ignore comment that is not needed, so each such line proves that the call is refused.
"""

from dataclasses import dataclass
from typing import Any

from typing_extensions import assert_type

import mofa


@dataclass
class Ticket:
    urgent: bool


def refund(ctx: mofa.ToolContext[Ticket], anything: mofa.ToolContext) -> None:
    assert_type(ctx.context, Ticket)
    assert_type(ctx.user, str | None)
    assert_type(anything.context, Any)


agent = mofa.LLMAgent(model="echo", system="Be brief.", tools=[refund, "calculator"], reasoning="low")
assert_type(agent, mofa.LLMAgent)


def blocking() -> None:
    assert_type(agent.run("?").value, str)
    assert_type(agent.run("?", schema=Ticket, session="s", user="u", context=object()).value, Ticket)
    assert_type(agent.run("?", schema=list[Ticket]).value, list[Ticket])
    assert_type(agent.run("?", schema="name, age int").value, Any)
    assert_type(agent.run("?").cost, float | None)
    assert_type(agent.run("?").usage.total_tokens, int)
    assert_type(agent.ask("?", schema=Ticket, attach=b"bytes"), Ticket)
    assert_type(agent.chat("?"), str)
    assert_type(agent.map(["?"])[0].value, str | None)
    assert_type(agent.map(["?"], schema=Ticket, reasoning="high", limit=1)[0].value, Ticket | None)
    assert_type(mofa.Team("desk", "chain", [agent]).run("?", schema=Ticket).value, Ticket)
    for event in agent.events("?", schema=Ticket):
        if isinstance(event, mofa.Done):
            assert_type(event.result.value, Ticket)


async def awaited() -> None:
    assert_type((await agent.run_async("?")).value, str)
    assert_type((await agent.run_async("?", schema=Ticket)).value, Ticket)
    assert_type(await agent.ask_async("?"), str)
    assert_type(await agent.ask_async("?", schema=Ticket), Ticket)
    assert_type(await agent.chat_async("?"), str)
    assert_type(await agent.chat_async("?", schema=Ticket), Ticket)
    async for piece in agent.ask_stream("?"):
        assert_type(piece, str)
    async for event in agent.events("?", schema=Ticket):
        match event:
            case mofa.Text(text):
                assert_type(text, str)
            case mofa.Done(result):
                assert_type(result.value, Ticket)


def refused() -> None:
    mofa.LLMAgent(resoning="low")  # type: ignore[call-arg]
    mofa.LLMAgent(temperature="warm")  # type: ignore[arg-type]
    agent.run("?", sesion="s")  # type: ignore[call-overload]
    agent.map(["?"], max_tokens="many")  # type: ignore[call-overload]
