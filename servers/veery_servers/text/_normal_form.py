"""Unicode normalisation that a pile of combining marks cannot slow down.

`unicodedata` orders the marks on a letter by insertion sort, which is quadratic. Sorting long runs
beforehand leaves it nothing to move, and the result is the same.
"""

import unicodedata
from itertools import groupby
from typing import Literal

import regex

_HARMLESS_LENGTH = 256
# The half-width voicing signs are letters that decompose into marks.
_PILE_OF_MARKS = regex.compile(r"[\p{M}\uff9e\uff9f]{32,}")


def normalize(form: Literal["NFC", "NFKC"], text: str) -> str:
    if len(text) > _HARMLESS_LENGTH and not text.isascii():
        text = _PILE_OF_MARKS.sub(lambda pile: _in_order("NFD" if form == "NFC" else "NFKD", pile[0]), text)
    return unicodedata.normalize(form, text)


def _in_order(form: Literal["NFD", "NFKD"], pile: str) -> str:
    marks = "".join(unicodedata.normalize(form, mark) for mark in pile)
    # Nothing may move past a mark of combining class zero.
    stretches = groupby(marks, key=lambda mark: unicodedata.combining(mark) == 0)
    return "".join("".join(sorted(stretch, key=unicodedata.combining)) for _, stretch in stretches)
