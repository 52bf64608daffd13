"""Sessions, and the stores that hold them."""

from __future__ import annotations

import os
from enum import Enum
from typing import Any, NamedTuple

from .._errors import InvalidArgument, warn
from .._json import Json
from .._transport.link import Handle, Link, current, state


class ChatRole(Enum):
    SYSTEM = "system"
    USER = "user"
    ASSISTANT = "assistant"


class ChatMessage(NamedTuple):
    """A message of an agent's history."""

    role: ChatRole
    content: str


class SessionMessageInfo(NamedTuple):
    """A message of a session. Its timestamp is in RFC 3339."""

    role: str
    content: str
    timestamp: str


class Memory:
    """A store in the kernel's memory. A pickled or forked one is a copy."""

    def __init__(self, sessions: list[tuple[Json, Json]] | None = None) -> None:
        self._handle: Handle | None = None
        #: The tenants and users who have written to it.
        self.scopes: set[tuple[str, str]] = set()
        self._unsent = sessions or []

    def name(self, link: Link) -> str:
        if self._handle is None or self._handle.link is not link:
            with state.lock:
                if self._handle is None or self._handle.link is not link:
                    self._move(link)
        assert self._handle is not None
        return self._handle.name

    def _move(self, link: Link) -> None:
        sessions, handle = self._sessions(link), Handle(link, link.new_id())
        lost = bool(self.scopes) and self._handle is not None and self._handle.link.info != link.info
        self.scopes = {(where["tenant"], where["user"]) for where, _ in sessions}
        for where, dialogue in sessions:
            link.call("session.put", dialogue, {**where, "memory": handle.name})
        self._handle, self._unsent = handle, []
        if lost:
            warn("A history that was held in memory has ended with its kernel; this one starts empty.")

    def _sessions(self, link: Link) -> list[tuple[Json, Json]]:
        if self._handle is None or self._handle.link.info != link.info:
            return self._unsent
        sessions = []
        for tenant, user in list(self.scopes):
            store = {"memory": self._handle.name, "tenant": tenant, "user": user}
            for key in link.call("session", {"do": "list"}, store):
                where = {**store, "session": key}
                sessions.append((where, link.call("session", {"do": "copy"}, where)))
        return sessions

    def __reduce__(self) -> tuple[Any, ...]:
        return Memory, (self._sessions(current()) if self.scopes else self._unsent,)


class Place(NamedTuple):
    """A store, a tenant and a user in it, and optionally a session. The store "" is the kernel's own."""

    store: Memory | str
    tenant: str = ""
    user: str = ""
    session: str = ""

    def where(self, link: Link, *, writes: bool = True) -> Json:
        where = {"tenant": self.tenant, "user": self.user, "session": self.session}
        if isinstance(self.store, str):
            where["store"] = self.store
        else:
            where["memory"] = self.store.name(link)
            if writes:
                self.store.scopes.add((self.tenant, self.user))
        return where

    def do(self, action: str, key: str = "", value: str = "") -> Any:
        link = current()
        return link.call("session", {"do": action, "key": key, "value": value}, self.where(link))

    def of(self, key: str) -> Place:
        return self._replace(session=check_name("session", key))


def check_name(kind: str, name: object) -> str:
    """Return the name of a session, a user or a tenant. An empty one would mean the shared default."""
    if not isinstance(name, str) or not name:
        raise InvalidArgument(f"a {kind} is named by text that is not empty, not by {name!r}")
    return name


class Session:
    """A conversation. One from a manager is stored as it changes; one made here is held in memory."""

    def __init__(self, key: str) -> None:
        self._place = Place(Memory()).of(key)

    def get_key(self) -> str:
        return self._place.session

    def add_message(self, role: str | ChatRole, content: str) -> None:
        self._place.do("add", role.value if isinstance(role, ChatRole) else role, content)

    def get_history(self, max_messages: int | None = None) -> list[SessionMessageInfo]:
        """Return the last messages, oldest first, without the tool traffic."""
        if max_messages is not None and max_messages < 0:
            raise InvalidArgument(f"max_messages cannot be negative ({max_messages})")
        messages = self._place.do("read")["messages"]
        first = 0 if max_messages is None else max(0, len(messages) - max_messages)
        return [SessionMessageInfo(**message) for message in messages[first:]]

    def message_count(self) -> int:
        return len(self.get_history())

    def is_empty(self) -> bool:
        return self.message_count() == 0

    def clear(self) -> None:
        """Erase the messages, and keep the metadata."""
        self._place.do("clear")

    def set_metadata(self, key: str, value_json: str) -> None:
        self._place.do("set", key, value_json)

    def get_metadata(self, key: str) -> str | None:
        """Return a value as JSON text, or None."""
        value: str | None = self._place.do("get", key)
        return value

    def __repr__(self) -> str:
        return f"<Session {self.get_key()!r} {_describe(self._place)}>"


class SessionManager:
    """The sessions of one tenant and user in one store."""

    def __init__(self, place: Place | None = None) -> None:
        self._place = place or Place(Memory())

    @classmethod
    def new_in_memory(cls) -> SessionManager:
        """Return a manager that starts empty, and is private."""
        return cls()

    @classmethod
    def new_with_storage(cls, workspace_path: str | os.PathLike[str]) -> SessionManager:
        """Open the SQLite file in a folder, and take in, once, the JSONL sessions below it."""
        manager = cls(Place(os.path.abspath(os.path.expanduser(workspace_path))))
        manager._place.do("open")
        return manager

    @classmethod
    def open(cls, tenant_id: str | None = None, user_id: str | None = None) -> SessionManager:
        """Open the store that agents, notebooks and the terminal use."""
        tenant = "" if tenant_id is None else check_name("tenant", tenant_id)
        return cls(Place("", tenant, "" if user_id is None else check_name("user", user_id)))

    def get_or_create(self, key: str) -> Session:
        self._place.of(key).do("ensure")
        return self._session(key)

    def get_session(self, key: str) -> Session | None:
        return self._session(key) if self._place.of(key).do("exists") else None

    def _session(self, key: str) -> Session:
        session = Session.__new__(Session)
        session._place = self._place.of(key)
        return session

    def save_session(self, session: Session) -> None:
        """Store a copy of a session from elsewhere. One of this manager's is stored already."""
        place = self._place.of(session.get_key())
        if place == session._place:
            place.do("ensure")
        else:
            link = current()
            link.call("session.put", session._place.do("copy"), place.where(link))

    def list_sessions(self) -> list[str]:
        """Return the keys, those that changed last first."""
        keys: list[str] = self._place.do("list")
        return keys

    def delete_session(self, key: str) -> bool:
        """Erase a session, and report whether there was one."""
        return bool(self._place.of(key).do("delete"))

    def __repr__(self) -> str:
        return f"<SessionManager {_describe(self._place)}>"


def _describe(place: Place) -> str:
    store = "memory" if isinstance(place.store, Memory) else place.store or "the kernel's store"
    owners = [f", {kind} {name!r}" for kind, name in (("tenant", place.tenant), ("user", place.user)) if name]
    return f"in {store}{''.join(owners)}"
