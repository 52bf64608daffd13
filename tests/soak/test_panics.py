"""A panic in one request fails that request alone."""

import json
from pathlib import Path

import pytest

import mofa
from tests.support import go_build


@pytest.fixture(scope="module")
def brittle_binary(tmp_path_factory) -> Path:
    return go_build("./tests/soak/testdata/brittle", tmp_path_factory.mktemp("brittle") / "brittle")


@pytest.fixture
def kernel(brittle_binary, start_kernel):
    kernel = start_kernel(command=[brittle_binary])
    yield kernel
    assert "survived it all" in kernel.execute("%chat --agent brittle it all").text


def test_in_a_custom_agent(kernel):
    assert kernel.execute("break", status="error").error == "RuntimeError: panic: in Execute"


def test_in_a_cell(kernel):
    kernel.execute("arm")
    assert "in Capabilities" in kernel.execute("%agent list", status="error").error


def test_in_a_member_of_a_team(kernel):
    kernel.execute("%agent new sound\n%team both parallel sound brittle")
    assert "in Execute" in kernel.execute("break", status="error").error


def test_in_a_tool_the_model_reads_it(kernel):
    answer = kernel.execute('%agent new boss --tools brittle\ncall brittle {"prompt": "break"}').text
    assert "panic: in Execute" in answer.partition("Result: ")[2]


def test_in_a_row_of_a_map(kernel):
    Path("rows.csv").write_text("word\none\nbreak\nthree\n")
    kernel.execute("%%map rows.csv --out out.jsonl\n{{word}}", status="error")
    one, broken, three = map(json.loads, Path("out.jsonl").read_text().splitlines())
    assert "survived one" in one.values()
    assert "panic: in Execute" in broken["error"]
    assert "survived three" in three.values()


def test_in_a_call_from_python(kernel):
    mofa.connect(kernel.connection_file)
    try:
        agent = mofa.get_agent("brittle")
        with pytest.raises(mofa.MoFaError, match="panic: in Execute"):
            agent.ask("break")
        agent.ask("arm")
        with pytest.raises(mofa.MoFaError, match="panic: in Capabilities"):
            agent.ask("anything")
        assert agent.ask("again") == "survived again"
    finally:
        mofa.disconnect()
