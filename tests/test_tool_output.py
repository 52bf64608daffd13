"""What `shell` and `python` print reaches the model and the user, however the call ends."""

import json
import re
from pathlib import Path

import pytest

from tests.support import wait_for

PRINT_AND_WAIT = {
    "shell": {"command": "echo step $((40 + 2)); touch started; exec sleep 600"},
    "python": {"code": "import time; print('step', 40 + 2); open('started', 'w').close(); time.sleep(600)"},
}


@pytest.fixture
def kernel(notebook_kernel):
    notebook_kernel.execute("%tool add shell python\n%tool allow shell python")
    return notebook_kernel


def call(kernel, fake, name: str, arguments: dict) -> str:
    fake.script([{"calls": [{"name": name, "arguments": arguments}]}, {"text": "done"}])
    return kernel.send("work")


def last_result(fake) -> str:
    return [m["content"] for m in fake.requests()[-1]["body"]["messages"] if m["role"] == "tool"][-1]


def stop_once_started(kernel, cell: str):
    wait_for(Path("started").exists, "the tool to start")
    Path("started").unlink()
    kernel.manager.interrupt_kernel()
    return kernel.collect(cell)


@pytest.mark.parametrize("name", PRINT_AND_WAIT)
def test_a_stopped_call(kernel, fake, name):
    assert "step 42" in stop_once_started(kernel, call(kernel, fake, name, PRINT_AND_WAIT[name])).text
    kernel.execute("go on")
    assert re.fullmatch(r"(?s).*interrupted by the user.*\nstep 42\n", last_result(fake))
    by_hand = kernel.send(f"%tool call {name} {json.dumps(PRINT_AND_WAIT[name])}")
    assert "step 42" in stop_once_started(kernel, by_hand).text


@pytest.mark.parametrize("name", PRINT_AND_WAIT)
def test_a_call_that_passes_its_deadline(kernel, fake, name):
    kernel.execute("%%python\n'so that starting takes none of the time'")
    kernel.execute("%env MOFA_TOOL_TIMEOUT=1")
    run = kernel.collect(call(kernel, fake, name, PRINT_AND_WAIT[name]))
    assert re.fullmatch(r"(?s).*stopped at its deadline.*\nstep 42\n", last_result(fake))
    assert "step 42" in "".join(run.data("text/html"))


def test_python_that_dies(kernel, fake):
    code = "import os, time; print('step', 40 + 2, flush=True); time.sleep(0.5); os._exit(3)"
    kernel.collect(call(kernel, fake, "python", {"code": code}))
    assert re.search(r"step 42\n.*exit status 3", last_result(fake))


@pytest.mark.parametrize("name", ["shell", "python"])
def test_a_long_output_has_its_true_end_and_size_and_no_part_of_a_key(kernel, fake, name):
    key = "sk-" + "Qz9" * 400
    kernel.execute(f"%env MY_API_KEY={key}")
    text = "first\n" + f"{key},{'.' * 100}" * 5000 + "last\n"
    Path("long.txt").write_text(text)
    code = "for piece in open('long.txt').read().split('.'): print(piece, end='.' * ('last' not in piece))"
    arguments = {"command": "cat long.txt"} if name == "shell" else {"code": code}
    kernel.collect(call(kernel, fake, name, arguments))
    result = last_result(fake)
    assert result.startswith("first\n")
    assert result.endswith("last\n")
    assert f" of {len(text)} bytes are left out" in result
    assert "Qz" not in result
