"""Generates a network whose followers and tweets are heavy-tailed, and loads it into an instance."""

import random
from collections import Counter
from collections.abc import Awaitable, Callable, Iterable
from itertools import accumulate, islice
from typing import Any, NamedTuple

import veery
from veery.api.gizmoduck.v1.gizmoduck_pb2 import ImportUsersRequest
from veery.api.socialgraph.v1.socialgraph_pb2 import ImportFollowsRequest
from veery.api.tweetypie.v1.tweetypie_pb2 import (
    ImportedLinks,
    ImportLikesRequest,
    ImportTweetsRequest,
    TweetName,
)
from veery_servers.bench.plan import Plan
from veery_servers.peers import Peers
from veery_servers.storage.snowflake import EPOCH_MS, TIME_SHIFT, now_ms

_MOST_FOLLOWS = 5_000
_HISTORY_MS = 86_400_000
_IMPORT_ROWS = 5_000
_POST_COLUMNS = ("authors", "texts", "created_ms", "ids")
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
        posts.append(_post(author, some_text(rng), created_ms, index))
    return Network(followees, posts)


def _post(author: int, text: str, created_ms: int, index: int) -> Post:
    return Post(author, text, created_ms, (created_ms - EPOCH_MS) << TIME_SHIFT | index % (1 << TIME_SHIFT))


async def load(network: Network, client: veery.AsyncClient) -> None:
    users = ((user, handle_of(user)) for user in network.followees)
    follows = ((user, other) for user, others in network.followees.items() for other in others)
    peers = Peers(client.channel)
    await _import(peers.gizmoduck.ImportUsers, ImportUsersRequest, ("ids", "handles"), users)
    await _import(peers.socialgraph.ImportFollows, ImportFollowsRequest, ("followers", "followees"), follows)
    await _import(peers.tweetypie.ImportTweets, ImportTweetsRequest, _POST_COLUMNS, network.posts)


async def load_heavy(network: Network, client: veery.AsyncClient) -> Post:
    """Gives the best known account a tweet for every user, and has everyone like and answer the first."""
    users, start = list(network.followees), network.posts[0].created_ms - _HISTORY_MS
    own = [_post(1, "the thrush sings", start + user, 0) for user in users]
    replies = [_post(user, "again", start + len(users) + user, 0) for user in users]
    first, tweetypie = own[0], Peers(client.channel).tweetypie

    def as_replies(**columns: Any) -> ImportTweetsRequest:
        links = (
            ImportedLinks(row=row, reply_to=TweetName(id=first.id)) for row in range(len(columns["ids"]))
        )
        return ImportTweetsRequest(links=links, **columns)

    await _import(tweetypie.ImportTweets, ImportTweetsRequest, _POST_COLUMNS, own)
    await _import(tweetypie.ImportTweets, as_replies, _POST_COLUMNS, replies)
    likes = ((reply.author, first.id, reply.created_ms) for reply in replies)
    await _import(tweetypie.ImportLikes, ImportLikesRequest, ("users", "tweets", "created_ms"), likes)
    return first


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
