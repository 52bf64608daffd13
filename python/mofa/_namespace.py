"""IPython's variables and functions, as the kernel sees them under %%python and `%load_ext mofa`."""

from __future__ import annotations

import ast
import base64
import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from typing import Any

from . import _jobs
from ._agents import keep_tool
from ._link import Json, current
from ._screen import ipython
from ._tools import FfiToolCallback, Tool
from ._values import is_frame, to_csv, to_plain

#: What each tool was made of, by the name of its variable.
_adopted: Json = {}


def answer(op: str, args: Any) -> object:
    if op == "input":
        import getpass

        return (getpass.getpass if args["hidden"] else input)(args["prompt"])
    variables = ipython().user_ns
    match op:
        case "get" if args["name"] in variables and not _is_hidden(args["name"]):
            value = variables[args["name"]]
            return [to_csv(value) if args["as_text"] and is_frame(value) else to_plain(value)]
        case "set":
            variables[args["name"]] = args["value"]
        case "environ":
            os.environ.update(args)
        case "run":
            _run(args, variables)
        case "adopt" if not _is_hidden(args):
            return _tools(variables, [args])
        case "define":
            nodes = ast.parse(ipython().transform_cell(args)).body
            names = [node.name for node in nodes if isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef))]
            return _tools(variables, [name for name in names if not name.startswith("_")] or names)
    return []


def _is_hidden(name: str) -> bool:
    """Report whether a name is one of IPython's own, such as In or exit."""
    shell = ipython()
    return name in shell.user_ns_hidden and shell.user_ns_hidden[name] is shell.user_ns.get(name)


def _tools(variables: Json, names: list[str]) -> list[Json]:
    found = {name: variables.get(name) for name in names}
    tools = [
        Tool(value, name)
        for name, value in found.items()
        if callable(value) or isinstance(value, FfiToolCallback)
    ]
    for tool in tools:
        keep_tool(tool)
        _adopted[tool.name] = found[tool.name]
    return [tool.describe() for tool in tools]


def follow_tools() -> None:
    """Replace each tool whose function has been defined again."""
    variables = ipython().user_ns
    for name in [name for name, value in _adopted.items() if variables.get(name, value) is not value]:
        _adopted[name] = variables[name]  # so that one which can be no tool is refused once
        for tool in _tools(variables, [name]):
            current().call("tool.publish", tool)


def _run(code: str, variables: Json) -> None:
    """Run a cell from inside a call, where IPython is in the middle of another."""
    shell = ipython()
    code = shell.transform_cell(code)
    name = shell.compile.cache(code)  # so that tracebacks show its lines
    module = ast.parse(code, name)
    last = module.body.pop() if module.body and isinstance(module.body[-1], ast.Expr) else None
    with captured() as output:
        exec(compile(module, name, "exec", dont_inherit=True), variables)
        if isinstance(last, ast.Expr):
            value = eval(compile(ast.Expression(last.value), name, "eval", dont_inherit=True), variables)
            if value is not None:
                output.send("execute_result", *shell.display_formatter.format(value))


@contextmanager
def captured() -> Iterator[_Displays]:
    """Send what is printed, displayed and plotted to whoever waits for the running job."""
    shell, job = ipython(), _jobs.current.get()
    assert job is not None
    usual, shell.display_pub = shell.display_pub, _Displays(job)
    try:
        with redirect_stdout(_Prints("stdout")), redirect_stderr(_Prints("stderr")):
            yield shell.display_pub
            if (inline := sys.modules.get("matplotlib_inline.backend_inline")) is not None:
                inline.flush_figures()
    finally:
        shell.display_pub = usual


class _Prints(io.StringIO):
    def __init__(self, name: str) -> None:
        super().__init__()
        self._name, self._usual = name, getattr(sys, name)

    def write(self, text: str) -> int:
        if (job := _jobs.current.get()) is None:  # another thread, or a logger that has kept this
            return int(self._usual.write(text))
        job.emit("stream", {"name": self._name, "text": text})
        return len(text)


class _Displays:
    """Stands in for IPython's display publisher."""

    is_publishing = False

    def __init__(self, job: _jobs.Job) -> None:
        self._job = job

    def publish(self, data: Json, metadata: Json | None = None, **options: Any) -> None:
        kind = "update_display_data" if options.get("update") else "display_data"
        self.send(kind, data, metadata, options.get("transient"))

    def send(self, kind: str, data: Json, metadata: Json | None, transient: Json | None = None) -> None:
        data = {mime: base64.b64encode(v).decode() if isinstance(v, bytes) else v for mime, v in data.items()}
        self._job.emit(kind, to_plain({"data": data, "metadata": metadata, "transient": transient}))

    def clear_output(self, wait: bool = False) -> None:
        self._job.emit("clear_output", {"wait": wait})
