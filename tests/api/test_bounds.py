"""What one caller can make a server hold."""

import asyncio

import pytest

import veery
from tests.rules.races import eventually, recorded
from tests.rules.scenes import AUTHOR, OTHER, VIEWER, feed, post, staged
from veery.api.home_mixer.v1.home_mixer_pb2 import WatchHomeRequest
from veery.api.home_mixer.v1.home_mixer_pb2_grpc import HomeMixerServiceStub
from veery_servers.hydration import render


async def test_a_response_past_its_size_is_cut_short_or_refused(deploy, monkeypatch):
    d = await staged(deploy)
    ids = await post(d.client, 30)
    monkeypatch.setattr(render, "MOST_BYTES", 2_000)

    pages = await asyncio.gather(*(d.client.home(VIEWER) for _ in range(8)))
    assert {len(page.items) for page in pages} == {0, 20}
    assert await asyncio.gather(*(feed(d.client, page_size=20) for _ in range(8))) == [ids] * 8
    assert len(await d.client.get_tweets(VIEWER, ids[:5])) == 5
    with pytest.raises(veery.InvalidArgument, match="over the limit"):
        await d.client.get_tweets(VIEWER, ids * 10)


async def test_a_user_token_has_a_limit_of_open_streams(deploy):
    d = await staged(deploy)
    stub = HomeMixerServiceStub(d.connect(token=await d.client.create_token(VIEWER)).channel)
    streams = [stub.WatchHome(WatchHomeRequest(viewer_id=VIEWER)) for _ in range(21)]
    for stream in streams[:20]:
        await anext(stream)
    with pytest.raises(veery.ResourceExhausted, match="20 streams"):
        await anext(streams[20])
    for stream in streams:
        await stream.aclose()


async def test_a_watcher_reads_only_when_a_followed_account_posts(deploy):
    d = await staged(deploy)
    with recorded(d.node().peers.timeline, "ReadNews") as reads:
        token = (await d.client.home(VIEWER)).poll_token
        await post(d.client, author=OTHER)
        watching = d.client.watch_home(VIEWER, token)
        page = asyncio.ensure_future(anext(watching))

        async def has_read():
            return bool(reads)

        await eventually(has_read)
        for _ in range(5):
            await post(d.client, author=OTHER)
            await asyncio.sleep(0.1)
        assert len(reads) == 1
        news = await post(d.client, author=AUTHOR)
        assert [item.id for item in (await page).items] == news
    await watching.aclose()


async def test_readers_with_many_likes_are_charged_only_for_what_is_held(deploy):
    d = await staged(deploy)
    tweets = await asyncio.gather(*(d.client.post(AUTHOR, "liked") for _ in range(230)))
    await asyncio.gather(*(d.client.like(VIEWER, tweet.id) for tweet in tweets))
    assert all([item.liked async for item in d.client.iter_home(VIEWER)])
    assert 230 * 80 <= d.node().caches.engagements.peek(VIEWER).weight <= 20_000
