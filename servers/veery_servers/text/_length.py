"""Twitter's weighted count of a text's length, version 3."""

import re

import regex

from ._normal_form import normalize
from ._urls import url_spans

_URL_WEIGHT = 23
_EMOJI_WEIGHT = 2

# Scripts up to Georgian, and common spaces, dashes and quotes, weigh 1. Everything else weighs 2.
_LIGHT_RUN = re.compile(r"[\x00-\u10ff\u2000-\u200d\u2010-\u201f\u2032-\u2037]+")

# Every emoji of several code points holds one of these. A lone code point needs no rule of its own.
_EMOJI_GLUE = re.compile(r"[\u200d\u20e3\ufe0f\U0001f1e6-\U0001f1ff\U0001f3fb-\U0001f3ff\U000e007f]")

_PICTURE = r"(?:\p{Emoji_Modifier_Base}\ufe0f?\p{Emoji_Modifier}|\p{Extended_Pictographic})\ufe0f?"
# Sequences are known by shape, so next year's emoji count right. The repeats stop at the longest
# shapes in use; otherwise a chain of any length would weigh 2.
_EMOJI = regex.compile(
    rf"""
      \p{{Regional_Indicator}}{{2}}                              # a country's flag
    | \U0001f3f4 [\U000e0020-\U000e007e]{{1,7}} \U000e007f       # a region's flag
    | [0-9\#*] \ufe0f? \u20e3                                    # a keycap
    | (?![©®](?!\ufe0f)) {_PICTURE} (?:\u200d{_PICTURE}){{0,3}}  # bare, those two signs are plain text
    """,
    regex.VERBOSE,
)


def weighted_length(text: str) -> int:
    """The weight of the text in NFC: 23 for a URL, 2 for an emoji, and 1 or 2 for any other code point."""
    text = normalize("NFC", text)
    weight = position = 0
    for start, end in url_spans(text):
        weight += _prose_weight(text[position:start]) + _URL_WEIGHT
        position = end
    return weight + _prose_weight(text[position:])


def weight_ceiling(text: str) -> int:
    """A bound that `weighted_length` never exceeds, found without looking for URLs or emoji."""
    characters = len(text) if text.isascii() else 2 * len(normalize("NFC", text))
    return characters + _URL_WEIGHT * text.count(".")


def _prose_weight(prose: str) -> int:
    if prose.isascii():
        return len(prose)
    emoji = 0
    if _EMOJI_GLUE.search(prose):
        prose, emoji = _EMOJI.subn("", prose)
    return _EMOJI_WEIGHT * emoji + len(prose) + len(_LIGHT_RUN.sub("", prose))
