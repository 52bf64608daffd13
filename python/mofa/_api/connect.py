"""Choosing a kernel, and running cells on it."""

from __future__ import annotations

import json
import os
import sys

from .._errors import ConfigError, MoFaError
from .._json import Json
from .._transport.link import Link, current, replace, state


def is_dora_available() -> bool:
    """Report whether `python -m mofa.dora` has what it needs, which the extra `dora` installs."""
    from importlib.machinery import PathFinder
    from importlib.util import find_spec

    # Other projects, and any folder, may be named dora. Only Dora's has this extension module.
    package = find_spec("dora")
    folders = package and package.submodule_search_locations
    return bool(folders and PathFinder.find_spec("dora.dora", folders) and find_spec("pyarrow"))


def execute(cell: str) -> str:
    """Run any cell, and return its results as text. With --json, a listing is JSON."""
    return str(current().call("cell", cell))


def connect(connection_file: str | os.PathLike[str] | None = None) -> None:
    """Use a running kernel, and share its agents, sessions and tools.

    The default is the MoFA kernel that Jupyter has started last. A private kernel ends here.
    """
    candidates = _kernel_files() if connection_file is None else [os.path.abspath(connection_file)]
    for path in candidates:
        try:
            link = Link(read_connection(path))
        except MoFaError:
            if connection_file is None:
                continue  # a kernel that was killed leaves its file behind
            raise
        with state.lock:
            replace(link)
            state.shared, state.published = lambda: read_connection(path), {}  # noqa: B023
        return
    raise ConfigError(
        f"no MoFA kernel of {_runtime_folder()} is running; open a notebook, or name a connection file"
    )


def disconnect() -> None:
    """Leave the kernel, or end a private one. The next call starts a private one."""
    with state.lock:
        replace(None)
        state.shared, state.inherited, state.published = None, None, {}


def read_connection(path: str) -> Json:
    try:
        with open(path, encoding="utf-8") as file:
            info: Json = json.load(file)
        if not isinstance(info, dict) or not {"ip", "shell_port"} <= info.keys():
            raise ValueError("it names no shell socket")
    except (OSError, ValueError) as error:
        raise ConfigError(f"cannot use the connection file {path}: {error}") from None
    return info


def _kernel_files() -> list[str]:
    """Return the connection files of MoFA kernels, newest first."""
    from contextlib import suppress
    from glob import escape, glob

    found = []
    for path in glob(os.path.join(escape(_runtime_folder()), "kernel-*.json")):
        with suppress(ConfigError, OSError):
            if read_connection(path).get("kernel_name", "").startswith("mofa"):
                found.append((os.path.getmtime(path), path))
    return [path for _, path in sorted(found, reverse=True)]


def _runtime_folder() -> str:
    """Follow jupyter_core, which is slow to import and may be missing."""
    variable = os.environ.get
    data = os.path.join(variable("XDG_DATA_HOME") or "~/.local/share", "jupyter")
    data = variable("JUPYTER_DATA_DIR") or ("~/Library/Jupyter" if sys.platform == "darwin" else data)
    return variable("JUPYTER_RUNTIME_DIR") or os.path.join(os.path.expanduser(data), "runtime")
