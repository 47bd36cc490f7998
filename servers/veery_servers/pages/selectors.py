"""Selectors: which of the candidates that passed the filters go on the page."""

from veery_servers.hydration.candidate import Candidate
from veery_servers.pages.query import REPEAT_WINDOW, Query


def in_order(query: Query, candidates: list[Candidate]) -> list[Candidate]:
    return candidates[: query.size - len(query.items)]


def without_repeats(query: Query, candidates: list[Candidate]) -> list[Candidate]:
    """Leaves out a tweet that is among the previous 50 items of the walk.

    An original is older than its retweets and so comes last: only retweets need remembering.
    """
    selected = []
    retweeted, at = query.retweeted, len(query.items)
    for candidate in candidates:
        tweet = candidate.tweet
        if retweeted and tweet.id in retweeted and at - retweeted[tweet.id] <= REPEAT_WINDOW:
            continue
        if tweet is not candidate.entry:
            retweeted[tweet.id] = at
        selected.append(candidate)
        at += 1
        if at == query.size:
            break
    return selected
