"""Keeps on disk what would otherwise make memory grow with the file."""

import sqlite3
from collections.abc import Iterable


def scratch_database(schema: str) -> sqlite3.Connection:
    """SQLite unlinks its file at once, so not even a kill leaves users' text behind."""
    db = sqlite3.connect("", check_same_thread=False)
    db.executescript(f"PRAGMA journal_mode = OFF; PRAGMA cache_size = -8000; {schema}")
    return db


class DiskMap:
    """Any number of texts for each key."""

    def __init__(self) -> None:
        self._db = scratch_database("CREATE TABLE pairs (key, text); CREATE INDEX by_key ON pairs (key)")

    def add(self, key: int | str, text: str = "") -> None:
        self._db.execute("INSERT INTO pairs VALUES (?, ?)", (key, text))

    def get(self, key: int | str) -> Iterable[str]:
        return (text for (text,) in self._db.execute("SELECT text FROM pairs WHERE key = ?", (key,)))

    def __contains__(self, key: int | str) -> bool:
        return bool(self._db.execute("SELECT 1 FROM pairs WHERE key = ?", (key,)).fetchone())

    def close(self) -> None:
        self._db.close()
