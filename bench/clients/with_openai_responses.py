import openai

from bench.clients import messages

create = openai.OpenAI().responses.create


def stream(prompt):
    for event in create(model="m", input=prompt, stream=True):
        if event.type == "response.output_text.delta":
            yield event.delta


def conversation(turns):
    history = messages(turns)
    return lambda prompt: create(model="m", input=[*history, {"role": "user", "content": prompt}]).output_text
