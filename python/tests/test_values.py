"""A value reaches a model whole, or the call says what was cut, or it fails and names the type."""

import collections
import datetime
import io
import itertools
import json
import sqlite3
import uuid
from contextlib import closing
from decimal import Decimal
from pathlib import Path
from types import SimpleNamespace

import numpy
import pandas
import pytest
from matplotlib.figure import Figure
from PIL import Image

import mofa
from mofa import MoFaError, MoFaWarning

SALES = pandas.DataFrame({"year": [2025, 2026, 2025], "shop": ["a", "b", "b"], "kg": [5, 7, 9]})


@pytest.fixture
def result_of(fake):
    """Has a tool return a value, and gives the text that the model gets for it."""

    def run(value):
        mofa.LLMAgentBuilder().add_tool(lambda: value, "give").build().ask("call give {}")
        (result,) = [m for m in fake.requests()[-1]["body"]["messages"] if m["role"] == "tool"]
        return result["content"]

    return run


def joined_row():
    with closing(sqlite3.connect(":memory:")) as db:
        db.row_factory = sqlite3.Row
        return db.execute("SELECT 1 AS id, 'rye' AS name, 2 AS id").fetchone()


def test_values_arrive_whole(result_of):
    Path("a.txt").touch()
    for value, want in [
        (SALES.groupby("year").kg.sum(), [{"year": 2025, "kg": 14}, {"year": 2026, "kg": 7}]),
        (pandas.Series([0, 0, 1]).value_counts(), {"count": {"0": 2, "1": 1}}),
        (pandas.Series([1, 2], ["a", "a"]), [{"index": "a", "value": 1}, {"index": "a", "value": 2}]),
        (SALES.set_index("shop").loc["a"], {"a": {"year": 2025, "kg": 5}}),
        (SALES[SALES.kg > 8], [{"index": 2, "year": 2025, "shop": "b", "kg": 9}]),
        (SALES[["kg", "kg"]][:1], [{"kg": 5, "kg_2": 5}]),
        (SALES[["shop"]][:1].set_index(pandas.Index(["z"], name="shop")), [{"shop_2": "z", "shop": "a"}]),
        (SALES[["shop"]][:1].set_index("shop", drop=False), [{"shop": "a"}]),
        (pandas.crosstab(SALES.shop, SALES.year)[:1], [{"shop": "a", "year=2025": 1, "year=2026": 0}]),
        (SALES.dtypes[:1], {"year": "int64"}),
        (numpy.array(["2027-01-02", "NaT"], "datetime64[ns]"), ["2027-01-02T00:00:00.000000000", None]),
        (SALES[["kg"]][:1].to_records(index=False), [{"kg": 5}]),
        ((n * n for n in range(3)), [0, 1, 4]),
        (map(str.upper, "ab"), ["A", "B"]),
        (Path().glob("*.txt"), ["a.txt"]),
        ({"a": 1}.items(), [["a", 1]]),
        (collections.deque([b"text"]), ["text"]),
        (joined_row(), {"id": 1, "name": "rye", "id_2": 2}),
        (collections.namedtuple("Place", "lat lon")(1, 2), {"lat": 1, "lon": 2}),
        (SimpleNamespace(price=Decimal("1.10"), z=1j), {"price": "1.10", "z": "1j"}),
        ({1: "number", "1": "text"}, [[1, "number"], ["1", "text"]]),
        ([uuid.UUID(int=0), datetime.timedelta(hours=1)], [str(uuid.UUID(int=0)), "1:00:00"]),
    ]:
        assert json.loads(result_of(value)) == want


class Oven:
    def __repr__(self):
        return "Oven(...)"


def test_what_cannot_be_sent_is_named_to_the_model_and_the_user(result_of):
    loop = []
    loop.append(loop)
    for value, named in [
        (object(), "type object"),
        ({"ovens": [Oven()]}, r"Oven, at \['ovens'\]\[0\],"),
        (SALES.groupby("year"), "DataFrameGroupBy"),
        (len, "builtin_function_or_method"),
        (itertools.count(), "itertools.count gives more than 1,000,000"),
        (loop, "list holds itself"),
        (b"\xff\x00", "2 bytes that are neither"),
        ([Image.new("L", (1, 1))] * 21, "21 images"),
    ]:
        with pytest.warns(MoFaWarning, match=named) as warned:
            told = result_of(value)
        assert told.startswith("Error: the tool ran, but")
        assert told.partition("cannot be sent: ")[2] in str(warned[0].message)


def test_generators_run_and_their_failures_go_to_the_model(builder):
    def plain():
        yield 1
        raise OSError("jammed")

    async def later():
        yield 1
        yield 2

    agent = builder.add_tool(plain).add_tool(later).build()
    assert agent.ask("call plain {}\ncall later {}") == "Result: Error: OSError: jammed; [1,2]"


def png():
    file = io.BytesIO()
    Image.new("RGB", (2, 2)).save(file, "PNG")
    return file


def test_pictures_arrive_as_pictures(result_of, fake):
    for picture in (png(), png().getvalue(), Image.new("CMYK", (2, 2)), Figure(), Figure().subplots()):
        assert result_of({"chart": picture}) == '{"chart":"[image 1]"}'
        shown = fake.requests()[-1]["body"]["messages"][-1]["content"][-1]
        assert shown["image_url"]["url"].startswith("data:image/png;base64,iVBOR")


def test_a_map_tells_once_of_results_that_were_cut(builder):
    agent = builder.add_tool(lambda: "x" * 70_000, "long").build()
    with pytest.warns(MoFaWarning, match="long has 70000 bytes, and was cut") as warned:
        agent.map(["call long {}"] * 3)
    assert len(warned) == 1


def test_the_rows_of_a_map(agent):
    def replies(rows, template=None):
        return [result.value for result in agent.map(rows, template)]

    assert replies(SALES[["kg", "year", "kg"]][:1], "say {{kg}} {{kg_2}}") == ["5 5"]
    assert replies(SALES.groupby(["year", "shop"]).sum()[:1], "say {{year}} {{shop}} {{kg}}") == ["2025 a 5"]
    assert replies(SALES[["shop"]][2:]) == ["You said: b"]
    assert replies(iter([joined_row()]), "say {{name}}") == ["rye"]
    assert replies([{"order": SimpleNamespace(lines=[{"kg": 2}])}], "say {{order.lines[0].kg}}") == ["2"]
    assert list(agent.map(SALES.groupby("year").kg.sum()).to_pandas().index) == [2025, 2026]
    with pytest.raises(MoFaError.InvalidArgument, match=r"Oven, at \[0\]\['with'\]"):
        agent.map([{"with": Oven()}], "{{with}}")


class Giver(mofa.Agent):
    def __init__(self, value):
        self.value = value

    def execute(self, input, ctx):
        return self.value


def test_the_output_of_a_custom_agent(agent, fake):
    assert Giver(SALES.groupby("year").kg.sum()[:1]).ask("?") == '[{"year":2025,"kg":14}]'
    with pytest.raises(MoFaError.InvalidArgument, match="Oven"):
        Giver(Oven()).ask("?")
    mofa.Team("look", "chain", [Giver(Figure()), agent]).ask("?")
    assert fake.prompts()[-1][0][0]["type"] == "image_url"
    with pytest.raises(MoFaError.InvalidArgument, match="2 bytes that are neither"):
        mofa.Team("look", "chain", [Giver(b"\xff\x00"), agent]).ask("?")
