"""%load_ext mofa, in a real ipykernel."""

import pytest

from tests.support import PATIENCE


@pytest.fixture
def ipython(start_kernel):
    kernel = start_kernel("python3")
    kernel.execute("%load_ext mofa")
    return kernel


def test_prompts_arrive_unchanged(ipython, fake):
    lines = ["What is Rust?", "Is $x or {x} 5%?", "it's ''' (open", "ends in \\"]
    body = ">>> print(1)\n... more\n  %env A?\n"
    ipython.execute("x = 7\n" + "\n".join(f"%ask {line}" for line in lines))
    ipython.execute(f"%%ask\n{body}>>> end")
    ipython.execute("for x in 'ab':\n    %ask say {{x}}")
    assert fake.prompts() == [[line] for line in [*lines, f"{body}>>> end", "say a", "say b"]]
    assert ipython.execute("s = '''\n%chat no magic?\n'''\ns").text == r"'\n%chat no magic?\n'"
    assert "--temperature" in ipython.execute("%chat?").text


def test_display_errors_and_completion(ipython):
    run = ipython.execute("%chat slow 4 60", cell_id="a")
    assert run.data("text/markdown")[0].strip() == "1 2 3 4"
    assert any(message["msg_type"] == "update_display_data" for message in run.messages)
    failed = ipython.execute("%chat status 400", status="error")
    assert (failed.reply["ename"], len(failed.reply["traceback"])) == ("LLMError", 1)
    for code, whole in [("%session un", "%session undo"), ("%chat --temp", "%chat --temperature")]:
        reply = ipython.client.complete(code, reply=True, timeout=PATIENCE)["content"]
        assert [code[: reply["cursor_start"]] + match for match in reply["matches"]] == [whole]
    request = ipython.send("%chat hang", cell_id="b")
    ipython.until(request, lambda run: "Hanging" in run.text)
    ipython.manager.interrupt_kernel()
    stopped = ipython.collect(request).reply
    assert (stopped["ename"], stopped["traceback"]) == ("KeyboardInterrupt", ["Interrupted."])
    assert "Hanging" in ipython.execute("%session show").text


def test_the_users_namespace(ipython, fake):
    ipython.execute(
        "import pandas\ndf = pandas.DataFrame({'n': range(100)})\ndef rows():\n    return len(df)"
    )
    ipython.execute("%tool add rows python\n%ask --into answer call rows {}\n%ask {{df}}")
    assert fake.prompts()[-1] == ["n\n" + "".join(f"{n}\n" for n in range(100))]
    assert ipython.execute("answer").text == "'Result: 100'"
    ipython.execute("def rows(step: int):\n    return len(df) // step")
    assert "Result: 50" in ipython.execute('%ask call rows {"step": 2}').text
    ipython.execute("%%ask no body")
    assert fake.prompts()[-1] == ["no body"]
    ipython.execute("%%tool\ndef first():\n    return df.n[0]")
    assert "Result: 0" in ipython.execute("%ask call first {}").text
    run = ipython.execute('%ask call python {"code": "print(answer); df.n.sum() + 0.5"}', answers=["y"])
    assert "Run python" in run.questions[0]["prompt"]
    assert "4950.5" in run.text


def test_the_model_sees_what_the_notebook_shows(ipython, fake):
    def last_request(cell, cell_id, **options):
        ipython.execute(cell, cell_id=cell_id, **options)
        return fake.prompts()[-1]

    assert last_request("%chat A1\n%chat A2", "a") == ["A1", "A2"]
    assert last_request("%chat B", "b") == ["A1", "A2", "B"]
    assert last_request("%chat new A", "a") == ["new A"]
    assert last_request("%chat C", "c") == ["new A", "B", "C"]
    ipython.execute("'once a prompt'", cell_id="b")
    ipython.execute("'plain Python'", cell_id="d", deleted=["a"])
    assert last_request("%chat E", "e") == ["C", "E"]
