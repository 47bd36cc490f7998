"""Walks of For You, through retries, restrictions and the loss of Redis."""

import asyncio

import pytest

import veery
from tests.api.checking import ids, posts, refused
from tests.deployment import free_port
from tests.for_you.reading import everything, rest_of
from veery.api.home_mixer.v1.home_mixer_pb2 import GetForYouRequest
from veery.api.home_mixer.v1.home_mixer_pb2_grpc import HomeMixerServiceStub
from veery_servers.home_mixer.for_you.place import WALK_MS, Place
from veery_servers.storage.snowflake import now_ms


async def test_a_walk_holds_while_likes_change_and_a_block_applies_halfway(alone, people):
    v, (viewer, fan, kept, blocked) = alone, await people(4)
    good, bad = await posts(v, kept, 15), await posts(v, blocked, 15)
    first = await v.for_you(viewer, page_size=6)
    second = await v.for_you(viewer, page_size=6, page_token=first.next_page_token)
    await asyncio.gather(*(v.like(fan, tweet) for tweet in good[-5:] + bad[-5:]))
    await v.record_signals(viewer, impressions=ids(second.items))
    again = await v.for_you(viewer, page_size=6, page_token=first.next_page_token)
    assert (ids(again.items), again.next_page_token) == (ids(second.items), second.next_page_token)
    assert len(second.next_page_token) < 64

    await v.block(viewer, blocked)
    again = await v.for_you(viewer, page_size=6, page_token=first.next_page_token)
    assert ids(again.items) == [each for each in ids(second.items) if each in good]
    before = [each for each in ids(first.items) + ids(second.items) if each in good]
    assert sorted(before + await rest_of(v, viewer, second, 6)) == sorted(good)


async def test_a_first_page_that_is_sent_again_or_twice_at_once_is_the_same(alone, people):
    viewer, author = await people(2)
    tweets = await posts(alone, author, 9)
    stub = HomeMixerServiceStub(alone.channel)
    request = GetForYouRequest(viewer_id=viewer, page_size=3, walk_id=7)
    first, *others = await asyncio.gather(*(stub.GetForYou(request) for _ in range(4)))
    assert [*others, await stub.GetForYou(request)] == [first] * 4
    assert sorted(ids(first.page.items) + await rest_of(alone, viewer, first.page)) == sorted(tweets)


async def test_later_pages_keep_the_order_of_the_first_ranking(alone, people):
    viewer, author, *fans = await people(7)
    tweets = await posts(alone, author, 3)
    await asyncio.gather(*(alone.like(fan, tweets[0]) for fan in fans[:3]), alone.like(fans[3], tweets[1]))
    first = await alone.for_you(viewer, page_size=1)
    await asyncio.gather(*(alone.like(fan, tweets[-1]) for fan in fans))
    late = await alone.post(author, "after the walk began")
    assert ids(first.items) + await rest_of(alone, viewer, first, 1) == [*tweets, late.id]


async def test_nothing_repeats_or_is_lost_if_redis_forgets_or_is_away(site, alone, people):
    viewer, author = await people(2)
    tweets = await posts(alone, author, 12)
    first = await alone.for_you(viewer, page_size=3)
    await site.redis.flushdb()
    second = await alone.for_you(viewer, page_size=3, page_token=first.next_page_token)
    without_redis = await site.replica(redis_url=f"redis://127.0.0.1:{free_port()}/0")
    assert await without_redis.for_you(viewer, page_size=3, page_token=first.next_page_token) == second
    rest = await rest_of(without_redis, viewer, second, 3)
    assert sorted(ids(first.items) + ids(second.items) + rest) == sorted(tweets)
    assert await everything(without_redis, viewer) == []


@pytest.mark.parametrize("whose", ["another viewer's", "Following's", "yesterday's"])
async def test_a_token_from_elsewhere_is_refused(alone, people, whose):
    viewer, other = await people(2)
    await posts(alone, viewer, 2)
    kind, token = {
        "another viewer's": (
            veery.InvalidArgument,
            (await alone.for_you(other, page_size=1)).next_page_token,
        ),
        "Following's": (veery.InvalidArgument, (await alone.home(viewer, page_size=1)).next_page_token),
        "yesterday's": (veery.FailedPrecondition, Place(1, now_ms() - WALK_MS - 1).token(viewer)),
    }[whose]
    with refused(kind, "page_token"):
        await alone.for_you(viewer, page_token=token)
