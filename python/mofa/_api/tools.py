"""Tools: Python functions and callbacks that a model can call."""

from __future__ import annotations

import json
from binascii import b2a_base64
from collections.abc import AsyncIterator, Callable
from typing import Any, NamedTuple

from .._errors import InvalidArgument, ToolError, warn
from .._json import Json, dumps
from .._transport import jobs
from .._transport.jobs import Failure, Target, settle
from .._transport.link import current
from .._values.plain import MAX_ITEMS, Unsendable, to_plain
from .._values.tool_context import ToolContext


class FfiToolResult(NamedTuple):
    """What came of a tool call. `output_json` is JSON text."""

    success: bool
    output_json: str = "null"
    error: str | None = None


class ToolInfo(NamedTuple):
    """A tool, as a model is told of it."""

    name: str
    description: str
    parameters_schema_json: str


class FfiToolCallback:
    """A tool that states its own schema, and takes and returns JSON text."""

    def name(self) -> str:
        raise NotImplementedError(f"{type(self).__name__} needs a method name()")

    def description(self) -> str:
        return type(self).__doc__ or ""

    def parameters_schema_json(self) -> str:
        return '{"type": "object"}'

    def execute(self, arguments_json: str) -> FfiToolResult:
        raise NotImplementedError(f"{type(self).__name__} needs a method execute()")


ToolLike = FfiToolCallback | Callable[..., Any]


