"""Matches texts against a viewer's muted words.

Words and text are folded alike, and then each whole word in them is fenced with a character that folding
removes. A plain substring search now respects word boundaries: "|cat|" is in "#|cat|!" and not in
"|category|". Emoji and scripts written without spaces get no fences, so they match anywhere. Nothing is
compiled, so a list is cheap to build and what a user typed is never read as a pattern.
"""

from collections.abc import Iterable

import regex

from ._entities import entities
from ._normal_form import normalize
from ._scripts import UNSPACED

_FENCE = "\0"
_SIGNS = ("@", "#", "$")

# Joiners and tag characters stay, because they spell emoji and Persian words.
_INVISIBLE = regex.compile(r"(?V1)[\p{Default_Ignorable_Code_Point}--[\u200c\u200d\U000e0020-\U000e007f]]+")
# Case folding turns Turkish "İ" into an "i" with a second dot.
_SECOND_DOT = regex.compile(r"i\u0307+")

# A flag is fenced too, or the halves of two neighbouring flags would read as a third.
_WORD = regex.compile(
    rf"""(
      [[\p{{L}}\p{{N}}_]--[{UNSPACED}]] [[\p{{L}}\p{{M}}\p{{N}}_]--[{UNSPACED}\u20e3]]*+
    | \p{{Regional_Indicator}}{{2}}
    )""",
    regex.VERBOSE | regex.VERSION1,
)


def fold(word: str) -> str:
    """The form in which a muted word is stored and compared.

    Case, width, normal form, invisible characters and the kind and amount of whitespace are evened out;
    accents are kept. The result can be empty, and it can be longer than `word`.
    """
    if word.isascii():
        word = word.lower()
    else:
        # Without the space, "Brand™" would become the different word "brandtm".
        word = _INVISIBLE.sub("", word).replace("™", " ™ ")
        word = normalize("NFKC", word).casefold().replace("’", "'")
        word = normalize("NFKC", _SECOND_DOT.sub("i", word) if "i\u0307" in word else word)
    return " ".join(word.replace(_FENCE, " ").split())


class MutedWords:
    """Words, phrases, hashtags, mentions and cashtags, folded or not. Blank ones are ignored."""

    __slots__ = ("_fragments", "_tags", "_words")

    def __init__(self, words: Iterable[str]) -> None:
        self._words: set[str] = set()
        self._tags: set[str] = set()
        self._fragments: list[str] = []
        for word in filter(None, map(fold, words)):
            if _WORD.fullmatch(word):
                self._words.add(word)
            elif word.startswith(_SIGNS) and word in _entity_texts(word):
                self._tags.add(word)
            else:
                self._fragments.append(_FENCE.join(_WORD.split(word)))

    def matches(self, text: str) -> bool:
        if not (self._words or self._tags or self._fragments):
            return False
        text = fold(text)
        # Finding entities is the dearest step, so it only confirms a tag that is there to be seen.
        if any(tag in text for tag in self._tags) and not self._tags.isdisjoint(_entity_texts(text)):
            return True
        # Splitting leaves the words at odd places, and what lies between them at even ones.
        pieces = _WORD.split(text)
        if not self._words.isdisjoint(pieces[1::2]):
            return True
        fenced = _FENCE.join(pieces)
        return any(fragment in fenced for fragment in self._fragments)


def _entity_texts(text: str) -> list[str]:
    return [text[entity.start : entity.end] for entity in entities(text)]
