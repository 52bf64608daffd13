"""Type hints as JSON Schema, and JSON as the hinted types."""

from __future__ import annotations

import dataclasses
import datetime
import inspect
import re
import types
import typing
from collections import abc
from enum import Enum
from pathlib import PurePath
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from ._values import to_plain

Json = dict[str, Any]

_SIMPLE = {str: "string", bool: "boolean", int: "integer", float: "number", type(None): "null"}
_TIMES = {datetime.datetime: "date-time", datetime.date: "date", datetime.time: "time"}
_UNIONS = (Union, types.UnionType)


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
            return self.of(args[0]) | ({"description": said} if said else {})
        if origin in _UNIONS:
            return {"anyOf": [self.of(arg) for arg in args]}
        if origin is Literal or _is(origin, Enum):
            choices = to_plain(args or list(hint))
            kinds = {_SIMPLE.get(type(choice)) for choice in choices}
            return {"enum": choices} | ({"type": kinds.pop()} if len(kinds) == 1 and all(kinds) else {})
        if not isinstance(origin, type):
            return self.of(args[0]) if len(args) == 1 else {}  # such as NotRequired[T]
        if origin in _SIMPLE or issubclass(origin, PurePath):
            return {"type": _SIMPLE.get(origin, "string")}
        if origin in _TIMES:
            return {"type": "string", "format": _TIMES[origin]}
        if hasattr(origin, "model_json_schema"):
            schema: Json = hint.model_json_schema()
            self._definitions.update(schema.pop("$defs", {}))
            return schema
        if dataclasses.is_dataclass(origin) or hasattr(origin, "__required_keys__"):
            return self._record(origin)
        if issubclass(origin, abc.Mapping):
            return {"type": "object"} | ({"additionalProperties": self.of(args[1])} if args else {})
        if origin is tuple and args and ... not in args:
            items = self.of(Union[args])  # noqa: UP007
            return {"type": "array", "items": items, "minItems": len(args), "maxItems": len(args)}
        if issubclass(origin, (abc.Sequence, abc.Set)) or origin in (abc.Iterable, abc.Collection):
            return {"type": "array", "items": self.of(args[0]) if args else {}}
        return {}

    def _record(self, record: Any) -> Json:
        name = record.__name__
        if record in self._open:
            self._definitions[name] = None
            return {"$ref": f"#/$defs/{name}"}
        hints = hints_of(record)
        if dataclasses.is_dataclass(record):
            fields = [field for field in dataclasses.fields(record) if field.init]
            hints = {field.name: hints.get(field.name, Any) for field in fields}
            needed = [f.name for f in fields if f.default is f.default_factory is dataclasses.MISSING]
        else:
            needed = [key for key in hints if key in record.__required_keys__]
        self._open.append(record)
        schema = self.object({key: self.of(hint) for key, hint in hints.items()}, needed)
        self._open.pop()
        if name in self._definitions and self._definitions[name] is None:
            self._definitions[name] = schema
        return schema

    @staticmethod
    def object(properties: Json, required: list[str], *, closed: bool = True) -> Json:
        schema = {"type": "object", "properties": properties, "required": required}
        return {**schema, "additionalProperties": False} if closed else schema


def convert(hint: Any, value: Any) -> Any:
    """Return a value that fits the schema of a hint as that type."""
    origin, args = get_origin(hint) or hint, get_args(hint)
    if value is None or origin is str:
        return value
    if origin in _UNIONS:
        return _convert_any(args, value)
    if origin is Annotated or (not isinstance(origin, type) and origin is not Literal and len(args) == 1):
        return convert(args[0], value)
    if not isinstance(origin, type):
        return value
    if origin in (int, float) or issubclass(origin, (Enum, PurePath)):
        return origin(value)
    if origin in _TIMES:
        return hint.fromisoformat(re.sub("Z$", "+00:00", value))
    if hasattr(origin, "model_validate"):
        return hint.model_validate(value)
    if dataclasses.is_dataclass(origin) or hasattr(origin, "__required_keys__"):
        hints = hints_of(origin)
        return origin(**{key: convert(hints.get(key), item) for key, item in value.items()})
    if isinstance(value, dict) and len(args) == 2:
        return {convert(args[0], key): convert(args[1], item) for key, item in value.items()}
    if isinstance(value, list):
        each = args if origin is tuple and args and ... not in args else (args[:1] or (Any,)) * len(value)
        items = [convert(arg, item) for arg, item in zip(each, value, strict=True)]
        return origin(items) if origin in (tuple, set, frozenset) else items
    return value


def _convert_any(hints: tuple[Any, ...], value: Any) -> Any:
    if type(value) in hints:
        return value
    for hint in hints:
        kind = Schemas().of(hint).get("type")
        if kind is None or isinstance(value, _KINDS[kind]):
            try:
                return convert(hint, value)
            except (TypeError, ValueError):
                continue
    return value


_KINDS: dict[str, Any] = {"object": dict, "array": list, "number": (int, float), "integer": (int, float)}
_KINDS |= {name: kind for kind, name in _SIMPLE.items() if name not in _KINDS}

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
