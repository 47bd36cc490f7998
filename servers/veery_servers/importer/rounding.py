"""Finds ids that a spreadsheet or JavaScript has rounded and then written in full, as 1752625312345670000.

One such id may be chance. A column of nothing else is not.
"""

from collections.abc import Iterator
from decimal import Decimal
from itertools import islice

from veery_servers.importer.formats import Refusal
from veery_servers.importer.kinds import Kind
from veery_servers.importer.rows import Row
from veery_servers.importer.source import UnreadableFile

_ROWS_LOOKED_AT = 200
# From here on, at most one exact id in 32 looks rounded.
_LONG = range(2**57, 2**63)
_FEWEST = 3
_SEQUENCE = 4096
_MADE_UP_DIGITS = 12


def refusing_rounded(kind: Kind, rows: Iterator[Row | Refusal]) -> Iterator[Row | Refusal]:
    first: list[Row | Refusal] = []
    fault = None
    try:
        first.extend(islice(rows, _ROWS_LOOKED_AT))
    except UnreadableFile as error:
        fault = error
    good = [row[1] for row in first if not isinstance(row, Refusal)]
    for place, column in enumerate(kind.columns):
        ids = {int(cell) for row in good if _is_long_id(cell := str(row[place]))}
        if all(map(_is_as_a_float_prints, ids)) and sum(map(_is_telling, ids)) >= _FEWEST:
            raise UnreadableFile(
                f"the ids in {column.name}, such as {min(ids)}, have been rounded to floats; "
                "export the column as text, or give --exact-ids if they are right"
            )
    yield from first
    if fault:
        raise fault
    yield from rows


def _is_long_id(cell: str) -> bool:
    return len(cell) < 20 and cell.isascii() and cell.isdigit() and int(cell) in _LONG


def _is_as_a_float_prints(number: int) -> bool:
    return Decimal(repr(float(number))) == number


def _is_telling(number: int) -> bool:
    """Made-up numbers are round too, and so can be Snowflakes whose sequence is 0."""
    return len(str(number).rstrip("0")) > _MADE_UP_DIGITS and number % _SEQUENCE > 0
