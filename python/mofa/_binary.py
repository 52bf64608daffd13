"""Finds the mofa binary. It runs at every launch, so it imports only modules that are already loaded."""

import os
import sys


def find_binary() -> str:
    """Return MOFA_BINARY, or else the binary that was installed with this package."""
    if named := os.environ.get("MOFA_BINARY"):
        return named
    # The package is in PREFIX/lib/pythonX.Y/site-packages, or with `pip install --target` beside bin.
    site = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
    folders = [os.path.join(site, "bin"), os.path.normpath(os.path.join(site, "../../../bin"))]
    for folder in [*folders, os.path.dirname(sys.executable), *os.environ.get("PATH", "").split(os.pathsep)]:
        path = os.path.join(folder, "mofa")
        if os.path.isabs(path) and os.path.isfile(path):
            return path
    raise FileNotFoundError("the mofa binary is missing; reinstall mofa-kernel, or name it in MOFA_BINARY")


def environment() -> dict[str, str]:
    """Return the environment to start the binary in."""
    return {**os.environ, "MOFA_PYTHON": os.environ.get("MOFA_PYTHON") or sys.executable}
