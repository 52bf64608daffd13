"""Type hints and docstrings as JSON Schema."""

from __future__ import annotations

import dataclasses
import datetime
import inspect
import re
import sys
import types
import typing
from collections import abc
from decimal import Decimal
from enum import Enum
from pathlib import PurePath
from typing import Annotated, Any, Literal, Union, get_args, get_origin
from uuid import UUID

from .._json import Json
from .plain import to_plain
from .tool_context import ToolContext

SIMPLE = {str: "string", bool: "boolean", int: "integer", float: "number", type(None): "null"}
TIMES = {datetime.datetime: "date-time", datetime.date: "date", datetime.time: "time"}
UNIONS = (Union, types.UnionType)

#: Other types that JSON has no form for.
_OTHERS: dict[type, Json] = {
    UUID: {"type": "string", "format": "uuid"},
    Decimal: {"anyOf": [{"type": "number"}, {"type": "string"}]},
    datetime.timedelta: {"type": "number", "description": "In seconds."},
    bytes: {"type": "string"},
}
#: The keywords for the bounds of Pydantic and annotated-types, by the type that they apply to.
_NUMBER_BOUNDS = {"gt": "exclusiveMinimum", "ge": "minimum", "lt": "exclusiveMaximum", "le": "maximum"}
_BOUNDS = {
    "integer": _NUMBER_BOUNDS | {"multiple_of": "multipleOf"},
    "number": _NUMBER_BOUNDS,
    "string": {"min_length": "minLength", "max_length": "maxLength", "pattern": "pattern"},
    "array": {"min_length": "minItems", "max_length": "maxItems"},
}


def hints_of(owner: Any) -> dict[str, Any]:
    """Return the hints of a function or a class. One that cannot be resolved counts as Any."""
    try:
        return typing.get_type_hints(owner, include_extras=True)
    except (NameError, TypeError):
        scope = getattr(inspect.unwrap(owner), "__globals__", None)
        scope = scope or getattr(inspect.getmodule(owner), "__dict__", {})
        return {name: _resolve(hint, scope) for name, hint in getattr(owner, "__annotations__", {}).items()}


def _resolve(hint: object, scope: Json) -> Any:
    holder = types.SimpleNamespace(__annotations__={"hint": hint})
    try:
        return typing.get_type_hints(holder, scope, include_extras=True)["hint"]
    except (NameError, TypeError):
        return Any


def is_tool_context(hint: Any, annotation: object) -> bool:
    """Report whether a parameter takes a ToolContext. `annotation` is its hint as it was written."""
    if hint is Any:  # as when the name is imported only for type checkers
        return isinstance(annotation, str) and _TOOL_CONTEXT.match(annotation) is not None
    origin = get_origin(hint) or hint
    if origin is Annotated or origin in UNIONS:
        return any(is_tool_context(arg, None) for arg in get_args(hint))
    return origin is ToolContext


_TOOL_CONTEXT = re.compile(r"""['"]?((\w+\.)?(Optional|Annotated)\[|None *\| *)*(\w+\.)?ToolContext\b""")


def is_field(default: object) -> bool:
    """Report whether a default is Pydantic's Field(...), which describes a value and is none itself."""
    return isinstance(default, getattr(sys.modules.get("pydantic.fields"), "FieldInfo", ()))


def with_field(hint: Any, default: Any) -> Any:
    """Return a hint together with what a Field(...) in the place of its default says."""
    if not is_field(default):
        return hint
    base, *notes = get_args(hint) if get_origin(hint) is Annotated else (hint,)
    return Annotated[(base, default, *notes)]  # its bounds hold before any validator runs


def rules_of(notes: abc.Iterable[Any]) -> list[Any]:
    """Return the bounds and validators among the notes of an Annotated hint."""
    rules = [rule for note in notes for rule in (note.metadata if is_field(note) else [note])]
    return [rule for rule in rules if _is_pydantic(rule) or type(rule).__module__.startswith(_RULE_MAKERS)]


_RULE_MAKERS = ("annotated_types", "pydantic")


def _is_pydantic(kind: object) -> bool:
    return hasattr(kind, "__get_pydantic_core_schema__")


def adapter_of(hint: Any) -> Any:
    """Return Pydantic's adapter for a hint that only it can judge, such as HttpUrl, or else None."""
    origin, args = get_origin(hint) or hint, get_args(hint)
    needed = rules_of(args[1:]) if origin is Annotated else _is_pydantic(origin)
    return sys.modules["pydantic"].TypeAdapter(hint) if needed and "pydantic" in sys.modules else None


def members_of(record: Any) -> dict[str, tuple[Any, bool]] | None:
    """Return the hint of each member of a dataclass, TypedDict or NamedTuple, and whether it is required."""
    if dataclasses.is_dataclass(record):
        hints, members = hints_of(record), {}
        for field in dataclasses.fields(record):
            default: Any = field.default
            absent = default is field.default_factory is dataclasses.MISSING
            if field.init:
                hint = with_field(hints.get(field.name, Any), default)
                members[field.name] = hint, default.is_required() if is_field(default) else absent
        return members
    if hasattr(record, "__required_keys__"):
        return {key: (hint, key in record.__required_keys__) for key, hint in hints_of(record).items()}
    if hasattr(record, "_field_defaults"):
        hints = hints_of(record)
        return {key: (hints.get(key, Any), key not in record._field_defaults) for key in record._fields}
    return None


