"""Images and plots as the bytes of an image file."""

from __future__ import annotations

import io
import sys
from typing import Any

#: The modes of Pillow that a PNG file holds.
_PNG_MODES = {"1", "L", "LA", "I;16", "P", "RGB", "RGBA"}


def picture_of(value: Any) -> bytes | None:
    """Return the file of a Pillow image, a Matplotlib plot or IPython's Image, or else None."""
    file = io.BytesIO()
    if _is(value, "PIL.Image", "Image"):
        if value.format == "JPEG" and value.mode in ("L", "RGB"):  # a photograph is far larger as a PNG
            value.save(file, "JPEG", quality=95, exif=value.getexif())
        else:
            (value if value.mode in _PNG_MODES else value.convert("RGBA")).save(file, "PNG")
    elif _is(value, "matplotlib.artist", "Artist") or _is(value, "seaborn.axisgrid", "Grid"):
        if value.figure is not None:
            value.figure.figure.savefig(file, format="png", bbox_inches="tight")  # of a subfigure, the whole
    elif _is(value, "IPython.core.display", "Image") and isinstance(value.data, bytes):
        file.write(value.data)
    return file.getvalue() or None


def _is(value: object, module: str, name: str) -> bool:
    return isinstance(value, getattr(sys.modules.get(module), name, ()))
