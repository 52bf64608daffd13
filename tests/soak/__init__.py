"""MoFA under faults and at length. pytest runs a short form, and `make soak` the full one."""

import os
import random
import sqlite3
from contextlib import closing
from pathlib import Path

FULL = os.environ.get("SOAK") == "full"

# The seed fixes what is asked and which faults are drawn. The scheduler still varies the timing.
SEED = int(os.environ.get("SEED") or (random.randrange(1 << 32) if FULL else 1))


def size(short: int, full: int) -> int:
    return full if FULL else short


def assert_sound(home: Path) -> None:
    """Has another build of SQLite check a store, and its search index."""
    with closing(sqlite3.connect(home / "mofa.db")) as db:
        assert db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        assert db.execute("PRAGMA foreign_key_check").fetchall() == []
        db.execute("INSERT INTO search (search) VALUES ('integrity-check')")
        assert db.execute("SELECT id FROM turns EXCEPT SELECT docid FROM search").fetchall() == []


def stored_prompts(cli, session: str) -> list[str]:
    return [turn["messages"][0]["content"] for turn in cli.json("session", "show", session)]
