"""The types that an agent written in Python takes and returns."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from enum import Enum
from typing import Any, NamedTuple

from .._json import Json
from .outputs import AgentOutput, Content
from .plain import to_plain


class AgentState(Enum):
    """A stage of an agent's life. Its runner owns it."""

    CREATED = "Created"
    INITIALIZING = "Initializing"
    READY = "Ready"
    RUNNING = "Running"
    EXECUTING = "Executing"
    PAUSED = "Paused"
    INTERRUPTED = "Interrupted"
    SHUTTING_DOWN = "ShuttingDown"
    SHUTDOWN = "Shutdown"
    FAILED = "Failed"
    ERROR = "Error"
    DESTROYED = "Destroyed"


class Attachment(NamedTuple):
    name: str
    media_type: str
    data: bytes


@dataclass
class AgentInput(Content):
    """One task. An agent also gets the prompt's files, and the JSON Schema that its answer must fit."""

    attachments: list[Attachment] = field(default_factory=list, init=False)
    schema: Json | None = field(default=None, init=False)

    @classmethod
    def map(cls, values: dict[str, Any]) -> AgentInput:
        return cls(to_plain(values), "map")


@dataclass
class AgentMessage:
    """What one agent tells another, as in a debate. The runner fills in the last three fields."""

    type: str
    content: Any = None
    sender_id: str = ""
    recipient_id: str = ""
    id: str = ""
    timestamp: int = 0


@dataclass(frozen=True)
class InterruptResult:
    """An agent's answer to an interrupt."""

    reaction: str = "acknowledged"
    partial_result: AgentOutput | str | None = None

    @classmethod
    def acknowledged(cls) -> InterruptResult:
        """It will stop soon."""
        return cls()

    @classmethod
    def paused(cls) -> InterruptResult:
        """It will stop soon, and stay paused until it is resumed."""
        return cls("paused")

    @classmethod
    def interrupted(cls, partial_result: AgentOutput | str | None = None) -> InterruptResult:
        """It has stopped, so nobody waits for its call."""
        return cls("interrupted", partial_result)

    @classmethod
    def task_terminated(cls, partial_result: AgentOutput | str | None = None) -> InterruptResult:
        """It has given the task up, so nobody waits for its call."""
        return cls("task_terminated", partial_result)

    @classmethod
    def ignored(cls) -> InterruptResult:
        """It carries on, and its answer counts. A second interrupt cancels the call."""
        return cls("ignored")


@dataclass
class AgentCapabilities:
    """What an agent can do, so that it can be found for a task."""

    tags: list[str] = field(default_factory=list)
    input_types: list[str] = field(default_factory=list)
    output_types: list[str] = field(default_factory=list)
    reasoning_strategies: list[str] = field(default_factory=list)
    max_context_length: int | None = None
    supports_streaming: bool = False
    supports_conversation: bool = False
    supports_tools: bool = False
    supports_coordination: bool = False
    custom: Json = field(default_factory=dict)

    @staticmethod
    def builder() -> AgentCapabilitiesBuilder:
        return AgentCapabilitiesBuilder()


class AgentCapabilitiesBuilder:
    def __init__(self) -> None:
        self._made = AgentCapabilities()

    def _set(self, **changes: Any) -> AgentCapabilitiesBuilder:
        self._made = replace(self._made, **changes)
        return self

    def tag(self, tag: str) -> AgentCapabilitiesBuilder:
        return self.tags([tag])

    def tags(self, tags: list[str]) -> AgentCapabilitiesBuilder:
        return self._set(tags=[*self._made.tags, *tags])

    def input_type(self, name: str) -> AgentCapabilitiesBuilder:
        return self._set(input_types=[*self._made.input_types, name])

    def output_type(self, name: str) -> AgentCapabilitiesBuilder:
        return self._set(output_types=[*self._made.output_types, name])

    def reasoning_strategy(self, name: str) -> AgentCapabilitiesBuilder:
        return self._set(reasoning_strategies=[*self._made.reasoning_strategies, name])

    def max_context_length(self, length: int) -> AgentCapabilitiesBuilder:
        return self._set(max_context_length=length)

    def supports_streaming(self, supported: bool = True) -> AgentCapabilitiesBuilder:
        return self._set(supports_streaming=supported)

    def supports_conversation(self, supported: bool = True) -> AgentCapabilitiesBuilder:
        return self._set(supports_conversation=supported)

    def supports_tools(self, supported: bool = True) -> AgentCapabilitiesBuilder:
        return self._set(supports_tools=supported)

    def supports_coordination(self, supported: bool = True) -> AgentCapabilitiesBuilder:
        return self._set(supports_coordination=supported)

    def custom(self, key: str, value: object) -> AgentCapabilitiesBuilder:
        return self._set(custom={**self._made.custom, key: value})

    def build(self) -> AgentCapabilities:
        return replace(self._made)
