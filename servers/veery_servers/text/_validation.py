"""Decides whether a text may be posted."""

import re

from ._length import weight_ceiling, weighted_length

# Weight alone does not bound size, since a URL of 4,096 characters weighs 23. At a limit of 280 this
# allows 4,480 code points: one such URL and a full tweet around it, or 140 of the longest emoji.
_CODE_POINTS_PER_UNIT_OF_WEIGHT = 16

# PostgreSQL cannot store NUL, UTF-8 cannot carry a surrogate, and Twitter refuses the other three.
_FORBIDDEN = re.compile(r"[\x00\ud800-\udfff\ufeff\ufffe\uffff]")


class InvalidText(ValueError):
    """The message names the cause and never quotes the text, so it is safe to log."""


def check(text: str, limit: int) -> None:
    """Raise `InvalidText` unless the text says something, can be stored and weighs at most `limit`."""
    cap = limit * _CODE_POINTS_PER_UNIT_OF_WEIGHT
    if len(text) > cap:
        raise InvalidText(f"text has {len(text)} code points, over the cap of {cap} for a limit of {limit}")
    if not text or text.isspace():
        raise InvalidText("text is empty or only whitespace")
    if forbidden := _FORBIDDEN.search(text):
        name = "NUL" if forbidden[0] == "\0" else f"U+{ord(forbidden[0]):04X}"
        raise InvalidText(f"text contains {name}, which is not allowed")
    if weight_ceiling(text) > limit and (weight := weighted_length(text)) > limit:
        raise InvalidText(f"text weighs {weight}, over the limit of {limit}")
