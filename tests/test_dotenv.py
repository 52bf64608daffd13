"""`%env load` reads a file as python-dotenv does."""

import ast
import random
from pathlib import Path

import dotenv
import pytest
from dotenv.parser import parse_stream

# In these files, @ stands for a prefix that is new for each, so that one kernel can load them all.
FILES = [
    "@A=made$42-up\n@B=$FROM_SHELL\n@C=${FROM_SHELL}/x\n@D=${@A}${@NONE}",
    "@EMPTY=\n@A=${@NONE:-b}\n@B=${FROM_SHELL:-b}\n@C=${@EMPTY:-b}\n@D=${FROM_SHELL:b}",
    r"""@A='it\'s \n ${FROM_SHELL}'""" + "\n" + r'''@B="a\tb \"c\" \d \\"''' + "\n@C=C:\\new\\table",
    "export @A=1\n  export   @B = two words  \n'@C'=3\n@ALONE\n@A=again",
    "# note\n@A=a#b\n@B=a # note\n@C='a # b' # note\n@D= # note\n@E=#b",
    "\ufeff@A=\"one\r\ntwo\"\r\n@B=é語\r\n\r\n@C='\n'\r@D=last",
]
PIECES = [*"a $:-{}#=\\'\"\t\n\ré\xa0", "\r\n", "\\n", " #", "${", ":-", "${FROM_SHELL}", "${@A}", "${@Z:-d}"]


def random_file(rng: random.Random) -> str:
    lines = []
    for name in "ABC"[: rng.randint(1, 3)]:
        quote = rng.choice(["", "", "'", '"'])
        value = "".join(rng.choices(PIECES, k=rng.randrange(6)))
        lines.append(
            f"{rng.choice(['', ' ', 'export '])}@{name}{rng.choice(['=', ' = '])}{quote}{value}{quote}"
        )
    return "\n".join(lines)


def test_against_python_dotenv(start_kernel, monkeypatch):
    monkeypatch.setenv("FROM_SHELL", "made-up")
    kernel, rng, expected = start_kernel(), random.Random(1), {}
    for number, text in enumerate(FILES + [random_file(rng) for _ in range(400)]):
        Path(".env").write_bytes(text.replace("@", f"T{number}_").encode())
        with open(".env", encoding="utf-8") as file:
            readable = not any(binding.error for binding in parse_stream(file))
        assert readable or text not in FILES
        values = dotenv.dotenv_values(".env") if readable else {}
        if not all(name.startswith(f"T{number}_") for name, value in values.items() if value is not None):
            continue  # a line break has made up a name, which other files would share
        run = kernel.collect(kernel.send("%env load", stop_on_error=False))
        assert (run.status == "ok") == readable, repr(text)
        expected |= {name: value for name, value in values.items() if value is not None}
    show = "import os; print({k: v for k, v in os.environ.items() if k[0] == 'T' and k[1].isdigit()})"
    assert ast.literal_eval(kernel.execute(f"%%python\n{show}").text) == expected
    assert len(expected) > 300


@pytest.mark.parametrize(("written", "sent"), [("", "from-the-shell"), ("from-the-file", "from-the-file")])
def test_only_a_value_replaces_a_key(start_kernel, monkeypatch, fake, written, sent):
    monkeypatch.setenv("OPENAI_API_KEY", "from-the-shell")
    Path(".env").write_text(f"OPENAI_API_KEY={written}\n")
    run = start_kernel().execute("%env load\nhello")
    assert ("left alone: OPENAI_API_KEY" in run.text) == (not written)
    assert fake.requests()[-1]["headers"]["authorization"] == f"Bearer {sent}"


def test_an_error_names_the_line_and_sets_nothing(notebook_kernel):
    Path(".env").write_text("FIRST=1\n\nSECOND='private words\n")
    error = notebook_kernel.execute("%env load", status="error").error
    assert error == "ConfigError: .env: line 3 has a quote that is not closed; nothing was set"
    assert "not set" in notebook_kernel.execute("%env FIRST").text
