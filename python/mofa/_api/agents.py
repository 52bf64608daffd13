"""What every agent can do: answer, chat, stream and map."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, TypeVar, overload

from .._errors import InvalidArgument, MoFaError, RuntimeError
from .._json import Json
from .._transport.link import Link, current, state
from .sessions import ChatMessage, ChatRole, Memory, Place, check_name
from .shape import Shape
from .streams import Stream, output_of, read_partial
from .tools import Tool, ToolLike

if TYPE_CHECKING:
    from .._values.outputs import AgentOutputInfo
    from .map import MapResults

T = TypeVar("T")
Path = str | os.PathLike[str]
Paths = Path | Sequence[Path]
#: A JSON Schema, its short form such as "name, age int", or the name of a .json file.
Schema = Json | str


class BaseAgent:
    """An agent that the kernel runs. Its history is held in memory unless it was given a session."""

    _last: Json | None = None
    #: Whether the agent still answers after `run_agents` has shut its runner down.
    _outlives_runner = False

    def __new__(cls, *args: Any, **kwargs: Any) -> Any:  # so that a subclass need not call __init__
        agent = super().__new__(cls)
        agent._place = Place(Memory(), session="chat")
        return agent

    _place: Place

    def _reference(self, link: Link) -> Json:
        """Return how the kernel finds this agent."""
        raise NotImplementedError

    def _describe_to_runner(self, link: Link, target: int) -> Json:
        """Return what the kernel needs to start a runner. `target` is the number for its callbacks."""
        return {"agent": self._reference(link)}

    def _set_runner(self, runner: Any) -> None:
        """Take the runner that has just started this agent. Only agents that have a state keep it."""

    def _run_hook(self, hook: str, args: Json | None) -> object:
        """Run the method that the kernel has called back."""
        raise NotImplementedError

    @overload
    def ask(self, question: str, *, schema: None = None, attach: Paths = (), fresh: bool = False) -> str: ...
    @overload
    def ask(self, question: str, *, schema: type[T], attach: Paths = (), fresh: bool = False) -> T: ...
    @overload
    def ask(self, question: str, *, schema: Schema, attach: Paths = (), fresh: bool = False) -> Any: ...
    def ask(self, question: str, *, schema: Any = None, attach: Paths = (), fresh: bool = False) -> Any:
        """Answer a question with no history, and add none.

        With a schema (a dataclass, a Pydantic model or a JSON Schema) the answer is of that type.
        `attach` names text files, images and PDFs. `fresh` asks the model even under replay.
        """
        return self._answer("ask", question, schema, attach, fresh)

    @overload
    def chat(self, message: str, *, schema: None = None, attach: Paths = (), fresh: bool = False) -> str: ...
    @overload
    def chat(self, message: str, *, schema: type[T], attach: Paths = (), fresh: bool = False) -> T: ...
    @overload
    def chat(self, message: str, *, schema: Schema, attach: Paths = (), fresh: bool = False) -> Any: ...
    def chat(self, message: str, *, schema: Any = None, attach: Paths = (), fresh: bool = False) -> Any:
        """Like `ask`, but after the history, to which the turn is added."""
        return self._answer("chat", message, schema, attach, fresh)

    async def ask_async(
        self, question: str, *, schema: Any = None, attach: Paths = (), fresh: bool = False
    ) -> Any:
        """Like `ask`. Cancelling the task cancels the request."""
        return await self._answer_async("ask", question, schema, attach, fresh)

    async def chat_async(
        self, message: str, *, schema: Any = None, attach: Paths = (), fresh: bool = False
    ) -> Any:
        """Like `chat`. Cancelling the task cancels the request."""
        return await self._answer_async("chat", message, schema, attach, fresh)

    def ask_stream(self, question: str, *, attach: Paths = (), fresh: bool = False) -> Stream:
        """Like `ask`, in pieces, for `for` or `async for`. Leaving the loop cancels the request."""
        return Stream(self, self._remember, lambda: self._prepare("ask", question, None, attach, fresh))

    def chat_stream(self, message: str, *, attach: Paths = (), fresh: bool = False) -> Stream:
        """Like `chat`, in pieces, for `for` or `async for`. Leaving the loop cancels the request."""
        return Stream(self, self._remember, lambda: self._prepare("chat", message, None, attach, fresh))

    def map(
        self,
        rows: Iterable[Any] | Path,
        template: str | None = None,
        *,
        schema: Any = None,
        attach: Paths = (),
        fresh: bool = False,
        model: str | Sequence[str] | None = None,
        system: str | None = None,
        temperature: float | None = None,
        max_tokens: int | None = None,
        concurrency: int | None = None,
        limit: int | None = None,
        repeat: int | None = None,
        budget: int | None = None,
        expect: str | None = None,
        min_pass: float | None = None,
        out: Path | None = None,
        force: bool = False,
        encoding: str | None = None,
        sheet: str | None = None,
        no_header: bool = False,
    ) -> MapResults:
        """Answer a template with {{column}} for each of some strings, dicts, a DataFrame or a file.

        The keywords are the flags of %%map. A row's failure is in its result. Answers are kept as
        they arrive, so running it again asks only for the rows that are left.
        """
        from .map import run_map

        link, shape = current(), _shape_of(schema)
        job = self._task(link, shape, attach, fresh) | {
            "template": template,
            "models": [model] if isinstance(model, str) else model and list(model),
            "system": system,
            "temperature": temperature,
            "max_tokens": max_tokens,
            "concurrency": concurrency,
            "limit": limit,
            "repeat": repeat,
            "budget": budget,
            "expect": expect,
            "min_pass": min_pass,
            "out": out and os.fspath(out),
            "force": force,
            "read": {"encoding": encoding, "sheet": sheet, "no_header": no_header},
        }
        return run_map(link, job, self._place.where(link, writes=False), rows, shape)

    def get_history(self) -> list[ChatMessage]:
        """Return the conversation, oldest first, without the system prompt and the tool traffic."""
        roles = {role.value: role for role in ChatRole}
        messages = self._place.do("read")["messages"]
        return [ChatMessage(roles.get(m["role"], ChatRole.SYSTEM), m["content"]) for m in messages]

    def clear_history(self) -> None:
        """Start the conversation over. A stored session only hides its turns."""
        self._place.do("hide")

    def get_last_output(self) -> AgentOutputInfo:
        """Return the last answer, with its tools, steps, tokens and time."""
        if self._last is None:
            raise RuntimeError("this agent has not answered yet; call ask or chat first")
        return output_of(self._last).info()

    def _task(self, link: Link, shape: Shape | None, attach: Paths, fresh: bool) -> Json:
        task: Json = {"agent": self._reference(link), "fresh": fresh}
        if attach:
            paths = [attach] if isinstance(attach, (str, os.PathLike)) else attach
            task["attach"] = [os.fspath(path) for path in paths]
        return task if shape is None else task | shape.describe()

    def _prepare(
        self, op: str, text: str, shape: Shape | None, attach: Paths, fresh: bool
    ) -> tuple[Link, str, Json, Json]:
        if not isinstance(text, str):
            raise InvalidArgument(f"a prompt is text, not {type(text).__name__}")
        if not (attach or text.strip()):
            raise InvalidArgument("the prompt is empty")
        link = current()
        task = self._task(link, shape, attach, fresh)
        task["input"] = {"form": "text", "value": text}
        return link, op, task, self._place.where(link, writes=op == "chat")

    def _answer(self, op: str, text: str, schema: Any, attach: Paths, fresh: bool) -> Any:
        shape = _shape_of(schema)
        link, op, task, where = self._prepare(op, text, shape, attach, fresh)
        try:
            return self._finish(link.call(op, task, where), shape)
        except MoFaError as error:
            read_partial(error)
            raise

    async def _answer_async(self, op: str, text: str, schema: Any, attach: Paths, fresh: bool) -> Any:
        shape = _shape_of(schema)
        link, op, task, where = self._prepare(op, text, shape, attach, fresh)
        try:
            (output,), *_ = [item async for item in link.exchange_async(op, task, where)]
        except MoFaError as error:
            read_partial(error)
            raise
        return self._finish(output, shape)

    def _remember(self, output: Json) -> None:
        self._last = output

    def _finish(self, output: Json, shape: Shape | None) -> Any:
        self._last = output
        if shape is not None:
            return shape.read(output["value"])
        return output["value"] if output["form"] == "text" else output_of(output).to_text()


def _shape_of(schema: Any) -> Shape | None:
    return None if schema is None else Shape(schema)


class KernelAgent(BaseAgent):
    """An agent of the kernel, as it is defined at the time of each call."""

    def __init__(self, agent_id: str, name: str, session: str) -> None:
        self._id, self._name, self._place = agent_id, name, Place("", session=session)

    def agent_id(self) -> str:
        return self._id

    def name(self) -> str:
        return self._name

    def _reference(self, link: Link) -> Json:
        return {"name": self._id}

    def __repr__(self) -> str:
        return f"<agent {self._id!r} of the kernel>"


def get_agent(name: str | None = None, session: str | None = None) -> KernelAgent:
    """Return an agent of the kernel, which chats in `session`. Both default to the current one."""
    found = current().call("agent.find", name or "")
    return KernelAgent(found["id"], found["name"], "" if session is None else check_name("session", session))


P = TypeVar("P", bound=BaseAgent | ToolLike)


def publish(item: P) -> P:
    """Make an agent or a tool one of the kernel, for `%agent use` and `%tool add`, and return it.

    Its code runs in this process, for as long as that lives.
    """
    link = current()
    if isinstance(item, BaseAgent):
        agent = item

        def send(link: Link) -> Any:
            return link.call("agent.publish", agent._reference(link))

        state.published["agent", send(link)] = send
    else:
        keep_tool(Tool(item), link)
    return item


def keep_tool(tool: Tool, link: Link | None = None) -> None:
    """Keep a tool alive and give it to every later kernel, and now to that of `link`."""

    def send(link: Link) -> None:
        link.call("tool.publish", tool.describe())

    if link is not None:
        send(link)
    state.published["tool", tool.name] = send
