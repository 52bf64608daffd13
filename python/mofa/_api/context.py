"""An agent's context, which the kernel holds: state, events and the interrupt flag."""

from __future__ import annotations

from typing import Any, NamedTuple

from .._json import Json
from .._transport.link import Handle, Link, current
from .._values.plain import to_plain


class AgentEvent(NamedTuple):
    event_type: str
    data: Any = None
    source: str = ""
    timestamp_ms: int = 0


class Subscription:
    """The events of one type from now on. A loop over it ends when none is waiting."""

    def __init__(self, handle: Handle) -> None:
        self._handle = handle

    def get(self, timeout: float | None = None) -> AgentEvent | None:
        """Return the next event, or None if none comes in `timeout` seconds."""
        event = self._handle.call("signal", subscription=self._handle.name, seconds=timeout)
        return AgentEvent(**event) if event else None

    def __iter__(self) -> Subscription:
        return self

    def __next__(self) -> AgentEvent:
        if (event := self.get(0)) is None:
            raise StopIteration
        return event


class AgentContext:
    """What an agent works with. Its state, which holds JSON values, and its events last as long as
    the runner; the interrupt flag belongs to one call."""

    execution_id: str
    session_id: str | None

    def __init__(self, execution_id: str = "", session_id: str | None = None) -> None:
        link = current()
        self._take(link, link.call("context.new", {"id": execution_id, "session": session_id}))

    def _take(self, link: Link, lent: Json) -> None:
        self._handle = Handle(link, lent["handle"])
        self.execution_id, self.session_id = lent["execution_id"], lent["session_id"] or None

    @classmethod
    def _of(cls, link: Link, lent: Json) -> AgentContext:
        context = cls.__new__(cls)
        context._take(link, lent)
        return context

    def _do(self, action: str, key: str = "", value: object = None) -> Any:
        return self._handle.call(
            "context", context=self._handle.name, do=action, key=key, value=to_plain(value)
        )

    def get(self, key: str, default: Any = None) -> Any:
        return next(iter(self._do("get", key)), default)

    def find(self, key: str, default: Any = None) -> Any:
        """Like `get`, but also look in the parents, nearest first."""
        return next(iter(self._do("find", key)), default)

    def set(self, key: str, value: object) -> None:
        self._do("set", key, value)

    def remove(self, key: str) -> None:
        self._do("remove", key)

    def contains(self, key: str) -> bool:
        return bool(self._do("get", key))

    def keys(self) -> list[str]:
        return list(self._do("keys"))

    def child(self, execution_id: str) -> AgentContext:
        """Return a context with empty state that shares the session, the events and the interrupt flag."""
        return self._of(self._handle.link, self._do("child", execution_id))

    def emit_event(self, event: AgentEvent | str, data: object = None) -> None:
        """Send an event, or a type and its data, to the subscribers."""
        self._do("publish", *((event, data) if isinstance(event, str) else (event.event_type, event.data)))

    def subscribe(self, event_type: str = "*") -> Subscription:
        return Subscription(Handle(self._handle.link, self._do("subscribe", event_type)))

    def say(self, text: str) -> None:
        """Show a piece of the answer now. The pieces then stand in for the output on the screen."""
        self._do("say", text)

    def is_interrupted(self) -> bool:
        return bool(self._do("interrupted"))

    def trigger_interrupt(self) -> None:
        self._do("trigger")

    def clear_interrupt(self) -> None:
        self._do("clear")

    def __repr__(self) -> str:
        return f"<AgentContext {self.execution_id!r}>"
