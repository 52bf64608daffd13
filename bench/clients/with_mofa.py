import os
from functools import cache

import mofa
from bench.clients import add

agent = mofa.LLMAgentBuilder.create().build()
ask, stream = agent.ask, agent.ask_stream


@cache
def with_tool():
    return mofa.LLMAgentBuilder.create().add_tool(add).build()


def use_tool(prompt):
    return with_tool().ask(prompt)


def conversation(turns):
    stored = mofa.LLMAgentBuilder.create().set_session_id(os.urandom(8).hex()).build()
    for prompt, _ in turns:
        stored.chat(prompt)
    return stored.chat


def batch(prompts, concurrency):
    return [result.content for result in agent.map(prompts, concurrency=concurrency)]


if __name__ == "__main__":
    print(ask("hello"))
