"""Finds a kind's columns in each record, and reads their cells."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from functools import cache, lru_cache, partial
from typing import Any, NamedTuple

from veery_servers.importer import restrictions, values
from veery_servers.importer.formats import ESCAPE, FORMATS, Records, Refusal
from veery_servers.importer.kinds import Column, Kind
from veery_servers.importer.source import Source, UnreadableFile
from veery_servers.importer.titles import without_title
from veery_servers.storage.snowflake import decode

# The line, and a value for each of the kind's columns.
Row = tuple[int, list[Any]]

_MOST_NAMES_SHOWN = 50
_DAY_MS = 86_400_000


class _Layout(NamedTuple):
    # A row of the values that columns have when they are left out, and a place for results to discard.
    blank: list[Any]
    # Name, place in the record, place in the row, and reader.
    readers: list[tuple[str, int, int, Callable[[str], Any]]]
    unused: list[str]


def read_file(kind: Kind, source: Source, form: str, note: Callable[[str], None]) -> Iterator[Row | Refusal]:
    if form != "jsonl":
        # A TSV file is read more than once.
        source.trim = partial(without_title, is_header=partial(_is_header, kind), note=cache(note))
    rows = read_rows(kind, FORMATS[form](source), note)
    if kind.name != "tweets":
        return rows
    return _noting_serial_ids(kind, _noting_escapes(kind, rows, note) if form == "tsv" else rows, note)


def _noting_escapes(
    kind: Kind, rows: Iterator[Row | Refusal], note: Callable[[str], None]
) -> Iterator[Row | Refusal]:
    """Nothing in a file tells a database's escapes from backslashes that someone wrote."""
    place = kind.place_of("text")
    for row in rows:
        yield row
        if not isinstance(row, Refusal) and (escape := ESCAPE.search(row[1][place])):
            note(
                f"line {row[0]}: {escape[0]} is kept as it is written; "
                "if Postgres or MySQL wrote the file, give --format escaped-tsv"
            )
            break
    yield from rows


def _noting_serial_ids(
    kind: Kind, rows: Iterator[Row | Refusal], note: Callable[[str], None]
) -> Iterator[Row | Refusal]:
    """Feeds sort by id, so a table's own numbers would put its tweets below all others."""
    for row in rows:
        yield row
        if not isinstance(row, Refusal) and (kept := row[1][kind.place_of("id")]):
            if row[1][kind.place_of("created_at")] > decode(kept).unix_ms + _DAY_MS:
                note(
                    f"line {row[0]}: id {kept} is not a Snowflake of its time, and feeds sort by id; "
                    "if the ids are your own, give --external-tweets"
                )
            break
    yield from rows


def read_rows(kind: Kind, records: Records, note: Callable[[str], None]) -> Iterator[Row | Refusal]:
    """`note` is told of columns that are not imported."""
    noted: set[str] = set()

    # Each line of JSON has names of its own.
    @lru_cache(maxsize=64)
    def layout_for(names: tuple[str, ...]) -> _Layout:
        layout = _layout(kind, names)
        if fresh := [name for name in layout.unused if name not in noted][: _MOST_NAMES_SHOWN - len(noted)]:
            noted.update(fresh)
            note(f"columns that are not imported: {', '.join(map(values.shown, fresh))}")
        return layout

    current = None
    for record in records:
        if isinstance(record, Refusal):
            yield record
            continue
        line, names, cells = record
        if names is not current:
            try:
                blank, readers, _ = layout_for(names)
            except ValueError as error:
                if cells is None:
                    raise UnreadableFile(f"line {line}, the header, {error}") from None
                yield Refusal(line, f"the object {error}")
                continue
            current = names
        if cells is None:
            continue
        row = blank.copy()
        try:
            for name, source, target, read in readers:  # noqa: B007
                cell = cells[source]
                row[target] = read(cell if type(cell) is str else _as_text(cell))
        except ValueError as error:
            yield Refusal(line, f"{name} {error}")
        else:
            del row[-1]
            yield line, row


def _is_header(kind: Kind, names: Sequence[str]) -> bool:
    keys = _keys(kind, names)
    return all(_places(column, keys) for column in kind.columns if column.required)


def _layout(kind: Kind, names: tuple[str, ...]) -> _Layout:
    values.text("".join(names))
    keys = _keys(kind, names)
    layout = _Layout([None] * (len(kind.columns) + 1), [], [])
    for target, column in enumerate(kind.columns):
        if len(places := _places(column, keys)) > 1:
            raise ValueError(f"has the column {column.name} twice")
        if places:
            layout.readers.append((column.name, places[0], target, column.read))
        elif column.required:
            needed = ", ".join(each.name for each in kind.columns if each.required)
            found = ", ".join(map(values.shown, names[:_MOST_NAMES_SHOWN])) or "none"
            raise ValueError(f"has no column {column.name}; it needs {needed}, and has {found}")
        else:
            layout.blank[target] = column.read("")
    used = {place for _, place, *_ in layout.readers}
    for place, key in enumerate(keys):
        if place not in used and names[place].strip():
            layout.unused.append(names[place])
            if check := restrictions.check_for(key):
                layout.readers.append((values.shown(names[place]), place, -1, check))
    return layout


def _keys(kind: Kind, names: Sequence[str]) -> list[str]:
    """Among tweets, `tweet_id` is the row's own, as `user_id` is among users."""
    keys = list(map(_key, names))
    # Beside these of Twitter's, `id` may have been rounded and `text` cut short.
    exact = {key: key.removesuffix("str") for key in keys if key.endswith("idstr")}
    exact |= {"fulltext": "text"} if "fulltext" in keys else {}
    keys = ["" if key in exact.values() else exact.get(key, key) for key in keys]
    if "id" not in keys:
        keys = ["id" if key == f"{kind.name[:-1]}id" else key for key in keys]
    if kind.external and "externalid" not in keys:
        return ["externalid" if key == "id" else key for key in keys]
    return keys


def _places(column: Column, keys: list[str]) -> list[int]:
    """Where the column is, under the first of its names that the record has."""
    found = next((each for each in map(_key, column.spellings()) if each in keys), None)
    return [place for place, key in enumerate(keys) if key == found]


def _key(name: str) -> str:
    """`Created At`, `createdAt` and `created_at` are one name, as are `is_protected` and `protected`."""
    return re.sub(r"[\W_]", "", name).lower().removeprefix("is")


def _as_text(cell: object) -> str:
    if isinstance(cell, list | dict):
        raise ValueError("is a JSON array or object, not a single value")
    return "" if cell is None else json.dumps(cell)
