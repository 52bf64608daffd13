"""Chats that have to wait for a session."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor

import mofa
from tests.support import PATIENCE


def test_agents_whose_tools_chat_with_each_other_get_an_error():
    both_are_in_a_turn, agents = threading.Barrier(2), {}

    def consult(other: str) -> str:
        """Asks the other agent."""
        both_are_in_a_turn.wait(PATIENCE)
        return agents[other].chat("hello")

    for name in "ab":
        agents[name] = mofa.LLMAgentBuilder.create().add_tool(consult).build()
    with ThreadPoolExecutor() as pool:
        a = pool.submit(agents["a"].chat, 'call consult {"other": "b"}')
        b = pool.submit(agents["b"].chat, 'call consult {"other": "a"}')
    answers = [a.result(), b.result()]
    assert sum("is waiting for this one" in answer for answer in answers) == 1, answers
    assert sum("You said: hello" in answer for answer in answers) == 1, answers


def test_queued_chats_run_in_order(agent, fake):
    prompts = [f"number {n}" for n in range(200)]

    async def send_all():
        await asyncio.gather(*map(agent.chat_async, prompts))

    asyncio.run(send_all())
    assert fake.prompts()[-1] == prompts
