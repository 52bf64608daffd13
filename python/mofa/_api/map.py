"""The results of `agent.map`."""

from __future__ import annotations

import os
from dataclasses import dataclass
from typing import Any, Generic

from .._errors import InvalidArgument, MoFaError
from .._json import Json
from .._transport.link import Link
from .._transport.screen import end_progress
from .._values.frames import is_frame, is_pandas
from .._values.generics import Value
from .._values.outputs import TokenUsageInfo, read_usage
from .._values.plain import to_rows
from .options import AskOptions, MapOptions, write_settings
from .shape import Shape


@dataclass
class MapResult(Generic[Value]):
    """One row's answer. `value` is that answer in the schema's type, or with no schema its text.

    It is None if the row has an error.
    """

    index: int
    content: str
    value: Value | None
    error: str | None
    token_usage: TokenUsageInfo | None
    model: str
    replayed: bool


class MapResults(list[MapResult[Value]]):
    """The results in the order of the rows, and within a row by model and repeat."""

    #: The run in a sentence or two.
    summary: str
    #: For each model: answers, passed, usage, cost and seconds.
    scores: list[Json]

    def __init__(self, report: Json, frame: Any, shape: Shape | None) -> None:
        self.summary, self.scores = report["summary"], report["scores"]
        self._columns, self._inputs, self._frame = report["columns"], report["inputs"], frame
        self._rows = [result["row"] for result in report["results"]]
        self._indices = [result["index"] for result in report["results"]]
        super().__init__(self._read(result, shape) for result in report["results"])

    def _read(self, result: Json, shape: Shape | None) -> MapResult[Value]:
        error, value = result.get("error"), None
        try:
            if error is None:
                value = result["content"] if shape is None else shape.read(result.get("value"))
        except MoFaError as fault:
            error = fault.message
        usage, model = read_usage(result["usage"]), self.scores[result["model"]]["model"]
        return MapResult(result["index"], result["content"], value, error, usage, model, result["replayed"])

    def to_pandas(self) -> Any:
        """Return the input's columns, then the reply or the schema's fields, the error and the tokens."""
        import pandas  # type: ignore[import-untyped,import-not-found,unused-ignore]

        table = pandas.DataFrame(self._rows, columns=self._columns)
        if isinstance(self._frame, pandas.Series):
            return table.set_axis(self._frame.index[self._indices])
        if not isinstance(self._frame, pandas.DataFrame):
            return table
        given = self._frame.iloc[self._indices]  # with its own index and types
        return given.assign(**{name: table[name].array for name in self._columns[self._inputs :]})

    def __repr__(self) -> str:
        return f"<MapResults: {self.summary}>"


def _write_options(options: MapOptions) -> Json:
    in_task = (*AskOptions.__annotations__, "no_header")
    written = write_settings({name: value for name, value in options.items() if name not in in_task})
    model = written.pop("model", None)
    return written | {"models": [model] if isinstance(model, str) else model}


def run_map(
    link: Link, job: Json, where: Json, rows: Any, shape: Shape | None, options: MapOptions
) -> MapResults:
    """Run a job that already has its agent, its template and the options of `ask`."""
    job |= _write_options(options)
    frame = rows if is_frame(rows) or is_pandas(rows, "Series") else None
    if isinstance(rows, (str, os.PathLike)):
        job["file"] = os.fspath(rows)
    elif isinstance(rows, dict):
        raise InvalidArgument("rows is a list of strings or dicts, a DataFrame or a file, not one dict")
    else:
        job["rows"] = to_rows(rows if frame is not None or isinstance(rows, list) else iter(rows))
    if job.get("rows") == []:  # which names no column to hold the template to
        nothing = {"results": [], "columns": [], "inputs": 0, "scores": [], "summary": "There were no rows."}
        return MapResults(nothing, frame, shape)
    try:
        return MapResults(link.call("map", job, where), frame, shape)
    except MoFaError as error:
        error.partial = error.partial and MapResults(error.partial, frame, shape)
        raise
    finally:
        end_progress()
