"""The user's type decides whether an answer will do, while the model can still mend it."""

import asyncio
import csv
import datetime
from dataclasses import dataclass
from decimal import Decimal

import pytest
from pydantic import BaseModel, ConfigDict, field_validator

import mofa
from mofa import MoFaError

pytestmark = pytest.mark.filterwarnings("ignore::mofa.MoFaWarning")


class Batch(BaseModel):
    loaves: int

    @field_validator("loaves")
    @classmethod
    def by_the_dozen(cls, loaves):
        assert loaves % 12 == 0, "bake by the dozen"
        return loaves


@dataclass
class Tray:
    loaves: int

    def __post_init__(self):
        if self.loaves % 12:
            raise ValueError("bake by the dozen")


def says(fake, *texts):
    fake.script([{"text": text} for text in texts])


@pytest.mark.parametrize("kind", [Batch, Tray])
def test_a_refusal_goes_back_to_the_model_and_stays_out_of_the_history(agent, fake, kind):
    says(fake, '{"loaves": 5}', '{"loaves": 12}', '{"loaves": 5}', '{"loaves": 24}', *['{"loaves": 7}'] * 3)
    assert agent.chat("How many?", schema=kind) == kind(loaves=12)
    assert "bake by the dozen" in fake.prompts()[-1][-1]
    assert asyncio.run(agent.ask_async("Again?", schema=kind | None)) == kind(loaves=24)
    with pytest.raises(MoFaError.LLMError, match="bake by the dozen"):
        agent.chat("And now?", schema=kind)
    assert [m.content for m in agent.get_history()] == ["How many?", '{"loaves": 12}']


def test_every_kind_of_agent_is_held_to_the_type(agent, builder, fake):
    says(fake, 'Final Answer: {"loaves": 5}', 'Final Answer: {"loaves": 12}')
    assert mofa.ReActAgent("solver").ask("How many?", schema=Tray) == Tray(12)
    says(fake, "a draft", '{"loaves": 5}', '{"loaves": 12}')
    assert mofa.Team("both", "chain", [agent, builder.build()]).ask("How many?", schema=Tray) == Tray(12)

    class Stubborn(mofa.Agent):
        def execute(self, input, ctx):
            return {"loaves": 5}

    stubborn = Stubborn()
    with pytest.raises(MoFaError, match="bake by the dozen"):
        stubborn.chat("How many?", schema=Tray)
    assert stubborn.get_history() == []


def test_a_refused_row_has_its_error_in_the_file_and_is_asked_for_again(agent, fake):
    def run():
        results = agent.map(["a", "b"], schema=Batch, out="out.csv", concurrency=1)
        with open("out.csv", newline="") as file:
            return [result.value for result in results], list(csv.DictReader(file))

    says(fake, '{"loaves": 12}', *['{"loaves": 5}'] * 3, '{"loaves": 24}')
    values, rows = run()
    assert (values, rows[1]["loaves"]) == ([Batch(loaves=12), None], "")
    assert "bake by the dozen" in rows[1]["error"]
    values, rows = run()
    assert (values, rows[1]["error"]) == ([Batch(loaves=12), Batch(loaves=24)], "")


def test_dates_and_decimals(agent, fake):
    class Bill(BaseModel):
        model_config = ConfigDict(strict=True)
        due: datetime.date
        total: Decimal

    says(fake, '{"due": "2027-02-30", "total": "1.10"}', '{"due": "2027-02-28", "total": "1.10"}')
    assert agent.ask("Bill?", schema=Bill) == Bill(due=datetime.date(2027, 2, 28), total=Decimal("1.10"))


def test_a_validator_runs_once_for_an_answer_and_its_own_bug_is_not_the_models(agent, fake):
    seen = []

    @dataclass
    class Name:
        text: str

        def __post_init__(self):
            seen.append(self.text)
            if self.text == "bug":
                self.text.no_such_method()

    says(fake, '{"text": "Bo"}', '{"text": "bug"}')
    assert (agent.ask("Who?", schema=Name).text, seen) == ("Bo", ["Bo"])
    with pytest.raises(MoFaError, match="AttributeError"):
        agent.ask("Who?", schema=Name)
    assert len(fake.requests()) == 2


def test_a_schema_bars_no_tool_until_the_model_has_answered_in_prose(builder, fake):
    agent = builder.add_tool(lambda: 12, "count").build()
    call = {"calls": [{"name": "count", "arguments": {}}]}
    fake.script([call, {"text": '{"loaves": 5}'}, {"text": "Twelve."}, {"text": '{"loaves": 12}'}])
    assert agent.ask("How many?", schema=Tray) == Tray(12)
    assert ["response_format" in request["body"] for request in fake.requests()] == [
        False,
        False,
        False,
        True,
    ]