def _bounds(schema: Json, rules: list[Any]) -> Json:
    bounds = {}
    for choice in schema.get("anyOf", [schema]):
        for name, keyword in _BOUNDS.get(choice.get("type"), {}).items():
            for rule in rules:
                if isinstance(bound := getattr(rule, name, None), str if name == "pattern" else (int, float)):
                    bounds[keyword] = bound
    return bounds


def _is(hint: object, base: Any) -> bool:
    return isinstance(hint, type) and issubclass(hint, base)


class Schemas:
    """Builds one schema, and collects the definitions that it refers to."""

    def __init__(self) -> None:
        self._definitions: Json = {}
        self._open: list[type] = []

    def whole(self, schema: Json) -> Json:
        return {**schema, "$defs": self._definitions} if self._definitions else schema

    def of(self, hint: Any) -> Json:
        origin, args = get_origin(hint) or hint, get_args(hint)
        if origin is Annotated:
            notes = [getattr(note, "description", note) for note in args[1:]]
            said = " ".join(note for note in notes if isinstance(note, str))
            schema = self.of(args[0])
            return schema | _bounds(schema, rules_of(args[1:])) | ({"description": said} if said else {})
        if hasattr(hint, "__supertype__"):  # a NewType
            return self.of(hint.__supertype__)
        if origin in UNIONS:
            return {"anyOf": [self.of(arg) for arg in args]}
        if origin is Literal or _is(origin, Enum):
            choices = to_plain(args or list(hint))
            kinds = {SIMPLE.get(type(choice)) for choice in choices}
            return {"enum": choices} | ({"type": kinds.pop()} if len(kinds) == 1 and all(kinds) else {})
        if not isinstance(origin, type):
            return self.of(args[0]) if len(args) == 1 else {}  # such as NotRequired[T]
        if origin in SIMPLE or issubclass(origin, PurePath):
            return {"type": SIMPLE.get(origin, "string")}
        if origin in TIMES:
            return {"type": "string", "format": TIMES[origin]}
        if origin in _OTHERS:
            return _OTHERS[origin]
        if hasattr(origin, "model_json_schema"):
            return self._adopt(hint.model_json_schema())
        if (members := members_of(origin)) is not None:
            return self._record(origin, members)
        if adapter := adapter_of(hint):
            return self._adopt(adapter.json_schema())
        if issubclass(origin, abc.Mapping):
            return {"type": "object"} | ({"additionalProperties": self.of(args[1])} if args else {})
        if origin is tuple and args and ... not in args:
            items = self.of(Union[args])  # noqa: UP007
            return {"type": "array", "items": items, "minItems": len(args), "maxItems": len(args)}
        if issubclass(origin, (abc.Sequence, abc.Set)) or origin in (abc.Iterable, abc.Collection):
            return {"type": "array", "items": self.of(args[0]) if args else {}}
        return {}

    def _adopt(self, schema: Json) -> Json:
        self._definitions.update(schema.pop("$defs", {}))
        return schema

    def _record(self, record: type, members: dict[str, tuple[Any, bool]]) -> Json:
        name = record.__name__
        if record in self._open:
            self._definitions[name] = None
            return {"$ref": f"#/$defs/{name}"}
        needed = [key for key, (_, required) in members.items() if required]
        self._open.append(record)
        schema = self.object({key: self.of(hint) for key, (hint, _) in members.items()}, needed)
        self._open.pop()
        if name in self._definitions and self._definitions[name] is None:
            self._definitions[name] = schema
        return schema

    @staticmethod
    def object(properties: Json, required: list[str], *, closed: bool = True) -> Json:
        schema = {"type": "object", "properties": properties, "required": required}
        return {**schema, "additionalProperties": False} if closed else schema


_SECTION = re.compile(r"^(?:(?:Args|Arguments|Parameters):|Parameters\n-+)[ \t]*\n", re.MULTILINE)


def read_docstring(text: str, names: abc.Iterable[str]) -> tuple[str, dict[str, str]]:
    """Return a docstring without its notes on parameters, and those: Google's, NumPy's or Sphinx's."""
    notes = {}
    section = _SECTION.search(text)
    for name in names:
        below = r"(?P<note>.*(?:\n(?P=indent)[ \t]+\S.*)*)\n?"
        forms = [rf"^(?P<indent>):param (?:[^:\n]+ )?{name}:{below}"]
        if section and "-" in section[0]:
            forms.append(rf"^(?P<indent>){name}(?: ?:.*)?$" + below)
        elif section:
            forms.append(rf"^(?P<indent>[ \t]+){name}(?: \(.*?\))?:{below}")
        for form in forms:
            if found := re.compile(form, re.MULTILINE).search(text, section.start() if section else 0):
                notes[name] = " ".join(found["note"].split())
                text = text[: found.start()] + text[found.end() :]
                break
    return re.sub(r"\n{3,}", "\n\n", _SECTION.sub("", text) if notes else text).strip(), notes
