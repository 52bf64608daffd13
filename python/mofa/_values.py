"""Python values as JSON."""

from __future__ import annotations

import json
import math
import sys
from collections.abc import Mapping
from enum import Enum
from typing import Any

from ._errors import InvalidArgument

_encoder = json.JSONEncoder(separators=(",", ":"), ensure_ascii=False, allow_nan=False, check_circular=False)


def encode(value: object) -> bytes:
    """Return the JSON of a plain value, in UTF-8, since a model may read it as it is."""
    try:
        return _encoder.encode(value).encode(errors="backslashreplace")  # as JSON writes a lone surrogate
    except (TypeError, ValueError, RecursionError) as error:
        raise InvalidArgument(f"a value cannot be sent to the kernel: {error}") from None


def dumps(value: object) -> str:
    """Return compact JSON, for people to read."""
    return json.dumps(value, separators=(",", ":"), ensure_ascii=False)


def is_frame(value: object) -> bool:
    """Report whether a value is a DataFrame, of pandas or Polars."""
    modules = (sys.modules.get(name) for name in ("pandas", "polars"))
    return any(module and isinstance(value, module.DataFrame) for module in modules)


def with_index(frame: Any) -> Any:
    """Return a pandas frame whose index, if it says something, is a column."""
    named = any(name is not None and name not in frame.columns for name in frame.index.names)
    return frame.reset_index() if named or frame.index.dtype.kind not in "iu" else frame


def to_csv(frame: Any) -> str:
    return str(frame.write_csv() if hasattr(frame, "write_csv") else with_index(frame).to_csv(index=False))


def to_plain(value: Any) -> Any:
    """Return a value as JSON holds it: a DataFrame as a list of rows, NaN as None, the unknown as str()."""
    if isinstance(value, Enum):
        return to_plain(value.value)
    if value is None or isinstance(value, (str, int)):
        return value
    if isinstance(value, float):
        return value if math.isfinite(value) else None if math.isnan(value) else str(value)
    if isinstance(value, Mapping):
        return {str(to_plain(key)): to_plain(item) for key, item in value.items()}
    if isinstance(value, (list, tuple, set, frozenset, range)):
        return [to_plain(item) for item in value]
    if isinstance(value, type):
        return str(value)
    if is_frame(value):
        return to_plain(
            value.to_dicts() if hasattr(type(value), "to_dicts") else with_index(value).to_dict("records")
        )
    if (pandas := sys.modules.get("pandas")) is not None:
        if value is pandas.NA or value is pandas.NaT:
            return None
        if isinstance(value, pandas.Series) and value.index.dtype.kind not in "iu":
            return to_plain(value.to_dict())
    if hasattr(value, "__dataclass_fields__"):
        return {field.name: to_plain(getattr(value, field.name)) for field in _fields(value)}
    for method in ("model_dump", "isoformat", "tolist"):
        if hasattr(type(value), method):
            return to_plain(getattr(value, method)())
    return str(value)


def _fields(value: object) -> Any:
    return sys.modules["dataclasses"].fields(value)
