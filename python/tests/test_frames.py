"""Any Series or DataFrame reaches the model with every label and value, or the call says what was cut."""

import csv
import io
import itertools
import json
import random
import re
import warnings
from collections import Counter

import pandas
import pytest

import mofa
from tests.soak import SEED, size

ROUNDS = size(150, 2000)


class Maker:
    """Draws values that occur nowhere else, each with a mark by which it is known in any notation."""

    def __init__(self, seed):
        self.rng, self.numbers = random.Random(seed), itertools.count(100_000)

    def word(self):
        return f"w{next(self.numbers)}"

    def draw(self, count, *, gaps):
        """Return an Index of some type, and the mark of each entry, which is None for a gap."""
        numbers = [next(self.numbers) for _ in range(count)]
        if self.rng.random() < 0.3:
            numbers = self.rng.choices(numbers, k=count)
        times = pandas.to_datetime(numbers, unit="s")
        clock = list(times.strftime("%H:%M:%S"))
        index, marks = self.rng.choice(
            [
                lambda: (pandas.Index(numbers, dtype="int64"), numbers),
                lambda: (pandas.Index(numbers, dtype="Int64"), numbers),
                lambda: (pandas.Index([n + 0.25 for n in numbers]), [f"{n}.25" for n in numbers]),
                lambda: (pandas.Index([f'é, "{n}"\n' for n in numbers]), numbers),
                lambda: (pandas.Index([n if n % 2 else f"s{n}" for n in numbers], dtype=object), numbers),
                lambda: (pandas.CategoricalIndex([f"c{n}" for n in numbers]), numbers),
                lambda: (pandas.IntervalIndex.from_tuples([(0.5, n) for n in numbers]), numbers),
                lambda: (times + pandas.Timedelta("1ms"), clock),
                lambda: (times.tz_localize("Asia/Kolkata"), [f"{time}+05:30" for time in clock]),
                lambda: (times.to_period("s"), clock),
            ]
        )()
        kept = [not gaps or self.rng.random() < 0.8 for _ in numbers]
        index = index if all(kept) else index.where(kept)
        return index, [str(mark) if keep else None for mark, keep in zip(marks, kept, strict=True)]

    def axis(self, count, names=()):
        """Return labels of one to three levels, the marks at each position, and the levels' names."""
        levels = [
            self.draw(count, gaps=self.rng.random() < 0.2) for _ in range(self.rng.choice([1, 1, 2, 3]))
        ]
        named = [self.rng.choice([None, self.word(), *names]) for _ in levels]
        indexes = [index for index, _ in levels]
        axis = pandas.MultiIndex.from_arrays(indexes) if len(levels) > 1 else indexes[0]
        return axis.set_names(named), list(zip(*(marks for _, marks in levels), strict=True)), named

    def table(self):
        """Return a frame or a Series, the marks of each row, and the marks of its headings."""
        rng = self.rng
        length, width = rng.choices([1, 2, 7, 4000], [3, 3, 6, 1])[0], rng.randint(1, 4)
        columns = [self.draw(length, gaps=rng.random() < 0.3) for _ in range(width)]
        frame = pandas.DataFrame({i: pandas.Series(values) for i, (values, _) in enumerate(columns)})
        names = rng.choices([self.word() for _ in range(width)], k=width)
        frame.columns, headings = names, list(names)
        rows = list(zip(*(marks for _, marks in columns), strict=True))
        labels, level_names = [()] * length, []
        if has_labels := rng.random() < 0.8:
            frame.index, labels, level_names = self.axis(length, names[:1])
        if rng.random() < 0.3:
            headings = [names[0], *level_names] if has_labels else []
            return frame.iloc[:, 0], [(*a, b[0]) for a, b in zip(labels, rows, strict=True)], headings
        if rng.random() < 0.5:
            frame.columns, marks, column_names = self.axis(width)
            headings = [*itertools.chain(*marks), *(column_names if has_labels else [])]
        return frame, [a + b for a, b in zip(labels, rows, strict=True)], headings + level_names


def assert_whole(text, lines, rows, headings):
    """Each of the last lines holds its own row's marks, as often as the row does."""
    assert [mark for mark in headings if mark and mark not in text] == []
    assert len(lines) >= len(rows)
    for line, marks in zip(lines[-len(rows) :], rows, strict=True):
        for mark, count in Counter(filter(None, marks)).items():
            assert line.count(mark) >= count, (line, marks)


def json_lines(text, value):
    """Return the text of each row in a list of rows or values, or in a dict by label."""
    parsed = json.loads(text)
    if isinstance(parsed, dict):
        parsed = (parsed if value.name is None else parsed[value.name]).items()
    return [json.dumps(row) for row in parsed]


def test_as_a_tools_result(builder, fake):
    agent, cut = builder.add_tool(lambda: value, "give").build(), 0
    for seed in range(SEED, SEED + ROUNDS):
        value, rows, headings = Maker(seed).table()
        fake.reset()
        fake.script([{"calls": [{"name": "give", "arguments": {}}]}, {"text": "seen"}])
        with warnings.catch_warnings(record=True) as warned:
            warnings.simplefilter("always", mofa.MoFaWarning)
            agent.ask(f"seed {seed}")
        text = fake.requests()[-1]["body"]["messages"][-1]["content"]
        if told := re.search(r"\[output cut: \d+ of (\d+) bytes", text):
            assert any(f"give has {told[1]} bytes, and was cut" in str(w.message) for w in warned), seed
            cut += 1
        else:
            assert_whole(text, json_lines(text, value), rows, headings)
    assert 0 < cut < ROUNDS / 4


def test_in_a_prompt(start_kernel, fake):
    ipython = start_kernel("python3")
    ipython.execute("%load_ext mofa\nimport pandas")
    for seed in range(SEED, SEED + ROUNDS // 2):
        value, rows, headings = Maker(seed).table()
        pandas.to_pickle(value, "value.pickle")
        fake.reset()
        fake.script([{"text": "seen"}])
        shown = ipython.execute("value = pandas.read_pickle('value.pickle')\n%ask {{value}}").text
        ((text,),) = fake.prompts()
        if isinstance(value, pandas.Series):
            lines = json_lines(text, value)
        else:
            lines = ["|".join(cells) for cells in csv.reader(io.StringIO(text))]
        assert_whole(text, lines, rows, headings)
        assert "is sent whole" in shown or len(text.encode()) <= 64 << 10, seed


@pytest.mark.parametrize("columns", [["day", "kg", "tags"], [("a", "x"), ("a", "y"), ("b", "x")]])
def test_a_default_index_adds_nothing(start_kernel, fake, columns):
    frame = pandas.DataFrame([[pandas.Timestamp("2027-01-02"), 1.5, ("a", 1)], [None, None, ["b"]]])
    frame.columns = pandas.Index(columns, name=None)
    frame.to_pickle("frame.pickle")
    ipython = start_kernel("python3")
    ipython.execute("%load_ext mofa\nimport pandas\ndf = pandas.read_pickle('frame.pickle')\n%ask {{df}}")
    assert fake.prompts() == [[frame.to_csv(index=False)]]
    result = mofa.LLMAgentBuilder().add_tool(lambda: frame, "give").build().ask("call give {}")
    names = [name if isinstance(name, str) else str(list(name)) for name in columns]
    rows = [["2027-01-02T00:00:00", 1.5, ["a", 1]], [None, None, ["b"]]]
    want = [dict(zip(names, row, strict=True)) for row in rows]
    assert result == "Result: " + json.dumps(want, separators=(",", ":"))
