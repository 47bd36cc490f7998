"""The stages of For You by name, with those that the operator's settings add.

Sources and scorers run once for a walk, around the Ranker. Filters run for every page.
"""

from collections.abc import Awaitable, Callable, Iterable, Mapping
from pkgutil import resolve_name
from typing import Any

from numpy.typing import ArrayLike

from veery.api.types.v1.types_pb2 import Tweet
from veery_servers.home_mixer.for_you import filters, scorers, sources
from veery_servers.home_mixer.for_you.context import Context, Pool
from veery_servers.home_mixer.for_you.filters import Filter
from veery_servers.hydration import visibility
from veery_servers.settings import Settings

# Gives the ids of tweets to score.
Source = Callable[[Context], Awaitable[Iterable[int]]]
# Gives what to multiply each score by.
Scorer = Callable[[Context, Pool], Awaitable[ArrayLike]]

IN_NETWORK: Mapping[str, Source] = {"thunder": sources.thunder, "earlybird": sources.earlybird}


class Stages:
    def __init__(self, settings: Settings) -> None:
        """Raises a `ValueError` of one line if a setting names what cannot be imported."""
        self.sources: Mapping[str, Source] = {**IN_NETWORK, **_imported("SOURCES", settings.for_you_sources)}
        self.scorers: Mapping[str, Scorer] = {
            **_imported("SCORERS", settings.for_you_scorers),
            "feedback_fatigue": scorers.feedback_fatigue,
            "out_of_network": scorers.out_of_network,
            # Last, since it goes by the order that the others have made.
            "author_diversity": scorers.author_diversity,
        }
        #: These apply to a retried page as well.
        self.restrictions: Mapping[str, Filter] = {
            "visibility": lambda _, viewer, candidate: visibility.unseen(viewer, candidate),
            "mutes": lambda _, viewer, candidate: visibility.muted(viewer, candidate),
            "retweets": filters.retweet,
            "own": filters.own,
            "age": filters.too_old,
            "engaged": filters.engaged,
            "feedback": filters.disliked,
            **{name: _of_tweet(own) for name, own in _imported("FILTERS", settings.for_you_filters).items()},
        }
        self.filters: Mapping[str, Filter] = {
            **self.restrictions,
            "seen": filters.seen,
            "served": filters.served,
        }


def _of_tweet(own: Callable[[Context, Tweet], str | None]) -> Filter:
    return lambda context, _, candidate: own(context, candidate.tweet.message())


def _imported(kind: str, listed: str) -> dict[str, Any]:
    """Each goes by its whole name, which has a colon or a dot, so none can replace a stage of Veery's."""
    found = {}
    for name in filter(None, map(str.strip, listed.split(","))):
        try:
            found[name] = resolve_name(name)
        except (ImportError, AttributeError, ValueError) as error:
            raise ValueError(f"VEERY_FOR_YOU_{kind}: cannot import {name!r}: {error}") from None
        if not callable(found[name]):
            raise ValueError(f"VEERY_FOR_YOU_{kind}: {name!r} is no function: write module:function")
    return found
