"""Finds the mentions, hashtags, cashtags and URLs in a text."""

import enum
import re
from typing import NamedTuple

import regex

from ._scripts import LATIN
from ._urls import url_spans


class EntityKind(enum.IntEnum):
    MENTION = 1
    HASHTAG = 2
    CASHTAG = 3
    URL = 4


class Entity(NamedTuple):
    """`text[start:end]` is the entity with its sign; `value` is without it. Offsets count code points."""

    kind: EntityKind
    start: int
    end: int
    value: str


_MENTION = regex.compile(
    rf"""
    (?: (?<![{LATIN}0-9_!\#$%&*@＠])             # not an email address or a masked swear word,
      | (?<=(?<![{LATIN}0-9_+~.-])[Rr][Tt]) )    # though "RT@name" is a retweet
    [@＠] [A-Za-z0-9_]{{1,20}}+ (?![{LATIN}0-9_@＠]|://)""",
    regex.VERBOSE,
)

# Signs that are part of a word's spelling: the joiners, Catalan's middle dot, Hebrew's hyphen and
# abbreviation marks, Tibetan's syllable dots, Cyrillic's kavyka, and Japanese dots, dashes and voicing.
_SPELLING_SIGNS = (
    r"\u200c\u200d\u00b7\u05be\u05f3\u05f4\u0f0b\u0f0c\ua67e\u3003\u301c\u309b\u309c\u30a0\u30fb\uff5e"
)
# The marks that finish an emoji are left out, so a tag may follow an emoji and a keycap starts none.
_IN_HASHTAG = rf"[[\p{{L}}\p{{M}}\p{{Nd}}_{_SPELLING_SIGNS}]--[\ufe0e\ufe0f\u20e3]]"
_HASHTAG = regex.compile(
    rf"""
    (?<!&|{_IN_HASHTAG})                         # "&#x27;" is an HTML escape
    [\#＃] (?={_IN_HASHTAG}*?\p{{L}}) {_IN_HASHTAG}++ (?![\#＃]|://)""",
    regex.VERBOSE | regex.VERSION1,
)

_CASHTAG = regex.compile(
    r"(?<![^\s\p{Bidi_Control}])\$[A-Za-z]{1,6}+(?:[._][A-Za-z]{1,2})?(?![\p{L}\p{M}\p{N}])"
)

_RULE_BY_SIGN = {
    "@": (EntityKind.MENTION, _MENTION),
    "＠": (EntityKind.MENTION, _MENTION),
    "#": (EntityKind.HASHTAG, _HASHTAG),
    "＃": (EntityKind.HASHTAG, _HASHTAG),
    "$": (EntityKind.CASHTAG, _CASHTAG),
}
_SIGN = re.compile(f"[{''.join(_RULE_BY_SIGN)}]")


def entities(text: str) -> list[Entity]:
    """The entities in order. None overlap: URLs are found first, and the rest only between them."""
    found: list[Entity] = []
    position = 0
    for start, end in url_spans(text):
        found += _signed_entities(text, position, start)
        found.append(Entity(EntityKind.URL, start, end, text[start:end]))
        position = end
    return found + _signed_entities(text, position, len(text))


def _signed_entities(text: str, position: int, stop: int) -> list[Entity]:
    found = []
    while sign := _SIGN.search(text, position, stop):
        kind, pattern = _RULE_BY_SIGN[sign[0]]
        start, position = sign.span()
        if match := pattern.match(text, start, stop):
            position = match.end()
            found.append(Entity(kind, start, position, text[start + 1 : position]))
    return found
