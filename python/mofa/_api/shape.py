"""The schema of an answer, and the user's type that it stands for."""

from __future__ import annotations

import os
from typing import Any

from .._errors import InvalidArgument, LLMError
from .._json import Json, dumps
from .._transport.jobs import Target

#: A type rejects a value by raising one of these. Any other exception is a failure of the type's own code.
_REFUSALS = (ValueError, TypeError, AssertionError, ArithmeticError, LookupError)


class Shape(Target):
    """The schema of one call. The kernel calls it back to validate each answer, so the model can retry."""

    def __init__(self, schema: Any) -> None:
        self._schema = schema
        self._is_type = not isinstance(schema, (dict, str, os.PathLike))
        #: The objects that checks have made, by their JSON, so that a validator runs once for an answer.
        self._made: dict[str, list[Any]] = {}

    def describe(self) -> Json:
        return {"schema": self._text(), "check": self.number if self._is_type else 0}

    def _text(self) -> str:
        schema = self._schema
        if isinstance(schema, (str, os.PathLike)):
            return str(os.fspath(schema))
        if self._is_type:
            from .._values.hints import Schemas

            schemas = Schemas()
            if not (described := schemas.of(schema)):
                raise InvalidArgument(
                    f"{schema!r} is no schema; pass a dataclass, a Pydantic model or a dict"
                )
            schema = schemas.whole(described)
        try:
            return dumps(schema)
        except TypeError:
            raise InvalidArgument(
                "a dict must be a JSON Schema; for Python's types, pass a dataclass"
            ) from None

    def answer(self, op: str, args: Any) -> str:
        """Return why the type refuses an answer, or ""."""
        from .._values.convert import convert, explain

        key = dumps(args)
        try:
            made = convert(self._schema, args)
        except _REFUSALS as error:
            return explain(error)
        self._made.setdefault(key, []).append(made)
        return ""

    def read(self, value: Any) -> Any:
        """Return an answer that the kernel has accepted, in the schema's type."""
        if not self._is_type:
            return value
        key = dumps(value)
        if not self._made.get(key) and (refusal := self.answer("check", value)):
            raise LLMError(f"the answer {key[:200]} does not fit its type: {refusal}")
        return self._made[key].pop()
