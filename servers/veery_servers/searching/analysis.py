"""Turns text into the terms that are indexed and looked up.

A word is one term. In scripts written without spaces each character is one, and so is each emoji, so
that a phrase of them matches as a substring. Every code point is classed once, by its Unicode
properties; after that a text costs one `translate` and one `split`.
"""

import re
import unicodedata

import regex

from veery_servers.text import UNSPACED, fold

#: Another Unicode can make other terms of the same text.
VERSION = f"Unicode {unicodedata.unidata_version}"

_MOST_REMEMBERED = 50_000
# Around a character that is a term by itself.
_OPEN, _CLOSE = "\x01", "\x02"
# Between two of those that were not neighbours, or 熱、力 would match 熱力.
_BREAK = re.compile(f"{_CLOSE} +{_OPEN}")
_EDGE_UNDERSCORES = re.compile(r"(?<![^ \x02])_+|(?<!_)_+(?![^ \x01])")
# Folding would join Korean's lone letters into syllables, and spell out some emoji. They sit it out
# in a private-use plane.
_UNFOLDED = re.compile("[\u3131-\u3163‼⁉ℹⓂ㊗㊙]")
_ASIDE = 0xF0000
_FLAG = re.compile("[\U0001f1e6-\U0001f1ff]{1,2}")

# Arabic's vowel marks and its stretching sign, and the joiners that shape letters and emoji.
_UNWRITTEN = (
    r"\u0610-\u061a\u0640\u064b-\u065f\u0670\u06d6-\u06dc\u06df-\u06e4\p{Default_Ignorable_Code_Point}"
)
_UNWRITTEN_IN_TAGS = regex.compile(f"[{_UNWRITTEN}]+")
_CLASSES = regex.compile(
    rf"""(?V1x)
      (?P<emoji> [\p{{Extended_Pictographic}}\p{{Emoji_Modifier}}\u20e3\U000e0020-\U000e007f] )
    | (?P<dropped> [{_UNWRITTEN}\u0300-\u036f] )
    | (?P<alone> [[{UNSPACED}]&&[\p{{L}}\p{{M}}\p{{N}}]] )
    | (?P<in_word> [[\p{{L}}\p{{M}}\p{{N}}\p{{Regional_Indicator}}_]--[\u02bc]] )"""
)
# Accents that Unicode does not decompose.
_STROKED = dict(zip("øłđħı", "oldhi", strict=True))


class _Replacements(dict[int, str]):
    def __missing__(self, code_point: int) -> str:
        character = chr(code_point)
        if code_point >= _ASIDE and _UNFOLDED.match(chr(code_point - _ASIDE)):
            character = chr(code_point - _ASIDE)
        match (found := _CLASSES.match(character)) and found.lastgroup:
            case "dropped":
                replacement = ""
            case "alone":
                replacement = _OPEN + character + _CLOSE
            case "emoji":
                replacement = f" {character} "
            case "in_word":
                base = unicodedata.normalize("NFD", character)[0]
                folds = unicodedata.name(base, "").startswith(("LATIN", "GREEK"))
                replacement = _STROKED.get(base, base) if folds else character
            case _:
                replacement = " "
        if len(self) < _MOST_REMEMBERED:
            self[code_point] = replacement
        return replacement


_REPLACEMENTS = _Replacements()


def words(text: str) -> list[str]:
    if not text.isascii():
        text = _UNFOLDED.sub(_set_aside, text)
    spaced = fold(text).translate(_REPLACEMENTS)
    if "_" in spaced:
        spaced = _EDGE_UNDERSCORES.sub(" ", spaced)
    if not spaced.isascii():
        if _OPEN in spaced:
            spaced = _BREAK.sub(" | ", spaced).replace(_OPEN, " ").replace(_CLOSE, " ")
        spaced = _FLAG.sub(_apart, spaced)
    return spaced.split()


def tag(signed: str) -> str:
    """The term of a hashtag, cashtag or mention. Accents are part of a hashtag's spelling."""
    folded = fold(signed)
    return folded if folded.isascii() else _UNWRITTEN_IN_TAGS.sub("", folded)


def url_words(url: str) -> list[str]:
    return [field("url", word) for word in words(url)]


def field(name: str, value: object) -> str:
    """A term that no text can make, since no word has a colon."""
    return f"{name}:{value}"


def _apart(found: re.Match[str]) -> str:
    return f" {found[0]} "


def _set_aside(found: re.Match[str]) -> str:
    return chr(_ASIDE + ord(found[0]))
