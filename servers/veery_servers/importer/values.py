"""Reads one cell. Each function raises `ValueError` with words that follow the column's name."""

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from typing import Any

from veery_servers.inputs.imports import LONGEST_IMPORTED_TEXT

NOTHING = frozenset(("", "NULL", "null", "\\N", "NaN", "nan", "N/A", "NA", "None"))
_ID_LIMIT = 1 << 63
# A float holds 15 digits exactly, so `42.0` has lost nothing. But `42.000` may mean thousands.
_WHOLE = re.compile(r"(\d{1,19})|(?!\d{1,3}\.000$)(\d{1,15})\.0+", re.ASCII)
_FLOAT = re.compile(r"\d+([.,]\d+)?e[+-]?\d+|\d{16,}\.\d+", re.IGNORECASE)

# A data frame writes a column of whole numbers so if one of its cells is empty.
_WHOLE_FLOAT = re.compile(r"\d{1,15}\.0", re.ASCII)

_UNIX_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MILLISECOND = timedelta(milliseconds=1)
# It takes a tenth of the time that the other spellings do.
_USUAL_TIME = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:\.\d+)?(?:Z|[+-][\d:]+)", re.ASCII)
_SECONDS = re.compile(r"-?\d{1,20}(\.\d+)?", re.ASCII)
_YEAR_5138 = 10**11
# A year, a date without dashes, or a spreadsheet's count of days. As seconds, all are in 1970.
_DATE_AS_NUMBER = re.compile(r"(19|20)\d\d([01]\d[0-3]\d)?|[34]\d{4}(\.\d+)?")
_ISO = re.compile(
    r"(?P<day>\d{8}|\d{4}[-/]\d\d?[-/]\d\d?)"
    # `fromisoformat` alone would read the fraction in 09.30 as one of a second.
    r"(?:[T ]+(?P<time>(?:\d\d?:\d\d:\d\d|\d{6})(?:[.,]\d+)?|\d\d?:\d\d|\d{4}|\d\d)"
    r" ?(?:Z|UTC|GMT|(?P<offset>[+-][\d:]+))?)?",
    re.IGNORECASE,
)
_LONE_DIGIT = re.compile(r"(?<![^-T])(?=\d[-T:])")
_YEAR_LAST = re.compile(r"\d\d?[-/.]\d\d?[-/.]\d\d")
_TWITTER = "%a %b %d %H:%M:%S %z %Y"
_SPELLINGS = "write it as ISO 8601, such as 2024-01-31T09:30:00Z"

_FLAGS = {
    **dict.fromkeys(("true", "t", "yes", "y", "1"), True),
    **dict.fromkeys(("false", "f", "no", "n", "0", ""), False),
}


def shown(cell: str) -> str:
    """Short, and safe to print on a terminal."""
    return repr(cell if len(cell) <= 40 else f"{cell[:40]}…")


def identifier(cell: str) -> int:
    if len(cell) < 19 and cell.isascii() and cell.isdigit():
        value = int(cell)
    elif whole := _WHOLE.fullmatch(name(cell)):
        value = int(whole[1] or whole[2])
    else:
        _refuse_float(cell)
        value = 0
    if not 0 < value < _ID_LIMIT:
        raise ValueError(f"{shown(cell)} is not an id, which is a whole number from 1 to 2^63 - 1")
    return value


def _refuse_float(cell: str) -> None:
    if _FLOAT.fullmatch(cell.strip()):
        raise ValueError(f"{shown(cell)} has been rounded to a float; export the column as text")


def external_id(cell: str) -> str:
    if (value := name(cell)) in NOTHING:
        raise ValueError(f"is {shown(value)}, which stands for an empty cell")
    if _WHOLE_FLOAT.fullmatch(value):
        raise ValueError(
            f"{shown(value)} has been through a float, and is not {value[:-2]}; export it as text"
        )
    # Without a sign or a point, as in `12e345`, it may be hexadecimal.
    if not value.isalnum():
        _refuse_float(value)
    return value


def optional(read: Callable[[str], Any], nothing: Any) -> Callable[[str], Any]:
    """Databases and data frames have their own ways to write an empty cell. So has Veery, for a number."""
    empty = NOTHING | {"0"} if read is identifier else NOTHING
    return lambda cell: nothing if cell.strip() in empty else read(cell)


def text(cell: str) -> str:
    if len(cell) > LONGEST_IMPORTED_TEXT:
        raise ValueError(f"is longer than the limit of {LONGEST_IMPORTED_TEXT:,} characters")
    try:
        cell.encode()
    except UnicodeEncodeError as error:
        code = ord(cell[error.start])
        if 0xDC80 <= code <= 0xDCFF:
            cause = f"is not UTF-8 (byte 0x{code & 0xFF:02X}); save the file as UTF-8, or give --encoding"
        else:
            cause = f"has a lone surrogate (\\u{code:04x}), which is half of a character"
        raise ValueError(cause) from None
    return cell


def optional_name(cell: str) -> str:
    return text(cell).strip()


def display_name(cell: str) -> str:
    """Someone may be called Nan or None, but not these."""
    return "" if (value := optional_name(cell)) in ("NULL", "\\N") else value


def name(cell: str) -> str:
    if not (stripped := optional_name(cell)):
        raise ValueError("is empty")
    return stripped


def handle(cell: str) -> str:
    return name(cell.strip().removeprefix("@"))


def flag(cell: str) -> bool:
    if (value := _FLAGS.get(cell.strip().lower())) is None:
        raise ValueError(f"{shown(cell)} is neither true nor false")
    return value


def unix_ms(cell: str) -> int:
    if _USUAL_TIME.fullmatch(cell):
        with suppress(ValueError):
            return (datetime.fromisoformat(cell) - _UNIX_EPOCH) // _MILLISECOND
    cell = name(cell)
    if _SECONDS.fullmatch(cell):
        if abs(seconds := Decimal(cell)) >= _YEAR_5138:
            raise ValueError(f"{shown(cell)} is too large for Unix seconds; divide milliseconds by 1000")
        if _DATE_AS_NUMBER.fullmatch(cell):
            raise ValueError(f"{shown(cell)} is ambiguous: a date, or Unix seconds in 1970; {_SPELLINGS}")
        return int(seconds * 1000)
    with suppress(ValueError):
        if iso := _ISO.fullmatch(cell):
            local = _LONE_DIGIT.sub("0", f"{iso['day'].replace('/', '-')}T{iso['time'] or '00'}")
            moment = datetime.fromisoformat(local + (iso["offset"] or "Z"))
        else:
            moment = datetime.strptime(cell, _TWITTER)
        return (moment - _UNIX_EPOCH) // _MILLISECOND
    if _YEAR_LAST.match(cell):
        raise ValueError(f"{shown(cell)} is ambiguous: the day or the month may come first; {_SPELLINGS}")
    _refuse_float(cell)
    raise ValueError(f"{shown(cell)} is not a time; {_SPELLINGS}, or as Unix seconds")
