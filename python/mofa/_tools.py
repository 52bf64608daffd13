"""Tools: Python functions and callbacks that a model can call."""

from __future__ import annotations

import json
from collections.abc import Callable
from typing import Any, NamedTuple

from ._errors import InvalidArgument, ToolError, warn
from ._jobs import Failure, Target, settle
from ._link import Json, current
from ._values import dumps, to_plain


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

        from ._hints import Schemas, hints_of, read_docstring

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
        self._hints, self.is_async = hints_of(code), inspect.iscoroutinefunction(code)
        self._positional = {p.name: p.default for p in parameters if p.kind is p.POSITIONAL_ONLY}
        self.description, notes = read_docstring(inspect.getdoc(plain) or "", [p.name for p in parameters])
        schemas, properties = Schemas(), {}
        for p in parameters:
            described = {"description": notes[p.name]} if p.name in notes else {}
            properties[p.name] = schemas.of(self._hints.get(p.name, Any)) | described
        needed = [p.name for p in parameters if p.default is p.empty]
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

    def answer(self, op: str, args: Json) -> object:
        if not isinstance(self._source, FfiToolCallback):
            from ._hints import convert

            values = {name: convert(self._hints.get(name), value) for name, value in args.items()}
            first = [values.pop(name, default) for name, default in self._positional.items()]
            return to_plain(settle(self._source(*first, **values)))
        result = settle(self._source.execute(dumps(args)))
        if not result.success:
            raise Failure(result.error or "the tool failed")
        try:
            return json.loads(result.output_json, parse_constant=lambda _: None)
        except ValueError:
            return result.output_json


class ToolRegistry:
    """A set of tools. It starts empty, and only the agents that are given it can see it."""

    def __init__(self) -> None:
        self._tools: dict[str, Tool] = {}

    def register_tool(self, tool: ToolLike, name: str | None = None) -> None:
        """Add a function or a callback, in place of any tool of its name."""
        made = Tool(tool, name)
        current().call("tool.check", made.describe())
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
