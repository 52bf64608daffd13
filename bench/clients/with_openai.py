from functools import cache

import openai

from bench.clients import gather, messages

create = openai.OpenAI().chat.completions.create


def ask(prompt, history=()):
    reply = create(model="m", messages=[*history, {"role": "user", "content": prompt}])
    return reply.choices[0].message.content


def stream(prompt):
    for chunk in create(model="m", messages=[{"role": "user", "content": prompt}], stream=True):
        if chunk.choices:
            yield chunk.choices[0].delta.content or ""


def conversation(turns):
    history = messages(turns)
    return lambda prompt: ask(prompt, history)


@cache
def create_async():
    return openai.AsyncOpenAI().chat.completions.create


def batch(prompts, concurrency):
    async def one(prompt):
        reply = await create_async()(model="m", messages=[{"role": "user", "content": prompt}])
        return reply.choices[0].message.content

    return gather(one, prompts, concurrency)


if __name__ == "__main__":
    print(ask("hello"))
