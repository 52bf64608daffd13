import openai
from agents import Agent, OpenAIChatCompletionsModel, Runner, function_tool

from bench.clients import add, collect, gather, messages, run

agent = Agent(name="plain", model=OpenAIChatCompletionsModel("m", openai.AsyncOpenAI()))
with_tool = agent.clone(tools=[function_tool(add)])


async def answer(prompt, by=agent):
    return (await Runner.run(by, prompt)).final_output


def ask(prompt):
    return run(answer(prompt))


def use_tool(prompt):
    return run(answer(prompt, with_tool))


def stream(prompt):
    async def pieces():
        async for event in Runner.run_streamed(agent, prompt).stream_events():
            if event.type == "raw_response_event" and event.data.type == "response.output_text.delta":
                yield event.data.delta

    return collect(pieces())


def conversation(turns):
    history = messages(turns)
    return lambda prompt: ask([*history, {"role": "user", "content": prompt}])


def batch(prompts, concurrency):
    return gather(answer, prompts, concurrency)


if __name__ == "__main__":
    print(ask("hello"))
