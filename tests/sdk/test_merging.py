import asyncio

import pytest

import veery
from tests.api.checking import PATIENCE, ids
from tests.api.importing import import_users

READS = {
    "GetHome": lambda v, user, tweet: v.home(user),
    "GetUserTimeline": lambda v, user, tweet: v.user_timeline(user, user),
    "GetTweets": lambda v, user, tweet: v.get_tweets(user, [tweet]),
    "GetUser": lambda v, user, tweet: v.get_user(user),
}


@pytest.fixture
async def tweets(v):
    """One tweet each by forty accounts."""
    return await asyncio.gather(*(v.post(user, f"by {user}") for user in await import_users(v, 40)))


@pytest.mark.parametrize("rpc", READS)
async def test_concurrent_reads_share_batches_unless_told_not_to(shared, relay, tweets, rpc):
    async def read_all(**options):
        relay.calls.clear()
        client = shared.connect(relay.address, **options)
        return await asyncio.gather(*(READS[rpc](client, tweet.author_id, tweet.id) for tweet in tweets))

    plain = await read_all(coalesce=False)
    # A busy machine may add a retry.
    assert set(relay.calls) == {rpc}
    assert len(relay.calls) >= 40
    assert await read_all() == plain
    assert f"Batch{rpc}" in relay.calls
    assert len(relay.calls) <= 4


async def test_a_bad_request_does_not_fail_its_neighbours(v, tweets):
    user = tweets[0].author_id
    bad = [
        (v.home(404), veery.NotFound),
        (v.home(user, page_size=-1), veery.InvalidArgument),
        (v.home(user, page_token="damaged"), veery.InvalidArgument),
        (v.home(user, page_token="a" * 5_000_000), veery.InvalidArgument),
        (v.user_timeline(user, 404), veery.NotFound),
        (v.get_tweets(404, [1]), veery.NotFound),
        (v.get_tweets(user, range(1001)), veery.InvalidArgument),
        (v.get_user(handle="nobody has this"), veery.NotFound),
        (v.get_user(external_id="\0"), veery.InvalidArgument),
    ]
    expected = [await read(v, user, tweets[0].id) for read in READS.values()]
    before, after = ([read(v, user, tweets[0].id) for read in READS.values()] for _ in range(2))
    results = await asyncio.gather(*before, *(call for call, _ in bad), *after, return_exceptions=True)
    assert results[:4] == results[-4:] == expected
    assert [type(result) for result in results[4:-4]] == [kind for _, kind in bad]


async def test_more_concurrent_reads_than_fit_a_batch_each_get_their_own_answer(v, tweets):
    pages = await asyncio.gather(*(v.home(tweet.author_id) for tweet in tweets * 25))
    assert [ids(page.items) for page in pages] == [[tweet.id] for tweet in tweets * 25]


@pytest.mark.parametrize("coalesce", [True, False])
async def test_cancelling_some_reads_leaves_the_others_their_own_answers(shared, relay, tweets, coalesce):
    client = shared.connect(relay.address, coalesce=coalesce)
    relay.open.clear()
    reads = [asyncio.ensure_future(client.home(tweet.author_id)) for tweet in tweets]
    await asyncio.wait_for(relay.arrived.wait(), PATIENCE)
    for read in reads[::2]:
        read.cancel()
    await asyncio.wait(reads[::2], timeout=PATIENCE)
    assert all(read.cancelled() for read in reads[::2])
    relay.open.set()
    assert [ids((await read).items) for read in reads[1::2]] == [[tweet.id] for tweet in tweets[1::2]]
    assert ids((await client.home(tweets[0].author_id)).items) == [tweets[0].id]
