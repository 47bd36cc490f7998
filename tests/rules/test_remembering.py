"""The rules by which remembered first pages and items stay right."""

import asyncio
from math import inf

from tests.rules.races import held_after, held_before, recorded
from tests.rules.scenes import AUTHOR, NEIGHBOUR, OTHER, TRIM_LOG, VIEWER, cached, import_tweet, post, staged
from veery.api.timeline.v1.timeline_pb2 import ReadHomesRequest
from veery.api.tweetypie.v1.tweetypie_pb2 import ImportTweetsRequest
from veery_servers.telemetry.stats import CACHE_MISSES

REMEMBERS = {"first_page_seconds": 3600}


async def first_page(client, viewer=VIEWER):
    return [item.id for item in (await client.home(viewer, page_size=3)).items]


async def test_a_first_page_is_read_again_without_redis_and_follows_every_change(deploy):
    d = await staged(deploy, **REMEMBERS)
    others, posted = await post(d.client, author=OTHER), await post(d.client)
    assert await first_page(d.client) == posted

    with recorded(d.node().checkpoints, "read") as reads:
        posted = [*await post(d.client), *posted]
        others = [*await post(d.client, author=OTHER), *others]
        assert await first_page(d.client) == posted
    assert reads == []

    await d.client.follow(VIEWER, OTHER)
    assert await first_page(d.client) == [others[0], *posted]
    await d.client.unfollow(VIEWER, AUTHOR)
    assert await first_page(d.client) == others


async def test_a_top_that_was_whole_goes_on_to_later_pages_once_it_is_full(deploy):
    d = await staged(deploy, **REMEMBERS)
    assert await first_page(d.client) == []

    posted = await post(d.client, 15)

    assert [item.id async for item in d.client.iter_home(VIEWER, page_size=3)] == posted


async def test_an_old_id_that_comes_late_does_not_extend_a_remembered_top(deploy):
    d = await staged(deploy, timeline_length=2, **REMEMBERS)
    posted = await post(d.client, 4)

    async def top():
        request = ReadHomesRequest(ranges=[{"user_id": VIEWER, "limit": 10}])
        await d.node().follower.confirm()
        request.position = d.node().follower.position.packed
        return (await d.node().peers.timeline.ReadHomes(request)).slices[0].ids

    assert await top() == posted[:2]

    await import_tweet(d, 5)

    assert await top() == posted[:2]


async def test_a_tweet_posted_while_a_top_is_read_is_in_the_next_page(deploy):
    d = await staged(deploy, fanout_limit=0, **REMEMBERS)
    replica, older = await d.replica(), await post(d.client)

    async with held_after(first_page(d.client), d.node().peers.tweetypie, "LoadRecentEntries"):
        posted = await post(replica)
        await d.node().follower.confirm()

    assert await first_page(d.client) == posted + older


async def test_a_top_is_not_taken_to_have_a_follow_that_came_while_it_was_read(deploy, monkeypatch):
    d = await staged(deploy, **REMEMBERS)
    replica, followed = await d.replica(), await post(d.client, author=OTHER)

    # This slow fill is detached, and then gets newer relations than the fill that took its place.
    async with held_before(first_page(d.client), d.node().peers.socialgraph, "LoadRelations"):
        await replica.mute(VIEWER, NEIGHBOUR)
        assert await first_page(d.connect()) == []
        # The rest of the read comes within the follow's lease.
        monkeypatch.setattr(d.node().follower, "lease", inf)
        await replica.follow(VIEWER, OTHER)
    monkeypatch.undo()

    assert await first_page(d.client) == followed


async def test_a_process_that_falls_behind_a_trimmed_log_forgets_its_tops(deploy):
    d = await staged(deploy, **REMEMBERS)
    replica, older = await d.replica(), await post(d.client)
    assert await first_page(d.client) == older

    posted = await post(replica)
    await d.sql(TRIM_LOG)

    assert await first_page(d.client) == posted + older


async def test_a_post_is_not_missed_among_more_than_are_remembered(deploy):
    d = await staged(deploy, **REMEMBERS)
    assert await first_page(d.client) == []

    posted, count = await post(d.client), 2_100
    many = ImportTweetsRequest(authors=[OTHER] * count, texts=["old"] * count, created_ms=range(1, count + 1))
    many.ids.extend(range(1, count + 1))
    await d.node().peers.tweetypie.ImportTweets(many)

    assert await first_page(d.client) == posted


async def test_a_reader_has_a_cached_timeline_again_once_their_top_expires(deploy):
    d = await staged(deploy, first_page_seconds=0.05)
    posted = await post(d.client)
    await first_page(d.client)
    await d.redis.flushdb()

    await asyncio.sleep(0.1)

    assert await first_page(d.client) == posted
    assert await cached(d) == posted


async def test_a_remembered_item_shows_each_change_to_what_it_refers_to(deploy):
    v = (await staged(deploy)).client
    quoted = await v.post(OTHER, "quoted")
    quote = await v.post(OTHER, "quote", quote=quoted.id)
    await v.retweet(AUTHOR, quote.id)

    async def shown():
        (item,) = (await v.home(VIEWER)).items
        return item.tweet.like_count, item.quoted.text, item.author.display_name, item.retweeter.display_name

    await shown()
    await v.like(AUTHOR, quote.id)
    assert (await shown())[0] == 1
    await v.edit(OTHER, quoted.id, "edited")
    assert (await shown())[1] == "edited"
    await v.update_user(OTHER, display_name="Quoter")
    assert (await shown())[2] == "Quoter"
    await v.update_user(AUTHOR, display_name="Sharer")
    assert await shown() == (1, "edited", "Quoter", "Sharer")


async def test_viewers_who_share_an_item_each_get_their_own_flags_and_quote(deploy):
    v = (await staged(deploy)).client
    stranger = (await v.create_user("stranger")).id
    await v.follow(OTHER, AUTHOR)
    await v.block(stranger, OTHER)
    await v.post(AUTHOR, "quote", quote=(await v.post(stranger, "quoted")).id)
    await v.like(VIEWER, (await v.post(AUTHOR, "plain")).id)

    for viewer in (VIEWER, OTHER, VIEWER):
        plain, quote = (await v.home(viewer)).items
        assert (plain.liked, quote.quoted.text) == ((True, "quoted") if viewer == VIEWER else (False, ""))


async def test_an_item_that_changes_while_it_is_made_is_not_remembered(deploy):
    d = await staged(deploy)
    replica, tweet = await d.replica(), await d.client.post(AUTHOR, "before")

    async with held_after(d.client.get_tweets(VIEWER, [tweet.id]), d.node().peers.tweetypie, "LoadTweets"):
        await replica.edit(AUTHOR, tweet.id, "after")
        await d.node().follower.confirm()

    assert [each.text for each in await d.client.get_tweets(VIEWER, [tweet.id])] == ["after"]


async def test_items_that_cannot_be_remembered_push_out_no_others(deploy):
    v = (await staged(deploy, cache_megabytes=1)).client
    plain = await v.post(AUTHOR, "plain")
    quote = await v.post(AUTHOR, "quote", quote=(await v.post(OTHER, "quoted")).id)
    await v.delete_user(OTHER)
    await v.get_tweets(VIEWER, [plain.id])
    for _ in range(200):
        await v.get_tweets(VIEWER, [quote.id])
    misses = CACHE_MISSES.of("candidates").value

    await v.get_tweets(VIEWER, [plain.id])

    assert CACHE_MISSES.of("candidates").value == misses
