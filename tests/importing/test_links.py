"""Replies, quotes and retweets, by our ids and by the caller's own."""

import random

import pytest

from tests.importing.reading import tweets_of
from veery_servers.importer.loading import Tally
from veery_servers.storage.snowflake import first_id_at

HEADER = "id,author,text,created_at,reply_to,quote,retweet_of"
THEN = 1_600_000_000


def history(rng, authors, name_of, count=120):
    """Rows by number: author, reply_to, quote, retweet_of. Many share a second."""
    rows, lines, retweets = {}, [], set()
    for number in range(1, count):
        author, earlier = rng.choice(authors), [None, *(n for n in rows if not rows[n][3])][-8:]
        parent, quoted, original = rng.choice(earlier), rng.choice([None, None, rng.choice(earlier)]), None
        if number % 5 == 0 and (author, parent) not in retweets:
            retweets.add((author, parent))
            parent, quoted, original = None, None, parent
        rows[number] = author, parent, quoted, original
        links = ",".join(str(name_of(each)) if each else "" for each in rows[number][1:])
        lines.append(
            f"{name_of(number)},{author},{'' if original else f't{number}'},{THEN + number // 40},{links}"
        )
    return rows, lines


@pytest.mark.parametrize("batch_rows", [7, 1_000])
@pytest.mark.parametrize("external", [False, True])
async def test_any_order_gives_the_same_threads(v, shared, load, users, external, batch_rows):
    rng, authors = random.Random(1), await users(3)
    base = first_id_at((THEN + batch_rows) * 1000)
    rows, lines = history(rng, authors, lambda n: f"p{batch_rows}-{n}" if external else base + n)
    options = {"external_tweets": external, "batch_rows": batch_rows}
    rng.shuffle(lines)
    assert await load("tweets", HEADER, *lines, dry_run=True, **options) == (Tally(added=len(rows)), {})
    assert await load("tweets", HEADER, *lines, **options) == (Tally(added=len(rows)), {})
    rng.shuffle(lines)
    assert await load("tweets", HEADER, *lines, **options) == (Tally(unchanged=len(rows)), {})

    items = [item for author in authors async for item in v.iter_user_timeline(author, author)]
    tweets = {int(item.tweet.text[1:]): item.tweet for item in items}
    ids = {None: 0} | {number: tweet.id for number, tweet in tweets.items()}
    for number, tweet in tweets.items():
        author, parent, quoted, _ = rows[number]
        assert (tweet.author_id, tweet.reply_to_id, tweet.quoted_id) == (author, ids[parent], ids[quoted])
        assert tweet.id > max(ids[parent], ids[quoted])
        assert tweet.conversation_id == (tweets[parent].conversation_id if parent else tweet.id)
        assert tweet.reply_to_author_id == (rows[parent][0] if parent else 0)
        assert tweet.reply_count == sum(row[1] == number for row in rows.values())
        assert tweet.retweet_count == sum(row[3] == number for row in rows.values())
    retweets = {(item.retweeter.id, item.tweet.id) for item in items if item.retweeted and item.retweeter.id}
    assert retweets == {(author, ids[original]) for author, *_, original in rows.values() if original}
    assert len(items) == len(rows)


async def test_rows_that_cannot_be_linked_say_why(v, load, users):
    (a,) = await users(1)
    causes = {
        f"x1,{a},orphan,100,nowhere,,": "reply_to: there is no tweet with the external id 'nowhere'",
        f"x2,{a},of an orphan,100,,x1,": "quote: there is no tweet",
        f"x3,{a},one,100,x4,,": "circle",
        f"x4,{a},other,100,x3,,": "circle",
        f"x5,{a},itself,100,x5,,": "itself",
        f"x6,{a},a comment,100,,,ok": "make the row a quote",
        f"x7,{a},,100,ok,,ok": "cannot also be",
        f"1.8E+18,{a},rounded,100,,,": "rounded",
        f"ok,{a},another,100,,,": "external id belongs to another tweet",
    }
    for dry_run in (True, False):
        lines = HEADER, f"ok,{a},fine,100,NULL,\\N,", *causes
        tally, refusals = await load("tweets", *lines, external_tweets=True, dry_run=dry_run)
        assert tally == Tally(added=1, refused=len(causes))
        for line, cause in enumerate(causes.values(), 3):
            assert cause in refusals[line]
    assert [tweet.text for tweet in await tweets_of(v, a)] == ["fine"]


async def test_a_reply_to_an_absent_tweet_is_kept_if_its_author_is_named(v, load, users):
    author, stranger, reader = await users(3)
    await v.follow(reader, author)
    lines = f"{author},kept,{THEN},77,{stranger}", f"{author},late,{THEN},{2**62},{stranger}"
    _, refusals = await load(
        "tweets", "author,text,created_at,in_reply_to_status_id,in_reply_to_user_id", *lines
    )
    assert refusals == {3: "the time in reply_to is in the future"}
    (tweet,) = await tweets_of(v, author)
    assert (tweet.reply_to_id, tweet.reply_to_author_id) == (77, stranger)
    assert not (await v.home(reader)).items


async def test_a_retweet_stands_for_its_original_and_stays_undone(v, load, users):
    author, sharer, fan = await users(3)
    tweet = await v.post(author, "hello")
    lines = HEADER, f",{sharer},RT @a: hello,{THEN},,,{tweet.id}"
    await load("tweets", *lines)
    (item,) = (await v.user_timeline(sharer, sharer)).items
    assert await load("tweets", HEADER, f",{fan},hi,{THEN},{item.id},,") == (Tally(added=1), {})
    assert (await tweets_of(v, fan))[0].reply_to_id == tweet.id
    await v.unretweet(sharer, tweet.id)
    assert await load("tweets", *lines) == (Tally(unchanged=1), {})
    assert not await tweets_of(v, sharer)


async def test_a_whole_network_by_the_callers_own_ids(v, load):
    own = {"external_users": True, "external_tweets": True}
    early = await v.create_user("made_by_sdk", external_id="u-1")
    files = {
        "users": ("id,handle", "u-1,made_by_sdk", "2,own_two"),
        "follows": ("follower_id,followee_id", "u-1,2", "u-1,u-3"),
        "tweets": ("id,author,text,created_at", f"1,2,newer,{THEN + 1}", f"2,u-3,older,{THEN}"),
        "likes": ("user,tweet,created_at", f"u-1,2,{THEN}", f"2,1,{THEN}"),
    }
    _, refusals = await load("follows", *files["follows"], **own)
    assert refusals[2] == "followee: there is no user with the external id '2'"
    for kind, lines in files.items():
        assert not (await load(kind, *lines, create_users=True, **own))[1]
    for kind, lines in files.items():
        assert await load(kind, *lines, create_users=True, **own) == (Tally(unchanged=2), {})
    await load("users", "external_id,handle", "u-3,named_last", **own)
    feed = [(item.author.handle, item.tweet.text, item.liked) for item in (await v.home(early.id)).items]
    assert feed == [("own_two", "newer", False), ("named_last", "older", True)]
    assert (await v.get_user(external_id="2")).handle == "own_two"
