"""What `attach` takes, as it is sent to the kernel."""

from __future__ import annotations

import io
import os
from binascii import b2a_base64
from collections.abc import Iterable, Mapping

from .._errors import InvalidArgument
from .._json import Json
from .frames import is_frame
from .pictures import picture_of


def write_attachments(attach: object) -> list[Json]:
    """Return the path or the data of one attachment, or of each of several."""
    if attach is None:
        return []
    if isinstance(attach, Mapping) or is_frame(attach):  # its keys or columns would be read as paths
        raise InvalidArgument(f"attach takes a list of paths, bytes or pictures, not {type(attach).__name__}")
    if isinstance(attach, Iterable) and not isinstance(
        attach, (str, bytes, bytearray, memoryview, io.IOBase)
    ):
        return [_write(one) for one in attach]
    return [_write(attach)]


def _write(one: object) -> Json:
    if isinstance(one, (str, os.PathLike)):
        return {"path": os.fspath(one)}
    if isinstance(one, io.BytesIO):
        one = one.getvalue()
    data = bytes(one) if isinstance(one, (bytes, bytearray, memoryview)) else picture_of(one)
    if data is None:
        raise InvalidArgument(f"an attachment is a path, bytes or a picture, not {type(one).__name__}")
    if not data:
        raise InvalidArgument("an attachment has no bytes")
    return {"data": b2a_base64(data, newline=False).decode()}
