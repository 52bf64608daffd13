"""JSON as the types that hints name."""

from __future__ import annotations

import dataclasses
import datetime
import re
from collections import deque
from decimal import Decimal, InvalidOperation
from enum import Enum
from pathlib import PurePath
from typing import Annotated, Any, Literal, get_args, get_origin
from uuid import UUID

from .._json import dumps
from .hints import SIMPLE, TIMES, UNIONS, Schemas, adapter_of, is_field, members_of
from .plain import to_plain

_KINDS: dict[str, Any] = {"object": dict, "array": list, "number": (int, float), "integer": (int, float)}
_KINDS |= {name: kind for kind, name in SIMPLE.items() if name not in _KINDS}


def convert(hint: Any, value: Any) -> Any:
    """Return a value that fits the schema of a hint as that type, or raise what the type raises."""
    origin, args = get_origin(hint) or hint, get_args(hint)
    if value is None or origin is str:
        return value
    if origin in UNIONS:
        return _convert_any(args, value)
    if origin is Literal:
        return args[to_plain(args).index(value)]
    if hasattr(origin, "model_validate_json"):
        return hint.model_validate_json(dumps(value))  # so that a strict model takes a date as text
    if adapter := adapter_of(hint):
        return adapter.validate_json(dumps(value))
    if hasattr(hint, "__supertype__"):  # a NewType
        return convert(hint.__supertype__, value)
    if origin is Annotated or (not isinstance(origin, type) and len(args) == 1):
        return convert(args[0], value)
    if not isinstance(origin, type):
        return value
    if (members := members_of(origin)) is not None:
        fields = {key: convert(members.get(key, (Any,))[0], item) for key, item in value.items()}
        return origin(**_field_defaults(origin) | fields)
    if isinstance(value, dict) and len(args) == 2:
        return {convert(args[0], key): convert(args[1], item) for key, item in value.items()}
    if isinstance(value, list):
        each = args if origin is tuple and args and ... not in args else (args[:1] or (Any,)) * len(value)
        items = [convert(arg, item) for arg, item in zip(each, value, strict=True)]
        return origin(items) if origin in (tuple, set, frozenset, deque) else items
    return _convert_simple(origin, value)


def _convert_simple(kind: Any, value: Any) -> Any:
    if kind in (int, float, UUID) or issubclass(kind, (Enum, PurePath)):
        return kind(value)
    if kind in TIMES:
        return kind.fromisoformat(re.sub("Z$", "+00:00", value))
    if kind is datetime.timedelta:
        return kind(seconds=value)
    if kind is bytes:
        return value.encode()
    if kind is Decimal:
        try:
            return Decimal(str(value))
        except InvalidOperation:
            raise ValueError(f"{value!r} is not a decimal number") from None
    return value


def _field_defaults(record: Any) -> dict[str, Any]:
    """Return the defaults that a dataclass gives as Field(...)."""
    fields: Any = dataclasses.fields(record) if dataclasses.is_dataclass(record) else ()
    optional = [field for field in fields if is_field(field.default) and not field.default.is_required()]
    return {field.name: field.default.get_default(call_default_factory=True) for field in optional}


def _convert_any(hints: tuple[Any, ...], value: Any) -> Any:
    """Return a value as the first of some types that takes it. If none does, raise the first refusal."""
    if type(value) in hints:
        return value
    refusals = []
    for hint in hints:
        kind = Schemas().of(hint).get("type")
        if kind is None or isinstance(value, _KINDS[kind]):
            try:
                return convert(hint, value)
            except (TypeError, ValueError) as error:
                refusals.append(error)
    if refusals:
        raise refusals[0]
    return value


def explain(error: Exception) -> str:
    """Return a type's refusal on one line, and Pydantic's without its links."""
    if type(error).__module__.startswith("pydantic") and hasattr(error, "errors"):
        faults = [(".".join(map(str, fault["loc"])), fault["msg"]) for fault in error.errors()]
        return "; ".join(f"{where}: {why}" if where else why for where, why in faults)
    return f"{type(error).__name__}: {error}"
