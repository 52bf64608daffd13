"""JupyterLab in Chromium. What a cell sees is checked on the requests that the provider got."""

import shutil
import uuid
from pathlib import Path

import nbformat
import pytest
from playwright.sync_api import expect

from tests.support import environment
from tests.support.lab import CHROMIUM, open_lab
from tests.support.notebooks import new_notebook, read, shown

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="Chromium is not on PATH")


@pytest.fixture(scope="module")
def window(tmp_path_factory, mofa_binary, kernel_prefix, shared_fake):
    """One server, store and browser for all of these tests, as a user has for all notebooks."""
    with pytest.MonkeyPatch.context() as patch:
        environment.isolate(
            patch, tmp_path_factory.mktemp("state"), mofa_binary, kernel_prefix, shared_fake.url
        )
        with open_lab(tmp_path_factory.mktemp("lab")) as lab:
            yield lab


@pytest.fixture
def lab(window):
    yield window
    window.close()


@pytest.fixture
def name() -> str:
    return f"{uuid.uuid4().hex}.ipynb"


@pytest.fixture
def create(lab, name):
    """Saves a new notebook with these cells, and opens it."""

    def create(*sources: str, kernel="mofa") -> Path:
        notebook = new_notebook(*sources, kernel=kernel)
        for cell in notebook.cells:
            cell.id = str(uuid.uuid4())  # as JupyterLab makes them
        nbformat.write(notebook, lab.root / name)
        lab.open(name)
        return lab.root / name

    return create


@pytest.fixture(params=["%agent set --temperature 0", "%session use {name}", "%session new {name}"])
def setup(request, name) -> str:
    """Each way in which a notebook's first cell can leave its session."""
    return request.param.format(name=Path(name).stem)


def test_a_reply_streams_until_the_stop_button(lab, create, fake):
    create("hang", "queued")
    lab.page.evaluate("() => { jupyterapp.commands.execute('notebook:run-all-cells') }")
    expect(lab.output(0)).to_contain_text("Hanging")
    lab.press("notebook:interrupt-kernel")
    expect(lab.output(0)).to_contain_text("Interrupted")
    expect(lab.output(0)).to_contain_text("Hanging")
    lab.append("next")
    assert fake.prompts() == [["hang"], ["hang", "next"]]


def test_a_streamed_reply_is_rendered_and_saved_once(lab, create):
    reply = "**Bold**, $5 and $10, $x^2$, <img src=x.png onerror=alert(1)> and `a<b`"
    path = create(f"say {reply}", "slow 30 20")
    lab.run_all()
    expect(lab.output(0).locator("strong")).to_have_text("Bold")
    expect(lab.output(0).locator("mjx-container")).to_have_count(1)
    expect(lab.output(0)).to_contain_text("$5 and $10")
    expect(lab.output(0).locator("code")).to_have_text("a<b")
    expect(lab.output(0).locator("img")).to_have_count(0)
    lab.save()
    assert shown(read(path), "text/markdown")[1:] == ["".join(f"{i + 1} " for i in range(30))]


def test_a_tool_call_asks_and_folds_away(lab, create):
    create('%tool add shell\ncall shell {"command": "echo $((6 * 7))"}')
    lab.start(0)
    expect(lab.output(0)).to_contain_text("[y]es once")
    lab.output(0).locator(".jp-Stdin-input").fill("y")
    lab.page.keyboard.press("Enter")
    expect(lab.output(0)).to_contain_text("Result: 42")

    result = lab.output(0).locator("details pre").last
    expect(result).to_be_hidden()
    lab.output(0).locator("summary").click()
    expect(result).to_be_visible()
    expect(result).to_contain_text("42")


def test_a_trace_unfolds_to_what_was_sent(lab, create):
    prompt = 'call calculator {"expression": "6*7"}'
    create(f"%agent set -T calculator -s '<img src=x.png>'\n{prompt}", "%trace")
    lab.run_all()
    steps = lab.output(1).locator("details")
    expect(steps.locator("summary")).to_contain_text(["agent", "model", "tool calculator", "model"])

    sent = steps.last.locator("pre")
    expect(sent.first).to_be_hidden()
    steps.last.locator("summary").click()
    expect(sent.first).to_be_visible()
    expect(sent).to_contain_text(["<img src=x.png>", prompt, "42", "Result: 42"])
    expect(lab.output(1).locator("img")).to_have_count(0)


def test_the_conversation_outlasts_a_restart(lab, create, fake):
    create("A")
    lab.run_all()
    lab.restart()
    lab.append("B")
    assert fake.prompts() == [["A"], ["A", "B"]]


