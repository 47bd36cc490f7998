"""Entries that depend on more than one account."""

import pytest

from tests.api.checking import feed, ids, posts
from tests.api.importing import import_follows
from tests.deployment import APART
from tests.hazards.staging import evict, viewer_following


@pytest.fixture
async def accounts(v, users):
    """A viewer whose timeline is cached, and three accounts that they follow."""
    viewer, *authors = await users(4)
    await import_follows(v, [viewer] * 3, authors)
    await v.home(viewer)
    return viewer, *authors


async def test_a_block_either_way_hides_retweeted_and_quoted_text_with_fanout_stopped(deploy):
    deployment = await deploy(APART)
    v = deployment.client
    viewer, b = await viewer_following(v, 1)
    c = (await v.create_user("hidden_handle")).id
    tweet = await v.post(c, "hidden text")
    await v.retweet(b, tweet.id)
    quote = await v.post(b, "look", quote=tweet.id)
    await v.drain()
    await deployment.stop("fanout")
    for pair in [(viewer, c), (c, viewer)]:
        assert (await v.home(viewer)).SerializeToString().count(b"hidden text") == 2
        await v.block(*pair)
        page = await v.home(viewer)
        assert ids(page.items) == [quote.id]
        assert b"hidden" not in page.SerializeToString()
        await v.unblock(*pair)


async def test_a_retweet_of_a_quote_of_a_muted_account_is_absent(v, accounts):
    viewer, a, b, c = accounts
    quote = await v.post(b, "look", quote=(await v.post(c, "hello")).id)
    retweet = await v.retweet(a, quote.id)
    assert retweet.id in await feed(v, viewer)
    await v.mute(viewer, c)
    assert await feed(v, viewer) == []


async def test_turning_off_an_accounts_retweets_keeps_others_retweets_of_it(shared, v, accounts):
    viewer, a, b, _ = accounts
    await v.set_retweets(viewer, a, False)
    retweet = await v.retweet(b, (await v.post(a, "hello")).id)
    await v.drain()
    assert await feed(v, viewer) == [retweet.id]
    await evict(shared, viewer)
    assert await feed(v, viewer) == [retweet.id]


async def test_a_tweet_stays_through_its_retweeter_when_its_author_is_unfollowed(v, accounts):
    viewer, a, b, _ = accounts
    retweet = await v.retweet(b, (await v.post(a, "hello")).id)
    await v.drain()
    await v.unfollow(viewer, a)
    await v.drain()
    assert await feed(v, viewer) == [retweet.id]


async def test_a_tweet_stays_through_one_retweeter_when_another_undoes_theirs(v, accounts):
    viewer, a, b, c = accounts
    await v.unfollow(viewer, a)
    tweet = await v.post(a, "hello")
    through_c, through_b = await v.retweet(c, tweet.id), await v.retweet(b, tweet.id)
    await v.drain()
    assert await feed(v, viewer) == [through_b.id]
    await v.unretweet(b, tweet.id)
    assert await feed(v, viewer) == [through_c.id]


async def test_the_rest_of_a_page_is_served_when_a_retweeted_tweet_is_deleted(v, accounts):
    viewer, a, b, _ = accounts
    older, tweet = await posts(v, b, 3), await v.post(a, "hello")
    await v.retweet(b, tweet.id)
    newer = await posts(v, b, 1)
    await v.drain()
    for remove in (v.delete_tweet, v.purge_tweet):
        await remove(a, tweet.id)
        assert ids((await v.home(viewer, page_size=4)).items) == newer + older


async def test_a_like_of_a_cached_tweet_is_flagged_for_its_viewer_alone(v, accounts):
    viewer, a, b, _ = accounts
    await v.follow(b, a)
    tweet = await v.post(a, "hello")

    async def flags():
        return [(await v.home(user)).items[0].liked for user in (viewer, b)]

    assert await flags() == [False, False]
    await v.like(viewer, tweet.id)
    assert await flags() == [True, False]
