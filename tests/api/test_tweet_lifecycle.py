"""Edits, deletes and purges."""

import asyncio
import secrets

import veery
from tests.api.checking import feed, refused, walked
from veery_servers.storage.database import SCHEMA

MINUTE_MS = 60_000
DAY_MS = 24 * 60 * MINUTE_MS


async def backdate(deployment, tweet, column, by_ms):
    await deployment.sql(f"UPDATE tweets SET {column} = {column} - $2 WHERE id = $1", tweet.id, by_ms)


async def tables_with(deployment, marker):
    """Looks in every column of every table, as text and as bytes."""
    async with deployment.postgres() as postgres:
        tables = await postgres.fetch("SELECT tablename FROM pg_tables WHERE schemaname = $1", SCHEMA)
        search = "SELECT 1 FROM {} t WHERE strpos(t::text, $1) > 0 OR strpos(t::text, $2) > 0"
        return {
            table
            for (table,) in tables
            if await postgres.fetchval(search.format(table), marker, marker.encode().hex())
        }


async def redis_values(deployment):
    return b"".join(filter(None, await deployment.redis.mget(await deployment.redis.keys())))


async def test_an_edit_keeps_the_id_the_counts_and_the_metadata_and_shows_everywhere(v, users):
    author, fan = await users(2)
    tweet = await v.post(author, "#first", metadata={"a": "b"})
    await v.post(fan, "look", quote=tweet.id)
    await v.retweet(fan, tweet.id)
    await v.home(fan)
    edited = await v.edit(author, tweet.id, "now #second")
    assert (edited.id, edited.created_at, edited.metadata) == (tweet.id, tweet.created_at, tweet.metadata)
    assert (edited.text, edited.version, edited.retweet_count) == ("now #second", 2, 1)
    assert [entity.value for entity in edited.entities] == ["second"]
    retweet, quote = (await v.home(fan)).items
    assert retweet.tweet == quote.quoted == edited
    history = await v.edit_history(fan, tweet.id)
    assert [(each.version, each.text, each.written_at) for each in history] == [
        (1, "#first", tweet.created_at),
        (2, "now #second", edited.edited_at),
    ]


async def test_five_of_many_racing_edits_succeed(v, users):
    (author,) = await users(1)
    tweet = await v.post(author, "first")
    edits = (v.edit(author, tweet.id, f"edit {number}") for number in range(8))
    results = await asyncio.gather(*edits, return_exceptions=True)
    accepted = sorted((each.version, each.text) for each in results if isinstance(each, veery.Tweet))
    assert [version for version, _ in accepted] == [2, 3, 4, 5, 6]
    assert [(each.version, each.text) for each in await v.edit_history(author, tweet.id)][1:] == accepted
    with refused(veery.FailedPrecondition, "5 edits", reason="EDIT_LIMIT"):
        await v.edit(author, tweet.id, "one more")


async def test_edits_end_thirty_minutes_after_posting(shared, v, users):
    (author,) = await users(1)
    tweet = await v.post(author, "first")
    await backdate(shared, tweet, "created_ms", 29 * MINUTE_MS)
    await v.edit(author, tweet.id, "second")
    await backdate(shared, tweet, "created_ms", MINUTE_MS + 1)
    with refused(veery.FailedPrecondition, "30 minutes", reason="EDIT_WINDOW_OVER"):
        await v.edit(author, tweet.id, "third")


async def test_a_retweet_or_a_deleted_tweet_cannot_be_edited(v, users):
    (author,) = await users(1)
    tweet = await v.post(author, "hello")
    with refused(veery.FailedPrecondition, "retweet", reason="NOT_EDITABLE"):
        await v.edit(author, (await v.retweet(author, tweet.id)).id, "text")
    await v.delete_tweet(author, tweet.id)
    with refused(veery.NotFound, "tweet_id"):
        await v.edit(author, tweet.id, "text")


async def test_only_its_author_changes_a_tweet(v, users):
    author, other = await users(2)
    tweet = await v.post(author, "hello")
    for change, *arguments in [(v.edit, "mine"), (v.delete_tweet,), (v.undelete_tweet,), (v.purge_tweet,)]:
        with refused(veery.PermissionDenied, str(tweet.id), reason="NOT_AUTHOR"):
            await change(other, tweet.id, *arguments)
    assert await v.get_tweets(other, [tweet.id]) == [tweet]


