"""The same jobs in each library. Run as a script, a client prints one answer."""

from collections.abc import Awaitable, Callable

Turns = list[tuple[str, str]]


def add(a: int, b: int) -> int:
    """Add two numbers."""
    return a + b


def messages(turns: Turns) -> list[dict[str, str]]:
    return [
        {"role": role, "content": text}
        for turn in turns
        for role, text in zip(("user", "assistant"), turn, strict=True)
    ]


def gather(ask: Callable[[str], Awaitable[str]], prompts: list[str], concurrency: int) -> list[str]:
    import asyncio

    async def all_answers() -> list[str]:
        room = asyncio.Semaphore(concurrency)

        async def one(prompt: str) -> str:
            async with room:
                return await ask(prompt)

        return await asyncio.gather(*map(one, prompts))

    return run(all_answers())


_loop = None


def run(work):
    """Runs on one loop, so that a library keeps its connections."""
    import asyncio

    global _loop
    _loop = _loop or asyncio.new_event_loop()
    return _loop.run_until_complete(work)


def collect(pieces):
    async def listed():
        return [piece async for piece in pieces]

    return run(listed())
