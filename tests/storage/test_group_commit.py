import asyncio

import pytest

import veery
from tests.rules.races import eventually, held_before, recorded
from tests.rules.scenes import AUTHOR, OTHER, VIEWER, feed, post, staged
from veery_servers.events import log


async def in_one_batch(d, texts):
    """Posts them while another commit is held up, and gives each one's tweet or error."""
    async with held_before(post(d.client, author=OTHER), log, "append"):
        with recorded(d.node().caches, "active_user") as prepared:

            async def all_waiting():
                return len(prepared) == len(texts)

            posts = asyncio.gather(*(d.client.post(AUTHOR, text) for text in texts), return_exceptions=True)
            await eventually(all_waiting)
    return await posts


@pytest.fixture
async def d(deploy):
    return await staged(deploy)


async def test_concurrent_writes_share_a_commit(d):
    tweets = await in_one_batch(d, [f"tweet {number}" for number in range(50)])

    assert await feed(d.client) == sorted((tweet.id for tweet in tweets), reverse=True)
    assert await d.sql("SELECT count(DISTINCT xmin::text) FROM tweets WHERE author_id = $1", AUTHOR) == [(1,)]


@pytest.mark.parametrize("constraint", ["CHECK (text <> 'bad')", "UNIQUE (text)"])
async def test_a_write_that_postgres_refuses_does_not_fail_its_neighbours(d, constraint):
    await d.client.post(OTHER, "bad")
    await d.sql(f"ALTER TABLE tweets ADD {constraint}" + " NOT VALID" * constraint.startswith("CHECK"))
    texts = [f"good {number}" for number in range(20)]

    results = await in_one_batch(d, [*texts[:7], "bad", *texts[7:]])

    assert isinstance(results.pop(7), veery.Error)
    assert [tweet.text for tweet in results] == texts
    assert await feed(d.client) == sorted((tweet.id for tweet in results), reverse=True)


async def test_one_request_sent_to_two_replicas_at_once_applies_once(d):
    clients = [d.client, await d.replica()]

    ids = []
    for number in range(5):
        sent = (client.post(AUTHOR, "once", request_id=f"request {number}") for client in clients * 5)
        (only,) = {tweet.id for tweet in await asyncio.gather(*sent)}
        ids.append(only)

    assert await feed(d.client) == sorted(ids, reverse=True)


@pytest.mark.parametrize("has_posted", [False, True], ids=["no row to lock", "a row to lock"])
async def test_a_repeat_that_overlaps_the_first_transaction_gets_its_result(d, has_posted):
    replica = await d.replica()
    earlier = await post(d.client, int(has_posted))

    async with held_before(d.client.post(AUTHOR, "once", request_id="one"), log, "append") as first:
        second = asyncio.create_task(replica.post(AUTHOR, "once", request_id="one"))
        await eventually(lambda: d.sql("SELECT FROM pg_locks WHERE NOT granted"))

    assert await second == first.result()
    assert await feed(d.client) == [first.result().id, *earlier]


async def test_a_request_id_is_per_user_and_for_one_content(d):
    tweet = await d.client.post(AUTHOR, "one", request_id="shared")
    own = await d.client.post(VIEWER, "one", request_id="shared")

    with pytest.raises(veery.InvalidArgument, match="request_id was already used"):
        await d.client.post(AUTHOR, "two", request_id="shared")
    assert await feed(d.client) == [own.id, tweet.id]
