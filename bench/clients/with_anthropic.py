from functools import partial

import anthropic

from bench.clients import messages

create = partial(anthropic.Anthropic().messages.create, model="m", max_tokens=4096)


def stream(prompt):
    for event in create(messages=[{"role": "user", "content": prompt}], stream=True):
        if event.type == "content_block_delta":
            yield event.delta.text


def conversation(turns):
    history = messages(turns)
    return lambda prompt: create(messages=[*history, {"role": "user", "content": prompt}]).content[0].text
