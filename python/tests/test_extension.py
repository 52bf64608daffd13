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


def test_a_magic_in_a_function_sees_that_functions_variables(ipython, fake):
    ipython.execute("city, country = 'Oslo', 'Norway'\ndef visit(city):\n    %ask {{city}}, {{country}}")
    ipython.execute("visit('Bergen')\n%ask {{city}}")
    assert fake.prompts() == [["Bergen, Norway"], ["Oslo"]]
    assert "There is no variable ctiy" in ipython.execute("%ask {{ctiy}}").text
    assert "hides" in ipython.execute("def f(city):\n    %ask --into city hi\nf(1)").text


def test_paths_into_variables(ipython, fake):
    ipython.execute(
        "import pandas\n"
        "df = pandas.DataFrame({'kg': [5, 7], 'kg.0': ['dotted', 'name'], 'shop': ['a', 'b']})\n"
        "sums = df.groupby('shop').agg({'kg': ['sum']})\n"
        "class Shop:\n    def __init__(self):\n        self.staff, self.oven = [{'name': 'Bo'}], object()\n"
        "shop, lines = Shop(), iter('ab')"
    )
    for path, want in {
        "df.kg": "[5,7]",
        "df.kg[-1]": "7",
        "df.kg.0": '["dotted","name"]',
        "sums.kg.sum.b": "7",
        "sums.shop": '["a","b"]',
        "shop.staff.0.name": "Bo",
    }.items():
        ipython.execute("%ask {{" + path + "}}")
        assert fake.prompts()[-1] == [want]
    ipython.execute("%%map df --limit 1\n{{kg.0}} by {{shop}} of {{sums.kg.sum.a}}")
    assert fake.prompts()[-1] == ["dotted by a of 5"]
    for path, named in {
        "df.kilos": "{{df.kilos}} leads nowhere: df has only kg, kg.0, shop",
        "shop.oven": "shop.oven cannot be sent: a value of type object",
        "shop": "__main__.Shop",
        "lines": "can be read only once",
    }.items():
        assert named in ipython.execute("%ask {{" + path + "}}", status="error").error


def test_the_users_function_is_the_tool_of_its_name(ipython):
    ipython.execute("from datetime import datetime\ndef fetch():\n    return 'mine'\ndef f():\n    return 7")
    assert "takes the place of the built-in" in ipython.execute("%tool add fetch datetime").text
    assert "Result: mine" in ipython.execute("%ask call fetch {}").text
    assert "UTC" in ipython.execute("%ask call datetime {}").text
    assert "Result: 7" in ipython.execute("%ask --tools f call f {}").text
    ipython.execute("def g():\n    return 8\n%agent new other --tools g")
    assert "Result: 8" in ipython.execute("%ask call g {}").text
