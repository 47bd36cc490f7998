"""Columns that an import cannot keep, and that hide a row. To pass over one would show what was hidden.

Names are in lower case, without separators or a leading `is`.
"""

import re
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from veery_servers.importer import values

_HIDDEN = re.compile(
    "protected|private|locked|hidden|restricted|unlisted|direct|dm|(followers|friends|members|local)only|"
    "(soft)?deleted|removed|trashed|discarded|archived|draft|unpublished|"
    "suspended|(shadow)?banned|deactivated|disabled|inactive|pending|requested|rejected|declined"
)
_SHOWN = re.compile("public|visible|published|approved|accepted|active")
_AUDIENCES = ("visibility", "audience", "privacy")
_EVERYONE = ("public", "everyone", "all")
# These also name things that hide nothing, so only a word of `_HIDDEN` counts in them.
_STATES = re.compile("(post|tweet|account|user|follow|moderation)?(status|state|type)|scope|access")
_WHEN = re.compile("(at|on|date|time)$")
# MySQL's time for what has not happened.
_NEVER = "0000-00-00"


def check_for(key: str) -> Callable[[str], None] | None:
    """What refuses a cell of this column if it hides its row."""
    event = _WHEN.sub("", key)
    # When a follow was asked for does not say whether it still waits.
    if _HIDDEN.fullmatch(key) or (_HIDDEN.fullmatch(event) and event != "requested"):
        return partial(_check, _is_unset)
    if _SHOWN.fullmatch(event):
        return partial(_check, _is_set)
    if key.endswith(_AUDIENCES):
        return partial(_check, lambda cell: not cell or cell.lower() in _EVERYONE)
    if _STATES.fullmatch(key):
        return partial(_check, lambda cell: not _HIDDEN.fullmatch(re.sub(r"[\W_]", "", cell).lower()))
    return None


def _check(is_harmless: Callable[[str], bool], cell: str) -> None:
    with suppress(ValueError):
        if is_harmless(cell.strip()):
            return
    raise ValueError(
        f"is {values.shown(cell)}, which an import cannot keep; to load the row without it, remove the column"
    )


def _is_unset(cell: str) -> bool:
    return cell in values.NOTHING or cell.startswith(_NEVER) or not values.flag(cell)


def _is_set(cell: str) -> bool:
    try:
        return values.flag(cell)
    except ValueError:
        return values.unix_ms(cell) >= 1000
