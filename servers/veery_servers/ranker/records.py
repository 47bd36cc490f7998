"""Turns stored rows into the tweets and signals of the ranking library, for serving and training alike."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from veery.api.ranker.v1.ranker_pb2 import SignalKind
from veery_servers.ordered import among
from veery_servers.ranking import SIGNAL, TWEET, Action, History
from veery_servers.storage.snowflake import EPOCH_MS, TIME_SHIFT

Table = NDArray[Any]

# Their fields are named as the columns of the API's `Outlines` and `Likes`.
OUTLINE = np.dtype(
    [
        *((name, "i8") for name in ("ids", "author_ids", "reply_to_ids", "quoted_ids", "retweet_of_ids")),
        ("reply_to_author_ids", "i8"),
        ("deleted", "?"),
        ("has_media", "?"),
    ]
)
LIKE = np.dtype([(name, "i8") for name in ("tweet_ids", "user_ids", "liked_ms")])
RECORDED = np.dtype([(name, "i8") for name in ("tweet", "user", "kind", "author", "at_ms", "dwell_ms")])

REFERENCES = {"retweet_of_ids": Action.RETWEET, "reply_to_ids": Action.REPLY, "quoted_ids": Action.QUOTE}
_ACTION_OF_KIND = np.array(
    [
        0,
        *(
            Action[SignalKind.Name(kind).removeprefix("SIGNAL_KIND_")]
            for kind in sorted(SignalKind.values())[1:]
        ),
    ]
)


def table(dtype: np.dtype[Any], columns: Sequence[Any]) -> Table:
    """A column after the first may be one value for all rows."""
    rows = np.zeros(len(columns[0]), dtype)
    for name, column in zip(dtype.names or (), columns, strict=True):
        rows[name] = column
    return rows


def table_of(dtype: np.dtype[Any], message: Any) -> Table:
    return table(dtype, [getattr(message, name)[:] for name in dtype.names or ()])


def history(outlines: Table, likes: Table, recorded: Table, known: Table) -> History:
    """`known` has the outlines of tweets that the likes and `outlines` refer to."""
    own = outlines[outlines["retweet_of_ids"] == 0]
    kinds = own["reply_to_ids"] != 0, own["quoted_ids"] != 0, own["has_media"]
    tweets = table(TWEET, (own["ids"], own["author_ids"], _seconds(own["ids"]), *kinds))

    liked = likes["user_ids"], likes["tweet_ids"], Action.LIKE, likes["liked_ms"] / 1000, 0, 0
    public = np.concatenate([table(SIGNAL, liked), references(outlines)])
    targets = _look_up(known, public["tweet"])
    public["author"] = targets["author_ids"]

    # The author of a tweet engaged with a reply to it, which is credited to the one who replied.
    answers = (targets["reply_to_author_ids"] == public["user"]) & (targets["author_ids"] != public["user"])
    replies, by = targets[answers], public[answers]
    answered = (
        replies["author_ids"],
        replies["reply_to_ids"],
        Action.REPLY_ANSWERED,
        by["time"],
        0,
        by["user"],
    )

    private = (
        recorded["user"],
        recorded["tweet"],
        _ACTION_OF_KIND[recorded["kind"]],
        recorded["at_ms"] / 1000,
        recorded["dwell_ms"] / 1000,
        recorded["author"],
    )
    signals = np.concatenate([public, table(SIGNAL, answered), table(SIGNAL, private)])
    # The engine takes any order, but appends are its cheapest.
    return History(tweets[tweets["time"].argsort()], signals[signals["time"].argsort(kind="stable")])


def references(outlines: Table) -> Table:
    """The signals that entries give by retweeting, replying to or quoting a tweet."""
    signals = []
    for column, action in REFERENCES.items():
        rows = outlines[outlines[column] != 0]
        signals.append(table(SIGNAL, (rows["author_ids"], rows[column], action, _seconds(rows["ids"]), 0, 0)))
    return np.concatenate(signals)


def _seconds(ids: Table) -> Table:
    return ((ids >> TIME_SHIFT) + EPOCH_MS) / 1000


def _look_up(outlines: Table, ids: Table) -> Table:
    """A row of zeros stands for one that is not there."""
    outlines = np.concatenate([np.zeros(1, OUTLINE), outlines[outlines["ids"].argsort()]])
    at = np.where(among(outlines["ids"], ids), outlines["ids"].searchsorted(ids), 0)
    return outlines[at]
