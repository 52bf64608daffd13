"""The kernel, as jupyter_client sees it."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import nbformat
import pexpect
import psutil
import pytest

from tests.support import PATIENCE, has_ended, wait_for
from tests.support.environment import API_KEY, MODEL
from tests.support.notebooks import execute, new_notebook

WRITE = 'call write_file {"path": "note.txt", "content": "hello"}'


@pytest.fixture(params=["tcp", "ipc"])
def kernel(request, start_kernel):
    """A kernel on each transport."""
    return start_kernel(transport=request.param)


def ask(kernel, request: str, *args, **options) -> dict:
    return getattr(kernel.client, request)(*args, reply=True, timeout=PATIENCE, **options)["content"]


def test_a_conversation_carries_on(kernel, fake):
    first = kernel.execute("I am Ada")
    kernel.execute("Who am I?")
    assert first.data("text/markdown") == ["You said: I am Ada"]
    assert MODEL in first.text
    assert fake.prompts() == [["I am Ada"], ["I am Ada", "Who am I?"]]
    assert fake.requests()[0]["headers"]["authorization"] == f"Bearer {API_KEY}"


def test_a_prompt_arrives_as_typed(notebook_kernel, fake):
    prompt = "% of {k:v for k,v in d}, $10, ${HOME}, {{x}}, it's 5%? 你好 🙂"
    notebook_kernel.execute(prompt)
    assert fake.prompts() == [[prompt]]


def test_completion_counts_code_points(kernel):
    assert "%session" in ask(kernel, "complete", "%ses")["matches"]
    code = "%agent new a --system 🙂🙂 --temp"
    completion = ask(kernel, "complete", code)
    assert completion["matches"] == ["--temperature"]
    assert code[completion["cursor_start"] : completion["cursor_end"]] == "--temp"


def test_inspection(kernel):
    assert "%session fork" in ask(kernel, "inspect", "%session", 4)["data"]["text/plain"]
    assert not ask(kernel, "inspect", "a plain prompt", 4)["found"]


def test_history(kernel):
    for prompt in ("one", "two", "three"):
        kernel.execute(prompt)
    history = ask(kernel, "history", hist_access_type="tail", n=2)["history"]
    assert [(count, code) for _, count, code in history] == [(2, "two"), (3, "three")]


def test_a_long_stream_is_one_output_in_few_messages(notebook_kernel):
    run = notebook_kernel.execute("chunks 20000", cell_id="a")
    assert [text.split() for text in run.data("text/markdown")] == [["word"] * 20000]
    assert len(run.messages) < 1000  # Jupyter Server drops what exceeds 1,000 a second


def test_approval_once_no_and_always(kernel):
    note = Path("note.txt")
    kernel.execute("%tool add write_file")

    declined = kernel.execute(WRITE, answers=["n"])
    assert "write_file" in declined.questions[0]["prompt"]
    assert "note.txt" in declined.questions[0]["prompt"]
    assert "declined" in declined.text
    assert not note.exists()

    for answers in (["y"], ["a"], []):
        assert len(kernel.execute(WRITE, answers=answers).questions) == len(answers)
        assert note.read_text() == "hello"
        note.unlink()


def test_approval_fails_at_once_without_stdin(kernel):
    run = kernel.execute(f"%tool add write_file\n{WRITE}", status="error")
    assert run.error.startswith("ToolError")
    assert "%tool allow write_file" in run.error
    assert not Path("note.txt").exists()
    kernel.execute("the next request is valid")


def test_an_open_question_can_be_interrupted(notebook_kernel):
    cell = notebook_kernel.send(f"%tool add write_file\n{WRITE}", allow_stdin=True)
    notebook_kernel.until(cell, lambda run: run.questions)
    notebook_kernel.manager.interrupt_kernel()
    assert notebook_kernel.collect(cell).reply["ename"] == "KeyboardInterrupt"
    assert not Path("note.txt").exists()
    notebook_kernel.execute("the next request is valid")


@pytest.mark.parametrize("way", ["message", "signal"])
def test_interrupt_keeps_the_partial_reply_and_aborts_the_queue(kernel, fake, way):
    hanging = kernel.send("hang", cell_id="a")
    queued = [kernel.send(f"queued {i}") for i in range(3)]
    kernel.until(hanging, lambda run: "Hanging" in run.text)
    ask(kernel, "kernel_info")  # answered only after the kernel has read the cells before it

    if way == "message":
        kernel.manager.interrupt_kernel()
    else:
        os.kill(kernel.pid, signal.SIGINT)

    assert kernel.collect(hanging).reply["ename"] == "KeyboardInterrupt"
    assert [kernel.collect(cell).status for cell in queued] == ["aborted"] * 3
    kernel.execute("next", cell_id="b")
    assert fake.prompts() == [["hang"], ["hang", "next"]]
    assert "Hanging" in fake.requests()[-1]["body"]["messages"][-2]["content"]


def test_an_idle_interrupt_does_nothing(notebook_kernel):
    os.kill(notebook_kernel.pid, signal.SIGINT)
    assert ask(notebook_kernel, "kernel_info")["status"] == "ok"
    assert notebook_kernel.manager.is_alive()


@pytest.mark.parametrize(("stop_on_error", "status"), [(True, "aborted"), (False, "ok")])
def test_a_failure_aborts_the_queue_if_asked(notebook_kernel, stop_on_error, status):
    kernel = notebook_kernel
    failing = kernel.send("%env ask UNSET_NAME\nstatus 400", allow_stdin=True, stop_on_error=stop_on_error)
    queued = kernel.send("queued")
    kernel.until(failing, lambda run: run.questions)
    ask(kernel, "kernel_info")
    kernel.client.input("any value")
    assert kernel.collect(failing).error.startswith("LLMError")
    assert kernel.collect(queued).status == status


def test_shutdown_in_mid_reply_ends_the_process(kernel):
    kernel.until(kernel.send("hang", cell_id="a"), lambda run: "Hanging" in run.text)
    reply = kernel.client.shutdown(restart=True, reply=True, timeout=PATIENCE)
    assert reply["content"] == {"status": "ok", "restart": True}
    assert kernel.manager.provisioner.process.wait(PATIENCE) == 0


def test_the_kernel_ends_with_its_parent():
    launcher = (
        "from jupyter_client.manager import start_new_kernel\n"
        "manager, client = start_new_kernel(kernel_name='mofa')\n"
        "print(manager.provisioner.pid, flush=True)\n"
        "input()"
    )
    with subprocess.Popen([sys.executable, "-c", launcher], stdin=-1, stdout=-1) as parent:
        kernel = psutil.Process(int(parent.stdout.readline()))
        parent.kill()
    wait_for(lambda: has_ended(kernel), "the orphaned kernel to end")


def test_a_key_is_never_echoed(notebook_kernel, fake):
    kernel = notebook_kernel
    typed, asked = "sk-typed-0123456789abcdef", "sk-asked-0123456789abcdef"
    runs = [
        kernel.execute(f"%env OPENAI_API_KEY={typed}"),
        kernel.execute("one"),
        kernel.execute("%env ask OPENAI_API_KEY --again", answers=[asked]),
        kernel.execute("two"),
        kernel.execute("%env"),
    ]
    assert [r["headers"]["authorization"] for r in fake.requests()] == [f"Bearer {typed}", f"Bearer {asked}"]
    assert runs[2].questions[0]["password"]
    assert "OPENAI_API_KEY" in runs[4].text
    shown = repr(runs) + repr(ask(kernel, "history", hist_access_type="tail", n=10))
    assert typed not in shown
    assert asked not in shown


def test_a_key_that_a_provider_repeats_is_written_nowhere(fake, mofa_home):
    fake.script([{"text": "fine"}, {"status": 401, "body": {"error": {"message": f"Wrong key: {API_KEY}"}}}])
    exports = [f"%session export out.{kind}" for kind in ("md", "jsonl", "ipynb")]
    notebook = execute(new_notebook("one", "two", *exports, "%replay save tape.jsonl"), allow_errors=True)
    nbformat.write(notebook, "saved.ipynb")

    assert "Wrong key" in notebook.cells[1].outputs[-1].evalue
    written = [path for folder in (Path(), mofa_home) for path in folder.iterdir()]
    assert {"out.md", "out.jsonl", "out.ipynb", "tape.jsonl", "mofa.db"} <= {path.name for path in written}
    assert [path for path in written if API_KEY.encode() in path.read_bytes()] == []


def test_a_terminal_conversation_carries_on_in_a_notebook(cli, notebook_kernel, fake):
    cli("chat", "--session", "trip", "from the terminal")
    notebook_kernel.execute("%session use trip\nfrom the notebook", cell_id="a")
    assert fake.prompts()[-1] == ["from the terminal", "from the notebook"]


def test_jupyter_console_shows_a_whole_reply_once():
    arguments = ["-m", "jupyter_console", "--kernel", "mofa", "--simple-prompt", "--no-confirm-exit"]
    with pexpect.spawn(sys.executable, arguments, encoding="utf-8", timeout=PATIENCE) as console:
        console.expect_exact("In [1]:")
        console.sendline("slow 8 60")
        console.expect_exact("In [2]:")
        shown = console.before
        console.sendeof()
        console.expect(pexpect.EOF)
    assert "1 2 3 4 5 6 7 8" in shown
    assert shown.count("1 2") == 1
