"""Joins the ipykernel behind %%python to the MoFA kernel that has started it."""

from __future__ import annotations

import asyncio
import builtins
import getpass
import os
import signal
from contextlib import suppress

from . import _jobs
from ._connect import read_connection
from ._link import Json, Link, state
from ._namespace import captured, follow_tools
from ._screen import ipython


def join(connection_file: str) -> None:
    """Run in a cell. From then on, `import mofa` reaches that kernel."""
    info, loop, busy = read_connection(connection_file), asyncio.get_running_loop(), False
    link = Link(info, namespace=True)
    state.shared, state.link = lambda: info, link

    def set_busy(value: bool) -> None:
        nonlocal busy
        busy = value

    def ask(prompt: object, hidden: bool) -> str:
        return str(link.call("input", {"prompt": str(prompt), "hidden": hidden}))

    def perform(callback: Json) -> object:
        usual = builtins.input, getpass.getpass  # ipykernel's own work only in a cell
        builtins.input = lambda prompt="": ask(prompt, False)
        getpass.getpass = lambda prompt="Password: ", stream=None, **_: ask(prompt, True)
        try:
            with captured():
                return _jobs.perform_callback(callback)
        finally:
            builtins.input, getpass.getpass = usual

    def run_here(callback: Json) -> None:
        with suppress(KeyboardInterrupt):  # the kernel has been told
            link.jobs.run(callback, perform=perform)

    def dispatch(callback: Json) -> None:
        # The main thread can be interrupted, and may use the objects that cells have made on it.
        if callback["op"] in ("tool", "execute", "handle_message") and not busy:
            loop.call_soon_threadsafe(run_here, callback)
        else:
            link.jobs.start(callback)

    ipython().events.register("pre_execute", lambda: set_busy(True))
    ipython().events.register("post_execute", follow_tools)
    ipython().events.register("post_execute", lambda: set_busy(False))
    link.jobs.dispatch = dispatch
    link.jobs.interrupt_main = lambda: os.killpg(0, signal.SIGINT)  # which ends a tool's processes too
