"""JSON text, for values that are already plain."""

from __future__ import annotations

import json
from typing import Any

from ._errors import InvalidArgument

Json = dict[str, Any]

_encoder = json.JSONEncoder(separators=(",", ":"), ensure_ascii=False, allow_nan=False, check_circular=False)


def encode(value: object) -> bytes:
    """Return a value's JSON in UTF-8, with no escapes for other scripts, since a model may read it as is."""
    try:
        return _encoder.encode(value).encode(errors="backslashreplace")  # as JSON writes a lone surrogate
    except (TypeError, ValueError, RecursionError) as error:
        raise InvalidArgument(f"a value cannot be sent to the kernel: {error}") from None


def dumps(value: object) -> str:
    """Return compact JSON, for people to read."""
    return json.dumps(value, separators=(",", ":"), ensure_ascii=False)
