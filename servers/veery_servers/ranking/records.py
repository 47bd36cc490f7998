"""What the engine and training are fed."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from veery_servers.ranking.actions import Action
from veery_servers.ranking.arrays import Table


class Tweet(NamedTuple):
    """A tweet, reply or quote. A retweet is a `Signal` on its original."""

    id: int
    author: int
    time: float
    is_reply: bool = False
    is_quote: bool = False
    has_media: bool = False


class Signal(NamedTuple):
    user: int
    tweet: int
    action: Action
    time: float
    value: float = 0.0
    author: int = 0
    """The tweet's author. Worth giving when the tweet may be too old for the engine to hold."""


TWEET = np.dtype(list(zip(Tweet._fields, ("i8", "i8", "f8", "?", "?", "?"), strict=True)))
SIGNAL = np.dtype(list(zip(Signal._fields, ("i8", "i8", "i1", "f8", "f4", "i8"), strict=True)))


@dataclass(frozen=True)
class History:
    """Arrays of dtype `TWEET` and `SIGNAL`, in any order."""

    tweets: Table
    signals: Table

    @classmethod
    def of(cls, tweets: Iterable[Tweet], signals: Iterable[Signal]) -> Self:
        return cls(np.fromiter(tweets, TWEET), np.fromiter(signals, SIGNAL))

    def before(self, time: float) -> Self:
        return type(self)(self.tweets[self.tweets["time"] < time], self.signals[self.signals["time"] < time])

    def latest(self, tweets: int, signals: int) -> Self:
        """No more than so many of each, in time order."""
        return type(self)(
            self.tweets[np.argsort(self.tweets["time"], kind="stable")[-tweets:]],
            self.signals[np.argsort(self.signals["time"], kind="stable")[-signals:]],
        )
