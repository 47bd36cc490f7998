"""Splits a file into records of cells, each with the line that it starts on."""

import csv
import json
import re
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, repeat
from pathlib import Path
from typing import Any, NamedTuple

from veery_servers.importer.source import LONGEST_ROW, Source, UnreadableFile


class Refusal(NamedTuple):
    line: int
    cause: str


class Absent(Refusal):
    """The row names an account or a tweet that is not there."""


# The line, the columns' names, and the cells. A table's first record is its header, with no cells.
Record = tuple[int, tuple[str, ...], Sequence[Any] | None]
Records = Iterator[Record | Refusal]

_SUFFIXES = {".csv": "csv", ".tsv": "tsv", ".jsonl": "jsonl", ".ndjson": "jsonl"}
_SAY_WHICH = "give --format quoted-tsv if a spreadsheet or a CSV library wrote it, else --format plain-tsv"
_EMPTY = "the file is empty"
ESCAPE = re.compile(r"\\[\\bfnrtv]")
_ESCAPED = dict(zip("\\bfnrtv", "\\\b\f\n\r\t\v", strict=True))
# Numbers stay as they were written, so that none passes through a float.
_JSON = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda _: None)


def format_of(path: Path) -> str:
    if not (found := _SUFFIXES.get(Path(path.name.lower().removesuffix(".gz")).suffix)):
        raise UnreadableFile(f"the name does not end in {', '.join(_SUFFIXES)}; give --format")
    return found


def _json_lines(source: Source) -> Records:
    empty = True
    for number, line in enumerate(source.lines(), 1):
        if line.isspace():
            continue
        empty = False
        try:
            fields = _JSON.decode(line)
        except json.JSONDecodeError as error:
            yield Refusal(number, f"not JSON: {error.msg.removesuffix(' at')} at column {error.pos + 1}")
        except RecursionError:
            yield Refusal(number, "the JSON is nested too deeply")
        else:
            if isinstance(fields, dict):
                yield number, tuple(fields), list(fields.values())
            else:
                yield Refusal(number, "not a JSON object; each line must be one, such as {...}")
    if empty:
        raise UnreadableFile(_EMPTY)


def _csv(source: Source) -> Records:
    lines = source.lines()
    blanks, header = next(((at, line) for at, line in enumerate(lines) if not line.isspace()), (0, ""))
    delimiter = max(",;\t|", key=header.count)
    # A space after a delimiter is text, unless the header has one after each.
    spaced = header.count(f"{delimiter} ") == header.count(delimiter)
    return _table(chain(repeat("\n", blanks), [header], lines), delimiter, spaced=spaced)


def _table(lines: Iterator[str], delimiter: str, *, quoted: bool = True, spaced: bool = False) -> Records:
    header: tuple[str, ...] = ()
    repeated: list[str] = []
    for number, _, cells in _split(lines, delimiter, quoted, spaced):
        if isinstance(cells, csv.Error):
            cause = 'a quoted field does not end properly; close it, and write a " inside it as ""'
            if not header:
                raise UnreadableFile(f"line {number}: {cause}")
            yield Refusal(number, cause)
        # Files that were joined end to end repeat their header.
        elif not "".join(cells).strip() or cells == repeated:
            continue
        elif not header:
            header, repeated = tuple(cells), cells
            yield number, header, None
        elif len(cells) == len(header):
            yield number, header, cells
        # Only empty cells may be extra, and only nameless ones missing: the one lost could be `protected`.
        elif "".join([*cells[len(header) :], *header[len(cells) :]]).strip():
            yield Refusal(number, f"{len(cells)} fields, but the header has {len(header)}")
        else:
            yield number, header, cells + [""] * (len(header) - len(cells))
    if not header:
        raise UnreadableFile(_EMPTY)


def _split(
    lines: Iterator[str], delimiter: str, quoted: bool, spaced: bool = False
) -> Iterator[tuple[int, list[str], list[str] | csv.Error]]:
    """Yields a record's line number, its lines, and its cells."""
    csv.field_size_limit(LONGEST_ROW)
    taken: list[str] = []
    again: deque[str] = deque()

    def feed() -> Iterator[str]:
        while line := again.popleft() if again else next(lines, ""):
            taken.append(line)
            yield line

    number = 1
    quoting: Any = csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE
    while True:
        try:
            for cells in csv.reader(
                feed(), delimiter=delimiter, quoting=quoting, skipinitialspace=spaced, strict=True
            ):
                yield number, taken, cells
                number += len(taken)
                taken.clear()
            return
        except csv.Error as error:
            yield number, taken, error
            # A quote that never closed has swallowed the rows after it.
            again.extendleft(reversed(taken[1:]))
            number += 1
            taken.clear()


def _readable_lines(source: Source) -> Iterator[str]:
    """For a look ahead. The import meets the same fault later, once it has loaded the rows before it."""
    with suppress(UnreadableFile):
        yield from source.lines()


def _tsv_is_quoted(source: Source) -> bool:
    """In plain TSV a quote is text; spreadsheets quote TSV as they do CSV. The whole file tells which."""
    if not source.path.is_file():
        raise UnreadableFile(f"a pipe cannot be read twice to see how it uses quotes; {_SAY_WHICH}")
    if not any('"' in line for line in _readable_lines(source)):
        return False
    signs: dict[str, int] = {}
    tabs = None
    for number, lines, cells in _split(_readable_lines(source), "\t", quoted=True):
        if tabs is None and lines[0].strip():
            tabs = lines[0].count("\t")
            if lines[0].startswith('"'):
                return True
        if '"' not in lines[0]:
            continue
        if isinstance(cells, csv.Error) or cells == lines[0].rstrip("\r\n").split("\t"):
            sign = "plain"
        elif any(line.count("\t") != tabs for line in lines) or (len(lines) == 1 and '"' in "".join(cells)):
            sign = "quoted"
        else:
            sign = "either"
        signs.setdefault(sign, number)
    if ("plain" in signs) == ("quoted" in signs):
        line = signs.get("quoted") or signs["either"]
        raise UnreadableFile(f"the quotes on line {line} may or may not be part of the text; {_SAY_WHICH}")
    return "quoted" in signs


def _escaped_tsv(source: Source) -> Records:
    """As Postgres's COPY and `mysql --batch` write it."""
    for record in _table(source.lines(), "\t", quoted=False):
        if isinstance(record, Refusal) or record[2] is None:
            yield record
        else:
            yield record[0], record[1], list(map(_unescaped, record[2]))


def _unescaped(cell: str) -> str:
    return "" if cell == "\\N" else ESCAPE.sub(lambda escape: _ESCAPED[escape[0][1]], cell)


FORMATS: dict[str, Callable[[Source], Records]] = {
    "csv": _csv,
    "tsv": lambda source: _table(source.lines(), "\t", quoted=_tsv_is_quoted(source)),
    "plain-tsv": lambda source: _table(source.lines(), "\t", quoted=False),
    "quoted-tsv": lambda source: _table(source.lines(), "\t"),
    "escaped-tsv": _escaped_tsv,
    "jsonl": _json_lines,
}