class Tool(Target):
    """A function or a callback that the kernel can run."""

    def __init__(self, source: ToolLike, name: str | None = None) -> None:
        self._source = source
        if isinstance(source, type) and issubclass(source, FfiToolCallback):
            raise InvalidArgument(f"pass an instance of the tool, as in {source.__name__}()")
        if isinstance(source, FfiToolCallback):
            self.name, self.description = name or source.name(), source.description()
            try:
                self.schema = json.loads(source.parameters_schema_json())
            except ValueError as error:
                warn(f"The schema of the tool {self.name} is not JSON ({error}), so it takes any arguments.")
                self.schema = {}
        elif callable(source):
            self._read_function(source, name)
        else:
            raise InvalidArgument(f"a tool is a function or an FfiToolCallback, not {type(source).__name__}")

    def _read_function(self, function: Callable[..., Any], name: str | None) -> None:
        import inspect

        from .._values.hints import Schemas, hints_of, is_field, is_tool_context, read_docstring, with_field

        bound = getattr(function, "keywords", {})  # of a functools.partial
        plain = getattr(function, "func", function)
        self.name = name or getattr(plain, "__name__", type(plain).__name__)
        try:
            signature = inspect.signature(function)
        except ValueError:
            raise InvalidArgument(f"{self.name} has no signature; wrap it in a function") from None
        all_parameters = signature.parameters.values()
        parameters = [p for p in all_parameters if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
        parameters = [p for p in parameters if p.name not in bound]
        is_object = not (inspect.isroutine(plain) or isinstance(plain, type))
        code = type(plain).__call__ if is_object else plain
        self.is_async = inspect.iscoroutinefunction(code) or inspect.isasyncgenfunction(code)
        hints = hints_of(code)
        self._positional = {p.name: p.default for p in parameters if p.kind is p.POSITIONAL_ONLY}
        self.description, notes = read_docstring(inspect.getdoc(plain) or "", [p.name for p in parameters])
        self._contexts = [p.name for p in parameters if is_tool_context(hints.get(p.name, Any), p.annotation)]
        parameters = [p for p in parameters if p.name not in self._contexts]
        self._hints = {p.name: with_field(hints.get(p.name, Any), p.default) for p in parameters}
        fields = {p.name: p.default for p in parameters if is_field(p.default)}
        self._fields = {name: field for name, field in fields.items() if not field.is_required()}
        schemas, properties = Schemas(), {}
        for p in parameters:
            described = {"description": notes[p.name]} if p.name in notes else {}
            properties[p.name] = schemas.of(self._hints[p.name]) | described
        needed = [
            p.name for p in parameters if p.default is p.empty or p.name in fields.keys() - self._fields
        ]
        closed = all(p.kind is not p.VAR_KEYWORD for p in all_parameters)
        self.schema = schemas.whole(schemas.object(properties, needed, closed=closed))

    def describe(self) -> Json:
        return {
            "target": self.number,
            "name": self.name,
            "description": self.description,
            "schema": self.schema,
            "async": self.is_async,
        }

    def is_same(self, other: Tool) -> bool:
        """Report whether both were made of one function, or of one method of one object."""
        return bool(self._source == other._source)

    def answer(self, op: str, args: Json) -> Json:
        source = self._source
        if isinstance(source, FfiToolCallback):
            value = _execute(source, args["arguments"])
        else:
            value = self._call(source, args["arguments"], args["caller"])
        binaries: list[bytes] = []
        try:
            value = to_plain(value, binaries)
        except Unsendable as error:
            return {"unsendable": error.message}
        return {"value": value, "binaries": [b2a_base64(data, newline=False).decode() for data in binaries]}

    def _call(self, function: Callable[..., Any], args: Json, caller: Json) -> object:
        from .._values.convert import convert, explain

        values = {name: field.get_default(call_default_factory=True) for name, field in self._fields.items()}
        for name, value in args.items():
            try:
                values[name] = convert(self._hints.get(name), value)
            except (TypeError, ValueError) as error:
                raise Failure(f"invalid arguments: {name}: {explain(error)}") from error
        for name in self._contexts:  # after the model's arguments, so that it cannot supply one
            job = jobs.current.get()
            values[name] = ToolContext(job and job.context, **caller)
        first = [values.pop(name, default) for name, default in self._positional.items()]
        result = settle(function(*first, **values))
        return settle(_gather(result)) if isinstance(result, AsyncIterator) else result


def _execute(callback: FfiToolCallback, args: Json) -> object:
    result = settle(callback.execute(dumps(args)))
    if not result.success:
        raise Failure(result.error or "the tool failed")
    try:
        return json.loads(result.output_json, parse_constant=lambda _: None)
    except ValueError:
        return result.output_json


async def _gather(items: AsyncIterator[Any]) -> list[Any]:
    gathered = []
    async for item in items:
        gathered.append(item)
        if len(gathered) > MAX_ITEMS:
            raise Failure(f"a value of type {type(items).__name__} gives more than {MAX_ITEMS:,} items")
    return gathered


class ToolRegistry:
    """A set of tools. It starts empty, and only the agents that are given it can see it."""

    def __init__(self) -> None:
        self._tools: dict[str, Tool] = {}

    def register_tool(self, tool: ToolLike, name: str | None = None) -> None:
        """Add a function or a callback, in place of any tool of its name."""
        made = Tool(tool, name)
        current().call("tool.check", made.describe())
        if made.name in self._tools and not made.is_same(self._tools[made.name]):
            warn(f"The registry had another tool named {made.name}, which this one replaces.")
        self._tools[made.name] = made

    def unregister_tool(self, name: str) -> bool:
        """Remove a tool, and report whether it was there."""
        return self._tools.pop(name, None) is not None

    def list_tools(self) -> list[ToolInfo]:
        return [ToolInfo(tool.name, tool.description, dumps(tool.schema)) for tool in self._tools.values()]

    def list_tool_names(self) -> list[str]:
        return list(self._tools)

    def has_tool(self, name: str) -> bool:
        return name in self._tools

    def tool_count(self) -> int:
        return len(self._tools)

    def execute_tool(self, name: str, arguments_json: str) -> FfiToolResult:
        """Call a tool as a model would. Its own failure is a result, not an exception."""
        if (tool := self._tools.get(name)) is None:
            raise ToolError(f"there is no tool {name}; the tools are: {', '.join(self._tools) or 'none'}")
        result = current().call("tool.call", {"tool": tool.describe(), "arguments": arguments_json})
        return FfiToolResult("error" not in result, result.get("output", "{}"), result.get("error"))

    def __repr__(self) -> str:
        return f"<ToolRegistry {', '.join(self._tools) or '(empty)'}>"