async def test_an_undeleted_tweet_returns_with_its_retweets_likes_and_history(v, users):
    author, fan = await users(2)
    parent = await v.post(author, "parent")
    tweet = await v.post(author, "#first", reply_to=parent.id, metadata={"a": "b"})
    await v.edit(author, tweet.id, "#second")
    await v.like(fan, tweet.id)
    await v.retweet(fan, tweet.id)
    before = await v.home(fan)
    for _ in range(2):
        await v.delete_tweet(author, tweet.id)
        assert await v.get_tweets(author, [parent.id, tweet.id]) == [parent, None]
        assert (await feed(v, fan), await feed(v, author)) == ([], [parent.id])
    await v.drain()
    for _ in range(2):
        await v.undelete_tweet(author, tweet.id)
        assert (await v.home(fan)).items == before.items
        assert (await v.get_tweets(fan, [parent.id]))[0].reply_count == 1
    assert len(await v.edit_history(fan, tweet.id)) == 2


async def test_undeleting_ends_ten_days_after_the_first_delete(shared, v, users):
    (author,) = await users(1)
    tweet = await v.post(author, "hello")
    await v.delete_tweet(author, tweet.id)
    await backdate(shared, tweet, "deleted_ms", 10 * DAY_MS - MINUTE_MS)
    await v.undelete_tweet(author, tweet.id)
    await v.delete_tweet(author, tweet.id)
    await backdate(shared, tweet, "deleted_ms", 10 * DAY_MS + 1)
    await v.delete_tweet(author, tweet.id)
    with refused(veery.FailedPrecondition, "10 days", reason="NOT_RESTORABLE"):
        await v.undelete_tweet(author, tweet.id)


async def test_a_purge_erases_the_text_everywhere_and_the_entry_from_cached_timelines(shared, v, users):
    author, follower = await users(2)
    await v.follow(follower, author)
    await v.home(follower)
    await v.home(author)
    marker = f"m{secrets.token_hex(6)}"
    tweets = []
    for _ in ("live", "deleted"):
        text = f"{marker} #{marker} @{marker} https://{marker}.com"
        tweets.append(tweet := await v.post(author, text, metadata={marker: marker}))
        await v.edit(author, tweet.id, f"second #{marker}")
        await v.edit(author, tweet.id, f"third #{marker}")
    await v.retweet(follower, tweets[0].id)
    quote = await v.post(follower, "look", quote=tweets[0].id)
    await v.delete_tweet(author, tweets[1].id)
    await v.drain()
    assert await tables_with(shared, marker) >= {"tweets", "tweet_extras", "tweet_versions"}
    assert [(await redis_values(shared)).count(tweet.id.to_bytes(8)) for tweet in tweets] == [2, 2]

    for tweet in tweets * 2:
        await v.purge_tweet(author, tweet.id)
    assert await tables_with(shared, marker) == set()
    assert await feed(v, follower) == [quote.id]
    assert marker.encode() not in (await v.home(follower)).SerializeToString()
    assert await walked(v.iter_user_timeline(author, author)) == []
    await v.drain()
    cached = await redis_values(shared)
    assert quote.id.to_bytes(8) in cached
    assert marker.encode() not in cached
    for tweet in tweets:
        assert tweet.id.to_bytes(8) not in cached
        with refused(veery.FailedPrecondition, "purged", reason="NOT_RESTORABLE"):
            await v.undelete_tweet(author, tweet.id)


async def test_a_purge_that_races_edits_leaves_none_of_them(shared, v, users):
    (author,) = await users(1)
    marker = secrets.token_hex(8)
    tweet = await v.post(author, marker)
    calls = [v.edit(author, tweet.id, marker) for _ in range(4)]
    calls.insert(2, v.purge_tweet(author, tweet.id))
    results = await asyncio.gather(*calls, return_exceptions=True)
    assert {type(result) for result in results} <= {veery.Tweet, veery.NotFound, type(None)}
    assert await tables_with(shared, marker) == set()
