"""Compares what is derived with the rows that it is derived from, and repairs it while the servers run.

A repair takes the locks that a write takes and logs the same events, so every cache learns of it.
"""

from collections.abc import Awaitable, Callable

from veery_servers.doctor import counts, graph, search, timelines
from veery_servers.doctor.visit import Visit

#: Each gives the number of faults that it found. A check may rely on those before it.
CHECKS: dict[str, Callable[[Visit], Awaitable[int]]] = {
    "both directions of the graph": graph.check_mirrors,
    "counts of accounts": counts.check_accounts,
    "requests to follow public accounts": graph.check_requests,
    "counts of tweets": counts.check_tweets,
    "cached timelines": timelines.check,
    "the search index": search.check,
}
