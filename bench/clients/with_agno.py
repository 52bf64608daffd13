from agno.agent import Agent
from agno.models.message import Message
from agno.models.openai import OpenAIChat

from bench.clients import add, gather, messages

agent = Agent(model=OpenAIChat(id="m"), telemetry=False)
with_tool = Agent(model=OpenAIChat(id="m"), tools=[add], telemetry=False)


def ask(prompt):
    return agent.run(prompt).content


def use_tool(prompt):
    return with_tool.run(prompt).content


def stream(prompt):
    return (event.content or "" for event in agent.run(prompt, stream=True))


def conversation(turns):
    history = [Message(**message) for message in messages(turns)]
    return lambda prompt: ask([*history, Message(role="user", content=prompt)])


def batch(prompts, concurrency):
    async def one(prompt):
        return (await agent.arun(prompt)).content

    return gather(one, prompts, concurrency)


if __name__ == "__main__":
    print(ask("hello"))
