"""Finds URLs, with or without a scheme, in running text.

A URL is read in three steps: a run of characters that could be a host, the part of it that is one, and
then a port, path and query, less the punctuation that belongs to the sentence. Every repeat is possessive
and a run is entered only at its first character, which keeps the scan linear.
"""

import re

import regex

from ._hosts import host_end
from ._scripts import LATIN

_MAX_URL_LENGTH = 4096
_MAX_SHORT_LINK_SLUG = 40

# Most tweets have no dot before a letter, and `re` finds that out several times faster than `regex`.
_DOT_LETTER = re.compile(r"\.[^\W\d_]")

# Without a scheme only Latin hosts count: nothing else separates one from the Chinese or Thai around it.
_CANDIDATE = regex.compile(
    rf"""
    (?<![{LATIN}0-9@＠\#＃$])
    (?: [Hh][Tt][Tt][Pp][Ss]?:// (?P<host> [\p{{L}}\p{{M}}\p{{N}}\p{{So}}._-]++ )
      | (?<![._/-]) (?P<host> [{LATIN}0-9] [{LATIN}0-9_-]*+ \. [{LATIN}0-9._-]*+ ) (?!@)
    )""",
    regex.VERBOSE,
)

_PUNCTUATION = "!$%'*,.:;@[]|~"
_IN_ANY_PART = rf"0-9#&+/=_\-{re.escape(_PUNCTUATION)}"
_IN_PATH = rf"[{LATIN}\p{{Cyrillic}}\u2013{_IN_ANY_PART}]"
_PARENTHESES = rf"\((?:{_IN_PATH}++|\({_IN_PATH}++\))++\)"
_QUERY = rf"(?P<query>\?[A-Za-z?(){_IN_ANY_PART}]*+)?"
_TAIL = regex.compile(rf"(?::[0-9]++)?(?P<path>/(?:{_IN_PATH}++|{_PARENTHESES})*+)?{_QUERY}")
_SHORT_LINK_TAIL = regex.compile(rf"(?P<path>/[A-Za-z0-9]++){_QUERY}")

_NEVER_ENDS_PATH = _PUNCTUATION + "&\u2013"
_NEVER_ENDS_QUERY = _PUNCTUATION + "?()"


def url_spans(text: str) -> list[tuple[int, int]]:
    """The start and end of each URL, in order."""
    dot = _DOT_LETTER.search(text)
    if dot is None:
        return []
    spans = []
    # A URL holds no space, so none starts in the words before that dot's own.
    position = text.rfind(" ", 0, dot.start()) + 1
    while candidate := _CANDIDATE.search(text, position):
        start, stop = candidate.span("host")
        end = host_end(text, start, stop)
        if end is None:
            # The run may end in the scheme of a real URL, or hide a bare host among other scripts.
            position = candidate.start() + 1
            continue
        # Twitter's shortener makes only plain slugs, so anything after one is the sentence again.
        short_link = _SHORT_LINK_TAIL.match(text, end) if text[start:end].lower() == "t.co" else None
        tail = short_link or _TAIL.match(text, end)
        position = _end_without_punctuation(tail) if tail else end
        if short_link and len(short_link["path"]) - 1 > _MAX_SHORT_LINK_SLUG:
            continue
        if position - candidate.start() <= _MAX_URL_LENGTH:
            spans.append((candidate.start(), position))
    return spans


def _end_without_punctuation(tail: regex.Match[str]) -> int:
    if query := (tail["query"] or "").rstrip(_NEVER_ENDS_QUERY):
        return tail.start("query") + len(query)
    if path := tail["path"]:
        return tail.start("path") + len(path.rstrip(_NEVER_ENDS_PATH))
    return tail.start("query") if tail["query"] else tail.end()
