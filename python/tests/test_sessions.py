import json
import re
from pathlib import Path

import pytest

import mofa
from mofa import MoFaError, Session, SessionManager


def contents(session):
    return [message.content for message in session.get_history(100)]


def test_messages_and_metadata():
    manager = SessionManager.new_in_memory()
    session = manager.get_or_create("visitor")
    assert session.is_empty()
    for role in ("system", "user", "critic"):
        session.add_message(role, f"from {role}")
    assert [m.role for m in session.get_history(max_messages=2)] == ["user", "critic"]
    assert session.get_history(0) == []
    assert re.fullmatch(r"\d{4}-.*T.*\+00:00", session.get_history(1)[0].timestamp)
    session.set_metadata("who", '"Bo"')
    session.set_metadata("likes", '{"tea": true}')
    with pytest.raises(MoFaError.InvalidArgument):
        session.set_metadata("who", "Bo")
    assert [session.get_metadata(key) for key in ("who", "likes", "none")] == ['"Bo"', '{"tea":true}', None]
    assert session.message_count() == 3
    session.clear()
    assert (session.message_count(), session.get_metadata("who")) == (0, '"Bo"')
    assert repr(session) == "<Session 'visitor' in memory>"
    assert (manager.list_sessions(), SessionManager.new_in_memory().list_sessions()) == (["visitor"], [])
    assert [manager.delete_session("visitor"), manager.delete_session("visitor")] == [True, False]
    assert manager.get_session("visitor") is None
    with pytest.raises(MoFaError.InvalidArgument):
        manager.get_or_create("")


def test_stored_sessions_are_live_and_outlast_the_kernel():
    manager = SessionManager.new_with_storage("work")
    for key in ("a.b", "a/b"):
        manager.get_or_create(key).add_message("user", key)
    alone = Session("alone")
    alone.add_message("user", "kept")
    alone.set_metadata("n", "1")
    manager.save_session(alone)
    manager.save_session(manager.get_session("a.b"))
    mofa.disconnect()
    again = SessionManager.new_with_storage("work")
    assert {key: contents(again.get_session(key)) for key in again.list_sessions()} == {
        "a.b": ["a.b"],
        "a/b": ["a/b"],
        "alone": ["kept"],
    }
    assert again.get_session("alone").get_metadata("n") == "1"
    assert Path("work/mofa.db").exists()


def test_old_session_files_are_taken_in_once():
    header = {"key": "old/one", "created_at": "2026-01-02T03:04:05+00:00", "metadata": {}}
    message = {"role": "user", "content": "hello", "timestamp": "2026-01-02T03:04:06Z"}
    file = Path("work/sessions/old_one.jsonl")
    file.parent.mkdir(parents=True)
    file.write_text(text := f"{json.dumps(header)}\n{json.dumps(message)}")
    SessionManager.new_with_storage("work").get_session("old/one").add_message("assistant", "hi")
    assert contents(SessionManager.new_with_storage("work").get_session("old/one")) == ["hello", "hi"]
    assert file.read_text() == text
    Path("work/sessions/bad.jsonl").write_text(text + "\n{")
    with pytest.raises(MoFaError.SessionError, match="line 3"):
        SessionManager.new_with_storage("work")


def test_tenants_and_users_are_isolated(builder):
    builder.set_session_id("help")
    builder.set_tenant_id("t1").set_user_id("u1").build().chat("private")
    assert len(builder.build().get_history()) == 2
    assert builder.set_user_id("u2").build().get_history() == []
    assert builder.set_tenant_id("t2").set_user_id("u1").build().get_history() == []
    assert SessionManager.open("t1", "u1").list_sessions() == ["help"]
    assert SessionManager.open().list_sessions() == []


def test_an_agent_continues_a_managers_session(builder, fake):
    manager = SessionManager.new_in_memory()
    session = manager.get_or_create("talk")
    session.add_message("user", "earlier")
    session.add_message("assistant", "noted")
    builder.set_session_manager(manager).set_session_id("talk").build().chat("later")
    assert fake.prompts() == [["earlier", "later"]]
    assert session.message_count() == 4


def test_a_session_continues_in_the_terminal(builder, cli, fake):
    agent = builder.set_session_id("trip").build()
    agent.chat("from Python")
    cli("chat", "--session", "trip", "from the shell")
    assert fake.prompts()[-1] == ["from Python", "from the shell"]
    assert agent.get_history()[-1].content == "You said: from the shell"


@pytest.mark.parametrize("nobody", [None, 0, ""])
def test_a_missing_id_is_not_the_shared_default(builder, nobody):
    for setter in (builder.set_user_id, builder.set_tenant_id):
        with pytest.raises(MoFaError.InvalidArgument, match="not empty"):
            setter(nobody)
    if nobody is None:
        builder.set_session_id("kept").set_session_id(None).build().chat("in memory")
        assert SessionManager.open().list_sessions() == []
    else:
        with pytest.raises(MoFaError.InvalidArgument, match="a session is named"):
            builder.set_session_id(nobody)
        with pytest.raises(MoFaError.InvalidArgument, match="a user is named"):
            SessionManager.open("shop", nobody)
