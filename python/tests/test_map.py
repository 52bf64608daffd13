from dataclasses import dataclass
from pathlib import Path

import pandas
import pytest

from mofa import MoFaError, MoFaWarning


def test_one_bad_row_fails_alone_and_only_it_is_asked_again(agent, fake):
    rows = ["wait 30 say a", "status 400", "say c"]
    for asked in (3, 4):
        with pytest.warns(MoFaWarning, match="1 failed"):
            results = agent.map(rows)
        assert [result.value for result in results] == ["a", None, "c"]
        assert "400" in results[1].error
        assert len(fake.requests()) == asked
    assert results[0].token_usage.total_tokens > 0


@dataclass
class Verdict:
    n: int


def test_a_frame_keeps_its_index_and_types(agent):
    frame = pandas.DataFrame({"n": [1, 2], "day": pandas.to_datetime(["2027-01-02", None])}, index=[7, 7])
    results = agent.map(frame, 'say {"n": {{n}}0}', schema=Verdict)
    table = results.to_pandas()
    assert [result.value for result in results] == [Verdict(10), Verdict(20)]
    pandas.testing.assert_frame_equal(table[["n", "day"]], frame)
    assert table.iloc[:, 2].tolist() == [10, 20]


def test_files_and_comparisons(agent):
    Path("in.csv").write_text("q,right\nyes,yes\nno,yes\n")
    results = agent.map("in.csv", "say {{q}}", model=["m1", "m2"], expect="right", out="out.csv")
    assert [(score["model"], score["passed"]) for score in results.scores] == [
        ("openai:m1", 1),
        ("openai:m2", 1),
    ]
    assert len(Path("out.csv").read_text().splitlines()) == len(results.to_pandas()) + 1 == 5
    with pytest.raises(MoFaError, match="50%"):
        agent.map("in.csv", "say {{q}}", expect="right", min_pass=0.9)


def test_mistakes_and_budgets_stop_the_job(agent, fake):
    with pytest.raises(MoFaError.InvalidArgument, match="nmae"):
        agent.map([{"name": "Bo"}], "{{nmae}}")
    assert fake.requests() == []
    with pytest.raises(MoFaError, match="budget") as caught:
        agent.map(["a", "b", "c"], budget=1, concurrency=1)
    assert [result.error is None for result in caught.value.partial] == [True, False, False]


def test_no_rows_give_no_results(agent):
    assert agent.map([]) == []
    assert list(agent.map(pandas.DataFrame({"n": []}), "{{n}}").to_pandas()) == ["n"]


def test_no_models_means_the_agents_own(agent):
    assert [result.value for result in agent.map(["say a"], model=[])] == ["a"]


def test_a_file_that_cannot_say_how_to_read_it(agent):
    Path("in.csv").write_bytes("café\nthé\n".encode("cp1252"))
    results = agent.map("in.csv", "say {{column_1}}", encoding="windows-1252", no_header=True)
    assert [result.value for result in results] == ["café", "thé"]
    with pytest.raises(MoFaError.InvalidArgument, match="no_header does not apply"):
        agent.map(["a"], no_header=True)
