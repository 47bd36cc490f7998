import asyncio
import random

import pytest

from tests.api.importing import import_users, start_of
from tests.search.scanning import Known, import_known, query, scanned, searched, settled
from veery_servers.earlybird import partition
from veery_servers.storage.snowflake import first_id_at

PIECES = """the the the a a of plum Plum pear fig café cafe don't don’t 熱 力 学 熱力学 한글은 쉽다 ไม่ ไม้
👍 👍🏽 🇩🇪 🇪🇸 #plum #Café #cafe $VEE @someone example.com/a/b https://veery.example.org/b 、 ! rare"""


def written(dice):
    return dice.choice([" ", " ", " ", ""]).join(dice.choices(PIECES.split(), k=dice.randint(1, 9)))


def old_tweets(dice, authors, count):
    times = dice.sample(range(start_of(2015), start_of(2015) + 20 * 86_400_000), count)
    return [Known(first_id_at(ms) + 1, dice.choice(authors), ms, written(dice)) for ms in times]


async def change(v, dice, authors, tweets):
    """Posts, replies, quotes, edits, likes, deletes and undeletes, and imports old tweets out of order."""

    async def post():
        author, text, parent = (
            dice.choice(authors),
            written(dice),
            dice.choice([None, *dice.sample(alive, 1)]),
        )
        quoted = dice.choice([None, None, dice.choice(alive).id])
        tweet = await v.post(author, text, reply_to=parent and parent.id, quote=quoted)
        known = Known(tweet.id, author, tweet.created_at.ToMilliseconds(), text, 0, parent, bool(quoted))
        tweets.append(known)
        return known

    async def edit(tweet):
        tweet.rewrite(written(dice))
        await v.edit(tweet.author, tweet.id, tweet.text)

    async def like(tweet):
        tweet.likes += 1
        await v.like(authors[tweet.likes], tweet.id)

    async def toggle(tweet):
        tweet.deleted = not tweet.deleted
        await (v.delete_tweet if tweet.deleted else v.undelete_tweet)(tweet.author, tweet.id)

    tweets += (imported := old_tweets(dice, authors, 500))
    await import_known(v, imported)
    alive = [each for each in tweets if not each.deleted]
    posted = await asyncio.gather(*(post() for _ in range(150)))
    await v.drain()
    await asyncio.gather(*map(edit, dice.sample(posted, 30)), *map(like, dice.sample(alive, 100)))
    await v.retweet(authors[0], posted[0].id)
    await asyncio.gather(*map(toggle, dice.sample(tweets, 100)))


@pytest.mark.parametrize(
    "settings",
    [
        {"search_segment_size": 300},
        {"search_segment_size": 70, "search_partitions": 3, "search_budget": 0},
    ],
    ids=["one partition", "three that stop early"],
)
async def test_results_equal_a_scan_through_changes_merges_and_restarts(deploy, monkeypatch, settings):
    deployment, dice, tweets = await deploy(**settings), random.Random(5), []
    v = deployment.client
    viewer, *authors = await import_users(v, 13)
    followed = authors[:4]
    for author in followed:
        await v.follow(viewer, author)

    async def check():
        tweets.sort(key=lambda tweet: -tweet.id)
        cases = [(*query(dice, tweets, followed), dice.choice([3, 20, 200])) for _ in range(40)]
        found = await asyncio.gather(*(searched(v, viewer, text, 12 * size, size) for text, _, size in cases))
        for (text, matches, size), ids in zip(cases, found, strict=True):
            assert ids == scanned(tweets, matches, 12 * size), text
        assert sum(map(bool, found)) > 20

    for step in range(3):
        await change(v, dice, authors, tweets)
        await check()
        if step == 1:
            monkeypatch.setattr(partition, "_UPKEEP_SECONDS", 0)
        await deployment.restart()
        await check()
    assert all(each.sealed_segments for each in await settled(v))
