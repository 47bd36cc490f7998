"""A viewer with more restrictions or likes than are kept in memory gets the same answers as any other."""

import asyncio

import pytest

from tests.api.checking import ids, polled, posts
from tests.api.importing import import_follows, import_users
from tests.replicated import SentTwice
from veery_servers.socialgraph.queries import MOST_RESTRICTIONS_LOADED
from veery_servers.tweetypie.queries import MOST_ENGAGEMENTS_LOADED


async def test_many_restrictions_change_no_answer(shared, v):
    if isinstance(shared, SentTwice):
        pytest.skip("its thousands of calls would be a quarter of this variant's time")
    small, large, friend, *accounts = await import_users(v, 7 + MOST_RESTRICTIONS_LOADED)
    *unrelated, muted, blocked, blocker, retweeter = accounts
    authors = [friend, muted, blocked, blocker, retweeter]
    # All at once, they would queue for long enough on a busy machine to be shed.
    for at in range(0, len(unrelated), 100):
        await asyncio.gather(*(v.mute(large, other) for other in unrelated[at : at + 100]))
    tokens = {}
    for viewer in (small, large):
        await import_follows(v, [viewer] * 5, authors)
        tokens[viewer] = (await v.home(viewer)).poll_token
    root = await v.post(friend, "root")
    entries = [root]
    for author in authors:
        tweet = await v.post(author, f"@user{small} @user{large}", reply_to=root.id)
        entries += [
            tweet,
            quote := await v.post(friend, "quote", quote=tweet.id),
            await v.post(friend, "reply", reply_to=tweet.id),
            await v.retweet(friend, tweet.id),
            await v.retweet(author, quote.id),
        ]

    async def answers(viewer):
        walks = [
            v.iter_home(viewer, page_size=4),
            v.iter_mentions(viewer),
            v.iter_conversation(viewer, root.id),
        ]
        walks += [v.iter_user_timeline(viewer, author) for author in authors]
        return [
            [[item async for item in walk] for walk in walks],
            await v.get_items(viewer, ids(entries)),
            (await polled(v, viewer, tokens[viewer]))[0],
        ]

    previous = await answers(large)
    for change in [
        lambda viewer: v.mute(viewer, muted),
        lambda viewer: v.block(viewer, blocked),
        lambda viewer: v.block(blocker, viewer),
        lambda viewer: v.set_retweets(viewer, retweeter, False),
        lambda viewer: v.unblock(blocker, viewer),
        lambda viewer: v.unmute(viewer, muted),
    ]:
        await asyncio.gather(change(small), change(large))
        current = await answers(large)
        assert current == await answers(small) != previous
        previous = current


async def test_many_likes_change_no_flag(v, users):
    author, viewer = await users(2)
    tweets = await posts(v, author, MOST_ENGAGEMENTS_LOADED + 60)
    liked, retweeted = set(tweets) - set(tweets[::9]), set(tweets[::20])
    await asyncio.gather(*(v.like(viewer, each) for each in liked))
    await asyncio.gather(*(v.retweet(viewer, each) for each in retweeted))

    async def check():
        walked = [item async for item in v.iter_user_timeline(viewer, author, page_size=70)]
        assert walked == await v.get_items(viewer, tweets)
        assert {item.id for item in walked if item.liked} == liked
        assert {item.id for item in walked if item.retweeted} == retweeted

    await check()
    for act, flagged, tweet in [
        (v.unlike, liked, min(liked)),
        (v.like, liked, min(set(tweets) - liked)),
        (v.unretweet, retweeted, min(retweeted)),
    ]:
        await act(viewer, tweet)
        flagged.symmetric_difference_update({tweet})
        await check()
