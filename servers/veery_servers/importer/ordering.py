"""Puts each reply, quote and retweet after the tweets that it refers to.

Other tweets pass straight through. These wait on disk until the file ends, and then leave by Kahn's
algorithm: a row is ready once no row that it needs is still waiting.
"""

import marshal
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from operator import itemgetter

from veery_servers.importer.formats import Refusal
from veery_servers.importer.kinds import Kind
from veery_servers.importer.rows import Row
from veery_servers.importer.scratch import scratch_database
from veery_servers.importer.source import UnreadableFile

_SCHEMA = """
CREATE TABLE held (number INTEGER PRIMARY KEY, name, row BLOB);
CREATE TABLE needs (number INTEGER, name, PRIMARY KEY (number, name)) WITHOUT ROWID;
CREATE TABLE ready (turn INTEGER PRIMARY KEY, number INTEGER)"""
_PREPARE = """
CREATE INDEX held_by_name ON held (name);
DELETE FROM needs WHERE NOT EXISTS (SELECT 1 FROM held WHERE held.name = needs.name);
CREATE INDEX needs_by_name ON needs (name);
INSERT INTO ready (number) SELECT number FROM held WHERE number NOT IN (SELECT number FROM needs);
CREATE TRIGGER met AFTER DELETE ON needs WHEN NOT EXISTS (SELECT 1 FROM needs WHERE number = old.number)
BEGIN INSERT INTO ready (number) VALUES (old.number); END"""
_NEXT = "SELECT turn, name, row FROM ready JOIN held USING (number) WHERE turn > ? ORDER BY turn LIMIT 100"
_LEFT = "SELECT row FROM held WHERE number IN (SELECT number FROM needs)"


def targets_first(kind: Kind, rows: Iterator[Row | Refusal]) -> Iterator[Row | Refusal]:
    links_in = itemgetter(*kind.link_places)
    with closing(scratch_database(_SCHEMA)) as db:
        try:
            for number, row in enumerate(rows):
                if isinstance(row, Refusal) or not any(links := links_in(row[1])):
                    yield row
                    continue
                name = row[1][kind.name_place]
                db.execute("INSERT INTO held VALUES (?, ?, ?)", (number, name, marshal.dumps(row)))
                needs = [(number, each) for each in set(links) if each and each != name]
                db.executemany("INSERT INTO needs VALUES (?, ?)", needs)
        except UnreadableFile:
            yield from _released(db)
            raise
        yield from _released(db)


def _released(db: sqlite3.Connection) -> Iterator[Row | Refusal]:
    db.executescript(_PREPARE)
    turn = 0
    while ready := db.execute(_NEXT, (turn,)).fetchall():
        turn = ready[-1][0]
        db.executemany("DELETE FROM needs WHERE name = ?", [(name,) for _, name, _ in ready])
        yield from (marshal.loads(row) for *_, row in ready)
    for (row,) in db.execute(_LEFT):
        yield Refusal(marshal.loads(row)[0], "the tweets that it refers to lead round in a circle")
