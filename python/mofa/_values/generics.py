"""Type variables with defaults, so that a generic class can be named without its parameter."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from typing_extensions import TypeVar

    Value = TypeVar("Value", default=Any)
    Piece = TypeVar("Piece", default=str)
else:  # TypeVar takes a default only from Python 3.13 on
    from typing import TypeVar

    Value, Piece = TypeVar("Value"), TypeVar("Piece")
