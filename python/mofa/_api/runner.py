"""The kernel's runner, which takes an agent through its life."""

from __future__ import annotations

import threading
from collections.abc import Iterable
from typing import Any, NamedTuple

from .._errors import InvalidArgument, MoFaError, RuntimeError
from .._json import Json
from .._transport.jobs import Target
from .._transport.link import Handle, Link, current
from .._values.contract import AgentCapabilities, AgentInput, AgentMessage, AgentState
from .._values.outputs import AgentOutput, read_output
from .agents import BaseAgent
from .call import Call
from .context import AgentContext, AgentEvent


class RunnerStats(NamedTuple):
    total_executions: int
    successful_executions: int
    failed_executions: int
    avg_execution_time_ms: float
    last_execution_time_ms: float


class AgentRunner(Target):
    """Initializes an agent and drives it. As a context manager it shuts the agent down at the end.

    In another process, or after its kernel has ended, it initializes the agent anew.
    """

    def __init__(self, agent: BaseAgent, context: AgentContext | None = None) -> None:
        if not isinstance(agent, BaseAgent):
            raise InvalidArgument(f"a runner takes an instance of mofa.Agent or an LLM agent, not {agent!r}")
        self.__setstate__({"_agent": agent})
        self._context = context
        self._reference(current())
        agent._set_runner(self)

    def __getstate__(self) -> Json:
        return {"_agent": self._agent}

    def __setstate__(self, state: Json) -> None:
        self._agent: BaseAgent = state["_agent"]
        self._context = None
        self._handle: Handle | None = None
        self._starting, self._initializing = threading.RLock(), False

    def _reference(self, link: Link) -> Json:
        with self._starting:
            if self._handle is None or self._handle.link is not link:
                if self._initializing:
                    raise RuntimeError(f"{self._agent!r} is used from inside its own initialize")
                self._initializing = True
                try:
                    self._handle = Handle(link, link.call("runner.start", self._start(link)))
                finally:
                    self._initializing = False
            return {"runner": self._handle.name}

    def _start(self, link: Link) -> Json:
        context = self._context
        handle = context._handle.name if context and context._handle.link is link else ""
        return {"context": handle, **self._agent._describe_to_runner(link, self.number)}

    def answer(self, op: str, args: Any) -> object:
        return self._agent._run_hook(op, args)

    def _do(self, action: str, **args: object) -> Any:
        link = current()
        where = self._agent._place.where(link, writes=False)
        return link.call("runner", {**self._reference(link), "do": action, **args}, where)

    def run(self, input: object = None) -> AgentOutput:
        """Give the agent an AgentInput, or a string, bytes or a JSON value."""
        link = current()
        task = {"agent": self._reference(link), "input": AgentInput.of(input)._write()}
        result = Call(self, link, "ask", task, self._agent._place.where(link, writes=False)).result()
        self._agent._remember(result)
        return read_output(result._wire)

    execute = run

    def send(self, message: AgentMessage) -> AgentOutput:
        """Give the agent a message, and return its reply."""
        content = AgentInput.of(message.content)._write()
        link = current()
        task = {**self._reference(link), "do": "send", "type": message.type, "sender": message.sender_id}
        where = self._agent._place.where(link, writes=False)
        return read_output(Call(self, link, "runner", task | {"content": content}, where).result()._wire)

    def notify(self, event: AgentEvent) -> None:
        """Give the agent an event, which needs no reply."""
        self._do(
            "notify", type=event.event_type, sender=event.source, content=AgentInput.json(event.data)._write()
        )

    def state(self) -> AgentState:
        return AgentState(self._do("state"))

    def capabilities(self) -> AgentCapabilities:
        return AgentCapabilities(**self._do("capabilities"))

    def context(self) -> AgentContext:
        """Return the state and the events that all of the agent's calls share."""
        return AgentContext._of(current(), self._do("context"))

    def stats(self) -> RunnerStats:
        stats = self._do("stats")
        total = stats["Succeeded"] + stats["Failed"]
        mean = stats["Total"] / max(1, total)
        return RunnerStats(total, stats["Succeeded"], stats["Failed"], mean / 1e6, stats["Last"] / 1e6)

    def pause(self) -> None:
        self._do("pause")

    def resume(self) -> None:
        self._do("resume")

    def interrupt(self) -> None:
        """Press Stop for the calls that other threads are making. A second time cancels them."""
        self._do("interrupt")

    def shutdown(self) -> None:
        self._do("shutdown")

    def __enter__(self) -> AgentRunner:
        return self

    def __exit__(self, *exception: object) -> None:
        if self._handle is not None and self._handle.link.is_alive():
            self.shutdown()

    def __repr__(self) -> str:
        return f"<AgentRunner of {self._agent!r}>"


class AgentRunnerBuilder:
    def __init__(self) -> None:
        self._agent: BaseAgent | None = None
        self._context: AgentContext | None = None

    def with_agent(self, agent: BaseAgent) -> AgentRunnerBuilder:
        self._agent = agent
        return self

    def with_context(self, context: AgentContext) -> AgentRunnerBuilder:
        self._context = context
        return self

    def build(self) -> AgentRunner:
        if self._agent is None:
            raise InvalidArgument("the runner has no agent; call with_agent first")
        return AgentRunner(self._agent, self._context)


def run_agents(agent: BaseAgent, inputs: Iterable[object]) -> list[AgentOutput]:
    """Initialize an agent, run the inputs in order and shut it down.

    It stops at the first failure, whose `partial` holds the outputs before it.
    """
    if isinstance(inputs, (str, bytes, AgentInput)):
        raise InvalidArgument("inputs is a list; put a single one in brackets")
    outputs: list[AgentOutput] = []
    before = getattr(agent, "_runner", None)
    try:
        with AgentRunner(agent) as runner:
            outputs.extend(runner.run(one) for one in inputs)
    except MoFaError as error:
        error.partial = outputs
        raise
    finally:
        if agent._outlives_runner:
            agent._set_runner(before)
    return outputs
