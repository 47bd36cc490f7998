"""`veery up --demo`: a small invented network, a feed from it, and what to try next."""

import asyncio
import os
import random
import shlex
import shutil
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import click

import veery
from veery.api.gizmoduck.v1.gizmoduck_pb2 import ImportUsersRequest
from veery.api.socialgraph.v1.socialgraph_pb2 import ImportFollowsRequest
from veery_servers.cli.display import print_page
from veery_servers.peers import Peers

_CAST = ("demo_star", "demo_reader", "demo_baker", "demo_birder", "demo_coder")
# Enough to take the star over the default fan-out limit.
_FANS = 10_500
# Above the ids of a sequence and below Snowflakes, so clear of users' own.
_FIRST_ID = 7_733_000_000_000
_IDS = range(_FIRST_ID, _FIRST_ID + len(_CAST) + _FANS)
_STAR, _READER, _BAKER, _BIRDER, _CODER = _IDS[: len(_CAST)]
_FAN_IDS = _IDS[len(_CAST) :]
# Made last, so it also marks the network as complete.
_NEWCOMER = "demo_newcomer"
_PAGE_SIZE = 6

_SMALL_TALK = {
    _STAR: ("Rehearsals start today.", "Thank you, Sample City!", "Back in the studio."),
    _BAKER: ("Sourdough, attempt 14.", "The rye is in the oven.", "Out of flour again."),
    _BIRDER: ("Two herons by the weir.", "The swifts are back. #birds", "Up at five for the dawn chorus."),
    _CODER: ("It was DNS.", "Deleted 400 lines today.", "The flaky test was right all along."),
}
# Each is a circle of fans, who post these and like what the others in the circle post.
_CIRCLES = {
    _BIRDER: (
        "A kingfisher at the lock, gone in a second. #birds",
        "First cuckoo of the year! #birds",
        "The robins started at 4:10. #dawnchorus",
        "Wren, blackbird, then everyone at once. #dawnchorus",
        "Is it a thrush or a veery? #birds",
    ),
    _BAKER: (
        "My starter has outlived two houseplants. #sourdough",
        "Eighty percent hydration was a mistake. #sourdough",
        "Cardamom improves everything. #baking",
        "The crust sang as it cooled. #sourdough",
    ),
    _CODER: (
        "Two hours of debugging saved me five minutes of reading. #python",
        "The cache was innocent this time.",
        "Named a variable well on the first try. #python",
    ),
    _STAR: (
        "Counting the days. #BirdAlbum",
        "Track three had better be the nightingale. #BirdAlbum",
        "Ordered it on vinyl. #BirdAlbum",
        "An hour of birdsong with a bass line? Yes. #BirdAlbum",
        "Who else is taking Friday off? #BirdAlbum",
        "Please let there be a tour. #BirdAlbum",
    ),
}
_CIRCLE_SIZE = 20


async def seed_demo(address: str, token: str, tls: veery.Tls | None) -> veery.Page:
    """Gives the feed to show. Each step is safe to repeat, in case an earlier start was cut short."""
    async with veery.AsyncClient(address, token=token, tls=tls) as v:
        if not await _is_seeded(v):
            await _add_accounts(v)
            await _add_tweets(v)
            await v.create_user(_NEWCOMER)
        return await v.home(_READER, page_size=_PAGE_SIZE)


def show_demo(page: veery.Page, home: Path) -> None:
    click.echo(f"\nThe feed of @demo_reader, in a network of sample data. @demo_star has {_FANS:,} fans.\n")
    print_page(page)
    steps = [
        "veery post demo_star 'Hello, everyone'",
        "veery home demo_reader",
        "veery for-you demo_reader",
        "veery search demo_reader '#birds'",
        "veery trends",
        f"veery follow {_NEWCOMER} demo_birder",
        f"veery home {_NEWCOMER}",
        *(f"veery explain {_NEWCOMER} {item.id}" for item in page.items[:1]),
        "veery status",
    ]
    if "VEERY_HOME" in os.environ:
        steps.insert(0, f"export VEERY_HOME={shlex.quote(str(home))}")
    programs = Path(sys.executable).parent
    if shutil.which("veery") != str(programs / "veery") and (programs / "veery").exists():
        steps.insert(0, f'export PATH={shlex.quote(str(programs))}:"$PATH"')
    click.echo("Try these in another terminal:\n\n" + "".join(f"  {step}\n" for step in steps))


async def _is_seeded(v: veery.AsyncClient) -> bool:
    with suppress(veery.NotFound):
        await v.get_user(handle=_NEWCOMER)
        return True
    return False


async def _add_accounts(v: veery.AsyncClient) -> None:
    peers = Peers(v.channel)
    handles = [*_CAST, *(f"demo_fan_{number}" for number in range(1, _FANS + 1))]
    imported = await peers.gizmoduck.ImportUsers(ImportUsersRequest(ids=_IDS, handles=handles))
    for failure in imported.report.failures.values():
        raise click.ClickException(f"cannot add the demo: {failure.message}; set VEERY_HOME to a new folder")
    friends = (_READER, _BAKER, _BIRDER, _CODER)
    follows = [(user, _STAR) for user in _IDS if user != _STAR]
    follows += [(user, other) for user in friends for other in friends if user != other]
    followers, followees = zip(*follows, strict=True)
    await peers.socialgraph.ImportFollows(ImportFollowsRequest(followers=followers, followees=followees))


async def _add_tweets(v: veery.AsyncClient) -> None:
    rng = random.Random(0)

    async def post(
        user: int, text: str, likes: int, reply_to: int = 0, quote: int = 0, among: Sequence[int] = _FAN_IDS
    ) -> int:
        tweet = await v.post(user, text, reply_to=reply_to, quote=quote, request_id=f"demo {text}")
        await asyncio.gather(*(v.like(fan, tweet.id) for fan in rng.sample(among, likes)))
        return tweet.id

    for number, (leader, posts) in enumerate(_CIRCLES.items(), 1):
        circle = _FAN_IDS[number * _CIRCLE_SIZE :][:_CIRCLE_SIZE]
        first, second, *_ = [
            await post(fan, text, rng.randrange(2, 12), among=circle)
            for fan, text in zip(circle, posts, strict=False)
        ]
        await post(
            circle[-1],
            f"Same here, @demo_fan_{circle[0] - _FAN_IDS[0] + 1}.",
            4,
            reply_to=first,
            among=circle,
        )
        await v.like(leader, first)
        if leader == _BIRDER:
            await v.like(_READER, second)
    for texts in zip(*_SMALL_TALK.values(), strict=True):
        for user, text in zip(_SMALL_TALK, texts, strict=True):
            await post(user, text, rng.randrange(4))
    heard = await post(_BIRDER, "Heard a veery at dusk: two notes at once, spiralling down. #birds", 12)
    await post(_CODER, "@demo_birder Two notes at once? So it's concurrent.", 3, reply_to=heard)
    praise = await post(_FAN_IDS[0], "The best cinnamon buns in town are @demo_baker's.", 5)
    await v.retweet(_BAKER, praise)
    news = await post(_STAR, "New album on Friday. Every track is a bird.", 120)
    await post(_BIRDER, "At last, music for me.", 7, quote=news)
