"""Generates a network whose followers and tweets are heavy-tailed, and loads it into an instance."""

import random
from collections import Counter
from collections.abc import Awaitable, Callable, Iterable
from itertools import accumulate, islice
from typing import Any, NamedTuple

import veery
from veery.api.gizmoduck.v1.gizmoduck_pb2 import ImportUsersRequest
from veery.api.socialgraph.v1.socialgraph_pb2 import ImportFollowsRequest
from veery.api.tweetypie.v1.tweetypie_pb2 import ImportTweetsRequest
from veery_servers.bench.plan import Plan
from veery_servers.peers import Peers
from veery_servers.storage.snowflake import EPOCH_MS, TIME_SHIFT, now_ms

_MOST_FOLLOWS = 5_000
_HISTORY_MS = 86_400_000
_IMPORT_ROWS = 5_000
_WORDS = (
    "the",
    "a",
    "thrush",
    "sings",
    "over",
    "river",
    "at",
    "dusk",
    "while",
    "we",
    "walk",
    "home",
    "again",
)


class Post(NamedTuple):
    author: int
    text: str
    created_ms: int
    id: int


class Network(NamedTuple):
    followees: dict[int, set[int]]
    posts: list[Post]

    def follower_counts(self) -> Counter[int]:
        return Counter(followee for followees in self.followees.values() for followee in followees)


def handle_of(user: int) -> str:
    return f"user{user}"


def some_text(rng: random.Random) -> str:
    return " ".join(rng.choices(_WORDS, k=rng.randint(5, 30)))


def generate(plan: Plan) -> Network:
    rng = random.Random(plan.seed)
    users = range(1, plan.users + 1)
    # Zipf's law: user 1 is the best known.
    fame = list(accumulate(1 / rank for rank in users))
    followees = {}
    for user in users:
        # A log-normal with a mean of 1.
        wanted = round(plan.follows * rng.lognormvariate(-0.32, 0.8))
        wanted = max(1, min(wanted, _MOST_FOLLOWS, plan.users // 2))
        chosen: set[int] = set()
        while len(chosen) < wanted:
            chosen.update(rng.choices(users, cum_weights=fame, k=wanted - len(chosen)))
            chosen.discard(user)
        followees[user] = chosen

    count, start = plan.users * plan.tweets, now_ms() - _HISTORY_MS - 1_000
    authors = rng.choices(users, [rng.lognormvariate(0, 1) for _ in users], k=count)
    posts = []
    for index, author in enumerate(authors):
        created_ms = start + index * _HISTORY_MS // count
        snowflake = (created_ms - EPOCH_MS) << TIME_SHIFT | index % (1 << TIME_SHIFT)
        posts.append(Post(author, some_text(rng), created_ms, snowflake))
    return Network(followees, posts)


async def load(network: Network, client: veery.AsyncClient) -> None:
    users = ((user, handle_of(user)) for user in network.followees)
    follows = ((user, other) for user, others in network.followees.items() for other in others)
    peers = Peers(client.channel)
    await _import(peers.gizmoduck.ImportUsers, ImportUsersRequest, ("ids", "handles"), users)
    await _import(peers.socialgraph.ImportFollows, ImportFollowsRequest, ("followers", "followees"), follows)
    columns = ("authors", "texts", "created_ms", "ids")
    await _import(peers.tweetypie.ImportTweets, ImportTweetsRequest, columns, network.posts)


async def _import(
    rpc: Callable[[Any], Awaitable[Any]],
    request: Callable[..., Any],
    columns: tuple[str, ...],
    rows: Iterable[tuple[Any, ...]],
) -> None:
    remaining = iter(rows)
    while batch := list(islice(remaining, _IMPORT_ROWS)):
        response = await rpc(request(**dict(zip(columns, zip(*batch, strict=True), strict=True))))
        for failure in response.report.failures.values():
            raise veery.Internal(f"the generated network did not load: {failure.message}")
