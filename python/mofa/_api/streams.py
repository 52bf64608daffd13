"""Answers as they arrive: in pieces, or cut short by a failure."""

from __future__ import annotations

import weakref
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Generator, Iterator
from contextlib import aclosing
from typing import TYPE_CHECKING, Any

from .._errors import MoFaError, RuntimeError
from .._json import Json
from .._transport.link import Link

if TYPE_CHECKING:
    from .._values.outputs import AgentOutput

Prepare = Callable[[], tuple[Link, str, Json, Json]]
Finish = Callable[[Json], object]


def output_of(wire: Json) -> AgentOutput:
    from .._values.outputs import read_output  # dataclasses are slow to import, and most scripts need none

    return read_output(wire)


def read_partial(error: MoFaError) -> None:
    if isinstance(error.partial, dict):
        error.partial = output_of(error.partial)


class Stream:
    """The pieces of one answer. The request starts with the loop, and ends with it."""

    def __init__(self, agent: object, finish: Finish, prepare: Prepare) -> None:
        self._agent, self._finish, self._prepare = agent, finish, prepare
        self._started = False
        # A loop holds the only strong reference to its pieces, so leaving it cancels the request.
        self._pieces: Callable[[], Any] = lambda: None

    def _start(self) -> tuple[Link, str, Json, Json]:
        if self._started:
            raise RuntimeError("this stream has been read; ask again for a new one")
        self._started = True
        link, op, task, where = self._prepare()
        return link, op, task, {**where, "stream": True}

    def __iter__(self) -> Iterator[str]:
        pieces: Iterator[str] | None = self._pieces()
        if pieces is None:
            pieces = _read(self._finish, *self._start())
            self._pieces = weakref.ref(pieces)
        return pieces

    def __aiter__(self) -> AsyncIterator[str]:
        pieces: AsyncIterator[str] | None = self._pieces()
        if pieces is None:
            pieces = _read_async(self._finish, *self._start())
            self._pieces = weakref.ref(pieces)
        return pieces

    def __next__(self) -> str:
        self._held: object = (pieces := iter(self))
        return next(pieces)

    async def __anext__(self) -> str:
        self._held = pieces = aiter(self)
        return await anext(pieces)

    def close(self) -> None:
        """Cancel a request that is read with `for` or `next`."""
        if (pieces := self._pieces()) is not None:
            pieces.close()

    async def aclose(self) -> None:
        """Cancel a request that is read with `async for` or `anext`."""
        if (pieces := self._pieces()) is not None:
            await pieces.aclose()

    def __repr__(self) -> str:
        return f"<Stream of {self._agent!r}{'' if self._started else ', not started: loop over it'}>"


def _read(finish: Finish, link: Link, op: str, task: Json, where: Json) -> Generator[str, None, None]:
    try:
        finish((yield from link.exchange(op, task, where)))
    except MoFaError as error:
        read_partial(error)
        raise


async def _read_async(
    finish: Finish, link: Link, op: str, task: Json, where: Json
) -> AsyncGenerator[str, None]:
    try:
        async with aclosing(link.exchange_async(op, task, where)) as items:
            async for item in items:
                if isinstance(item, str):
                    yield item
                else:
                    finish(*item)
    except MoFaError as error:
        read_partial(error)
        raise
