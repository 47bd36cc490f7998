"""The operators of a query, each as the clause that it makes of its value."""

import re
from collections.abc import Callable
from datetime import date
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from veery_servers.searching import analysis
from veery_servers.searching.clauses import Authors, Clause, Conversation, Days, MinLikes, Terms

_HAS = ("links", "hashtags", "cashtags", "mentions", "media", "images", "videos")
# The older spellings of `is:` and `has:`.
_FILTERS = {each: ("has", each) for each in _HAS} | {
    "replies": ("is", "reply"),
    "quote": ("is", "quote"),
    "retweets": ("is", "retweet"),
}
_LAST_DAY = 2**16
_HANDLE = re.compile(r"@?(\w{1,30})", re.ASCII)
_NUMBER = re.compile(r"[0-9]{1,19}")
_DATE = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}")


class Accounts(NamedTuple):
    """What a query needs to know of accounts."""

    #: Gives 0 for a handle that no account has.
    id_of: Callable[[str], int] = lambda _: 0
    #: By the viewer, ascending.
    followed: Callable[[], NDArray[np.int64]] = lambda: np.empty(0, np.int64)


def number(value: str) -> int:
    if not _NUMBER.fullmatch(value) or int(value) >= 2**63:
        raise ValueError("a whole number")
    return int(value)


def _account(value: str, accounts: Accounts) -> int:
    if not (found := _HANDLE.fullmatch(value)):
        raise ValueError("a handle or an id")
    return accounts.id_of(found[1].lower())


def _day(value: str) -> int:
    try:
        day = date.fromisoformat(value if _DATE.fullmatch(value) else "")
    except ValueError:
        raise ValueError("a date, as YYYY-MM-DD") from None
    return min(max((day - date(1970, 1, 1)).days, 0), _LAST_DAY)


def _url(value: str) -> Clause:
    if not (terms := analysis.url_words(value)):
        raise ValueError("a part of a link")
    return Terms(terms)


def _one_of(value: str, *choices: str) -> str:
    if value.lower() not in choices:
        raise ValueError(f"{', '.join(choices[:-1])} or {choices[-1]}")
    return value.lower()


def _flag(name: str, *choices: str) -> Callable[[str, Accounts], Clause]:
    return lambda value, _: Terms([analysis.field(name, _one_of(value, *choices))])


def _filter(value: str, accounts: Accounts) -> Clause:
    if (value := _one_of(value, "follows", *_FILTERS)) == "follows":
        return Authors(accounts.followed())
    return Terms([analysis.field(*_FILTERS[value])])


#: Each raises a ValueError that says what it takes.
OPERATORS: dict[str, Callable[[str, Accounts], Clause]] = {
    "from": lambda value, accounts: Authors(np.array([_account(value, accounts)], np.int64)),
    "to": lambda value, accounts: Terms([analysis.field("to", _account(value, accounts))]),
    "url": lambda value, _: _url(value),
    "conversation_id": lambda value, _: Conversation(number(value)),
    # No tweet has `is:retweet`, since search returns none. `-is:retweet` is a habit, though.
    "is": _flag("is", "reply", "quote", "retweet"),
    "has": _flag("has", *_HAS),
    "since": lambda value, _: Days(_day(value), _LAST_DAY),
    "until": lambda value, _: Days(0, _day(value)),
    "min_faves": lambda value, _: MinLikes(number(value)),
    "filter": _filter,
}
#: X's other operators. Searching for them as words would quietly give the wrong tweets.
UNSUPPORTED = re.compile(
    r"lang|list|near|within|geocode|exclude|include|context|entity|sample|source|point_radius|bounding_box"
    r"|(?:place|bio|retweets_of|quotes_of|in_reply_to)(?:_\w+)?|(?:min|max|since|until|within|quoted)_\w+"
)
