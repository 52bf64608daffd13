"""DataFrames and Series, with every label kept. Their cells are left for the caller to convert."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable
from typing import Any

#: Gives a label as text.
Namer = Callable[[Any], str]


def is_frame(value: object) -> bool:
    """Report whether a value is a DataFrame, of pandas or Polars."""
    return is_pandas(value, "DataFrame") or isinstance(
        value, getattr(sys.modules.get("polars"), "DataFrame", ())
    )


def is_pandas(value: object, kind: str) -> bool:
    return isinstance(value, getattr(sys.modules.get("pandas"), kind, ()))


def distinct(names: Iterable[str]) -> list[str]:
    """Number the repeats of a name as a table file's are: a, a_2, a_3."""
    given = list(names)
    taken, counts, made = set(given), dict.fromkeys(given, 0), []
    for name in given:
        counts[name] += 1
        while counts[name] > 1 and f"{name}_{counts[name]}" in taken:
            counts[name] += 1
        made.append(name if counts[name] == 1 else f"{name}_{counts[name]}")
        taken.add(made[-1])
    return made


def records(frame: Any, name: Namer) -> list[dict[str, Any]]:
    """Return the rows of a frame that a model reads whole."""
    if not is_pandas(frame, "DataFrame"):
        return list(frame.to_dicts())
    if _is_default(frame.index):
        return _records(*_columns(frame, [name(label) for label in frame.columns], None))
    return _records(*_columns(frame, _headings(frame.columns, name), name))


def map_rows(frame: Any, name: Namer) -> list[dict[str, Any]]:
    """Return the rows of a frame for a template to name their cells. Row numbers are no column."""
    if not is_pandas(frame, "DataFrame"):
        return records(frame, name)
    headings = [name(label) for label in frame.columns]
    return _records(*_columns(frame, headings, None if _is_numbered(frame.index) else name))


def csv(frame: Any, name: Namer, cell: Callable[[Any], Any]) -> str:
    """Return a frame as CSV. `cell` gives what to print for each Python object in it."""
    if not is_pandas(frame, "DataFrame"):
        return str(frame.write_csv())
    pandas, default = sys.modules["pandas"], _is_default(frame.index)
    headings, columns = _columns(frame, _headings(frame.columns, name), None if default else name)
    for i, column in enumerate(columns):
        objects = list(column) if column.dtype.kind == "O" else []
        printed = [cell(value) for value in objects]
        if any(a is not b for a, b in zip(objects, printed, strict=True)):
            columns[i] = pandas.Series(printed, dtype=object)
    table = pandas.DataFrame(dict(enumerate(columns)), index=range(len(frame)))
    table.columns = frame.columns if default else headings
    return str(table.to_csv(index=False))


def labelled(series: Any, name: Namer) -> Any:
    """Return a Series as a list if it has no labels, as a dict if that loses none, or else as rows."""
    index = series.index
    if is_pandas(index, "RangeIndex") and _is_default(index):
        return series.tolist()
    if index.names == [None]:
        values = dict(zip(map(name, index), series, strict=True))
        if len(values) == len(series):
            return values if series.name is None else {name(series.name): values}
    heading = "value" if series.name is None else name(series.name)
    return _records(*_columns(series.to_frame(), [heading], name))


def parts(value: Any, name: Namer) -> Any:
    """Return a frame's columns, or a Series' values, by label. A repeated label gives all that have it."""
    if is_pandas(value, "Series"):
        values = value.tolist()
        if _is_default(value.index):
            return values
        places = _places(value.index, name)
        return {key: values[at[0]] if len(at) == 1 else [values[i] for i in at] for key, at in places.items()}
    if not is_pandas(value, "DataFrame"):
        return value.to_dict()
    levels = {
        name(level): value.index.get_level_values(i) for i, level in enumerate(value.index.names) if level
    }
    places = _places(value.columns, name)
    return levels | {key: value.iloc[:, at[0] if len(at) == 1 else at] for key, at in places.items()}


def _places(labels: Any, name: Namer) -> dict[str, list[int]]:
    """Return the positions of each label, whose levels are joined as the steps of a path are."""
    places: dict[str, list[int]] = {}
    for i, label in enumerate(labels):
        steps = label if labels.nlevels > 1 else [label]
        places.setdefault(".".join(filter(None, map(name, steps))), []).append(i)
    return places


def _is_numbered(index: Any) -> bool:
    return bool(index.names == [None] and index.dtype.kind in "iu")


def _is_default(index: Any) -> bool:
    return _is_numbered(index) and bool(index.equals(sys.modules["pandas"].RangeIndex(len(index))))


def _headings(labels: Any, name: Namer) -> list[str]:
    """Return column labels with the names of their levels, such as "sum, year=2020" in a pivot table."""
    prefixes = ["" if level is None else f"{name(level)}=" for level in labels.names]
    levels = (map(name, label if labels.nlevels > 1 else [label]) for label in labels)
    return [", ".join(a + b for a, b in zip(prefixes, texts, strict=True) if b) for texts in levels]


def _columns(frame: Any, headings: list[str], name: Namer | None) -> tuple[list[str], list[Any]]:
    """Return distinct headings and their columns. With `name`, the levels of the index come first."""
    body = frame.reset_index(drop=True)
    columns = [body.iloc[:, i] for i in range(len(headings))]
    levels: list[tuple[str, Any]] = []
    for i, label in enumerate(frame.index.names if name else ()):
        unnamed = "index" if frame.index.nlevels == 1 else f"level_{i}"
        heading = unnamed if label is None or name is None else name(label)
        level = sys.modules["pandas"].Series(frame.index.get_level_values(i))
        if heading not in headings or not level.equals(columns[headings.index(heading)]):
            levels.append((heading, level))
    names = distinct([*headings, *(heading for heading, _ in levels)])  # a column keeps its name
    return names[len(headings) :] + names[: len(headings)], [level for _, level in levels] + columns


def _records(headings: list[str], columns: list[Any]) -> list[dict[str, Any]]:
    return [dict(zip(headings, row, strict=True)) for row in zip(*columns, strict=True)]
