from pydantic_ai import Agent
from pydantic_ai.messages import ModelRequest, ModelResponse, TextPart, UserPromptPart
from pydantic_ai.models.openai import OpenAIChatModel

from bench.clients import add, collect, gather, run

model = OpenAIChatModel("m")
agent, with_tool = Agent(model), Agent(model, tools=[add])


async def answer(prompt, by=agent, history=None):
    return (await by.run(prompt, message_history=history)).output


def ask(prompt):
    return run(answer(prompt))


def use_tool(prompt):
    return run(answer(prompt, with_tool))


def stream(prompt):
    async def pieces():
        async with agent.run_stream(prompt) as reply:
            async for piece in reply.stream_text(delta=True, debounce_by=None):
                yield piece

    return collect(pieces())


def conversation(turns):
    history = []
    for prompt, reply in turns:
        history += [ModelRequest([UserPromptPart(prompt)]), ModelResponse([TextPart(reply)])]
    return lambda prompt: run(answer(prompt, history=history))


def batch(prompts, concurrency):
    return gather(answer, prompts, concurrency)


if __name__ == "__main__":
    print(ask("hello"))