@pytest.mark.parametrize(
    ("kernel", "first", "magic"), [("mofa", "%session", ""), ("python3", "%load_ext mofa", "%chat ")]
)
def test_an_edited_cell_replaces_its_turn(lab, create, fake, kernel, first, magic):
    create(first, f"{magic}A", f"{magic}B", kernel=kernel)
    lab.run_all()
    lab.edit(1, f"{magic}new A")
    lab.run(1)
    expect(lab.output(1)).to_contain_text("1 later turn")
    lab.append(f"{magic}C")
    assert fake.prompts() == [["A"], ["A", "B"], ["new A"], ["new A", "B", "C"]]

    lab.append("%session context")
    expect(lab.output(4)).to_contain_text("You said: new A")
    expect(lab.output(4)).not_to_contain_text("You said: A")
    lab.append("%session show --all")
    expect(lab.output(5)).to_contain_text("You said: A")


def test_a_deleted_cell_leaves_the_context(lab, create, fake):
    create("A", "B", "C")
    lab.run_all()
    lab.select(1)
    lab.command("notebook:delete-cell")
    lab.append("D")
    assert fake.prompts()[-1] == ["A", "C", "D"]


def test_restart_and_run_all_sends_what_a_first_run_did(lab, create, fake, setup):
    create(setup, "A", "B")
    lab.run_all()
    lab.restart_and_run_all()
    lab.append("C")
    assert fake.prompts() == [["A"], ["A", "B"], ["A"], ["A", "B"], ["A", "B", "C"]]


def test_a_notebook_is_remembered_the_next_day(lab, create, fake, name, setup):
    path = create(setup, "A", "B")
    lab.run_all()
    lab.save()
    lab.close()

    lab.open(name)
    lab.append("C")
    assert fake.prompts()[-1] == ["A", "B", "C"]
    lab.save()
    lab.append("never saved")
    lab.close()

    lab.open(path.rename(path.with_name(f"renamed-{name}")).name)
    lab.run(0)
    lab.append("D")
    assert fake.prompts()[-1] == ["A", "B", "C", "D"]


def test_a_new_notebook_under_an_old_name_starts_empty(lab, create, fake):
    create("A")
    lab.run_all()
    lab.close()
    create("B")
    lab.run_all()
    assert fake.prompts() == [["A"], ["B"]]


def test_a_copy_never_changes_the_original(lab, create, fake, name, setup):
    path = create(setup, "A", "B")
    lab.run_all()
    lab.close()

    lab.open(shutil.copy(path, path.with_name(f"copy-{name}")).name)
    lab.edit(1, "the copy's A")
    lab.run(0)
    lab.run(1)
    lab.append("the copy's C")
    assert fake.prompts()[-1] == ["the copy's A", "B", "the copy's C"]
    lab.close()

    lab.open(name)
    lab.append("C")
    assert fake.prompts()[-1] == ["A", "B", "C"]


def test_saved_cells_count_in_their_order_on_the_page(lab, create, fake, name):
    create("A", "B", "C")
    lab.run_all()
    lab.rename(f"renamed-{name}")
    lab.select(2)
    lab.command("notebook:move-cell-up")
    lab.insert(1, "inserted")
    lab.save()
    lab.run(1)
    lab.append("D")
    assert fake.prompts()[-2:] == [["A", "inserted"], ["A", "inserted", "C", "B", "D"]]


def test_the_same_rule_holds_in_ipython(lab, create, fake, name):
    create("%load_ext mofa", "%chat A", "%chat B", "%chat C", kernel="python3")
    lab.run_all()
    lab.restart_and_run_all()
    assert fake.prompts() == [["A"], ["A", "B"], ["A", "B", "C"]] * 2

    lab.select(2)
    lab.command("notebook:delete-cell")
    lab.append("%chat D")
    assert fake.prompts()[-1] == ["A", "C", "D"]

    lab.select(3)
    lab.command("notebook:move-cell-up")
    lab.save()
    lab.close()
    lab.open(name)
    lab.run(0)
    lab.append("%chat E")
    assert fake.prompts()[-1] == ["A", "D", "C", "E"]


def test_turns_from_elsewhere_are_left_alone(lab, create, fake, name, cli):
    session = Path(name).stem
    create(f"%session use {session}", "A")
    cli("chat", "--session", session, "from the terminal", env={"MOFA_HOME": lab.mofa_home})
    lab.run_all()
    lab.edit(1, "new A")
    lab.restart_and_run_all()
    assert fake.prompts()[-1] == ["from the terminal", "new A"]


def test_run_all_replays_what_was_on_screen(lab, create, fake):
    path = create("%replay off", "count", "count", "%ask count")
    lab.run_all()
    lab.run(2)
    lab.save()
    on_screen = shown(read(path), "text/markdown")
    fake.reset()

    lab.edit(0, "%replay on")
    lab.restart_and_run_all()
    lab.save()
    assert fake.requests() == []
    assert shown(read(path), "text/markdown") == on_screen
    expect(lab.output(3)).to_contain_text("replayed")
