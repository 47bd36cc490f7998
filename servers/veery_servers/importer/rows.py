"""Finds a kind's columns in each record, and reads their cells."""

import json
import re
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import Any, NamedTuple

from veery_servers.importer import values
from veery_servers.importer.formats import Records, Refusal
from veery_servers.importer.kinds import Kind
from veery_servers.importer.source import UnreadableFile

# The line, and a value for each of the kind's columns.
Row = tuple[int, list[Any]]

# Ignoring one of these would show people what was hidden from them.
_RESTRICTING = frozenset(
    ("protected", "private", "locked", "suspended", "hidden", "visibility", "deleted", "deletedat", "pending")
)
_MOST_NAMES_SHOWN = 50


class _Layout(NamedTuple):
    # Name, place in the record if it is there, and reader: the kind's columns, then restricting ones.
    readers: list[tuple[str, int | None, Callable[[str], Any]]]
    unused: list[str]


def read_rows(kind: Kind, records: Records, note: Callable[[str], None]) -> Iterator[Row | Refusal]:
    """`note` is told of columns that are not imported."""
    noted: set[str] = set()

    # Each line of JSON has names of its own.
    @lru_cache(maxsize=64)
    def readers_for(names: tuple[str, ...]) -> list[tuple[str, int | None, Callable[[str], Any]]]:
        readers, unused = _layout(kind, names)
        if fresh := [name for name in unused if name not in noted][: _MOST_NAMES_SHOWN - len(noted)]:
            noted.update(fresh)
            note(f"columns that are not imported: {', '.join(map(values.shown, fresh))}")
        return readers

    empty, width = True, len(kind.columns)
    for record in records:
        empty = False
        if isinstance(record, Refusal):
            yield record
            continue
        line, names, cells = record
        try:
            readers = readers_for(names)
        except ValueError as error:
            if cells is None:
                raise UnreadableFile(f"line {line}, the header, {error}") from None
            yield Refusal(line, f"the object {error}")
            continue
        if cells is None:
            continue
        row = []
        try:
            for name, place, read in readers:  # noqa: B007
                cell = "" if place is None else cells[place]
                row.append(read(cell if type(cell) is str else _as_text(cell)))
        except ValueError as error:
            yield Refusal(line, f"{name} {error}")
        else:
            yield line, row[:width]
    if empty:
        raise UnreadableFile("the file is empty")


def _layout(kind: Kind, names: tuple[str, ...]) -> _Layout:
    values.text("".join(names))
    keys = list(map(_key, names))
    layout = _Layout([], [])
    for column in kind.columns:
        key = _key(column.name)
        if keys.count(key) > 1:
            raise ValueError(f"has the column {column.name} twice")
        if column.required and key not in keys:
            needed = ", ".join(each.name for each in kind.columns if each.required)
            found = ", ".join(map(values.shown, names[:_MOST_NAMES_SHOWN])) or "none"
            raise ValueError(f"has no column {column.name}; it needs {needed}, and has {found}")
        layout.readers.append((column.name, keys.index(key) if key in keys else None, column.read))
    used = {place for _, place, _ in layout.readers}
    for place, key in enumerate(keys):
        if place not in used and key in _RESTRICTING:
            layout.readers.append((values.shown(names[place]), place, values.unrestricted))
        elif place not in used and names[place].strip():
            layout.unused.append(names[place])
    return layout


def _key(name: str) -> str:
    """`Created At`, `createdAt` and `created_at` are one name, as are `is_protected` and `protected`."""
    return re.sub(r"[\W_]", "", name).lower().removeprefix("is")


def _as_text(cell: object) -> str:
    if isinstance(cell, list | dict):
        raise ValueError("is a JSON array or object, not a single value")
    return "" if cell is None else json.dumps(cell)
