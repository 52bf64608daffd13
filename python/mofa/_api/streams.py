"""Answers as they arrive."""

from __future__ import annotations

import weakref
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Generator, Iterator
from contextlib import aclosing, closing
from typing import Any, Generic

from .._errors import RuntimeError
from .._values.generics import Piece
from .call import Call, Item


class Stream(Generic[Piece]):
    """The text or the events of one answer. The request starts with the loop, and ends with it."""

    def __init__(
        self, agent: object, kind: str, prepare: Callable[[], Call], read: Callable[[Item], Piece | None]
    ) -> None:
        """`read` returns the piece for an item of the call, or None to leave it out."""
        self._agent, self._kind, self._prepare, self._read = agent, kind, prepare, read
        self._started = False
        # A loop holds the only strong reference to its pieces, so leaving it cancels the request.
        self._pieces: Callable[[], Any] = lambda: None

    def _start(self) -> Call:
        if self._started:
            raise RuntimeError("this stream has been read; ask again for a new one")
        self._started = True
        return self._prepare()

    def __iter__(self) -> Iterator[Piece]:
        pieces: Iterator[Piece] | None = self._pieces()
        if pieces is None:
            pieces = _pieces_of(self._start().items(self._kind), self._read)
            self._pieces = weakref.ref(pieces)
        return pieces

    def __aiter__(self) -> AsyncIterator[Piece]:
        pieces: AsyncIterator[Piece] | None = self._pieces()
        if pieces is None:
            pieces = _pieces_of_async(self._start().items_async(self._kind), self._read)
            self._pieces = weakref.ref(pieces)
        return pieces

    def __next__(self) -> Piece:
        self._held: object = (pieces := iter(self))
        return next(pieces)

    async def __anext__(self) -> Piece:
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


def _pieces_of(
    items: Generator[Item, None, None], read: Callable[[Item], Piece | None]
) -> Generator[Piece, None, None]:
    with closing(items):
        for item in items:
            if (piece := read(item)) is not None:
                yield piece


async def _pieces_of_async(
    items: AsyncGenerator[Item, None], read: Callable[[Item], Piece | None]
) -> AsyncGenerator[Piece, None]:
    async with aclosing(items):
        async for item in items:
            if (piece := read(item)) is not None:
                yield piece
