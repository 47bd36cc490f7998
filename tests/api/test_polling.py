"""Polls, and the two streams."""

import asyncio
from contextlib import aclosing

import pytest

import veery
from tests.api.checking import ids, next_of, polled, posts, refused
from tests.api.importing import import_tweets, start_of
from tests.deployment import APART, TOGETHER
from veery.api.events.v1 import events_pb2 as events

each_layout = pytest.mark.parametrize("layout", [TOGETHER, APART], ids=["together", "apart"])


async def take(stream, count, field="items"):
    """Reads responses until they have `count` elements. Gives those, and the last response."""
    found = []
    while len(found) < count:
        found += getattr(last := await next_of(stream), field)
    return found, last


async def test_a_poll_returns_each_new_entry_at_any_page_size(v, users):
    viewer, friend = await users(2)
    await v.follow(viewer, friend)
    old = await v.post(friend, "old")
    token = (await v.home(viewer)).poll_token
    assert (await polled(v, viewer, token))[0] == []
    news = await posts(v, friend, 12)
    for user in (friend, viewer):
        news.insert(0, (await v.retweet(user, old.id)).id)
    for page_size in (1, 5, 200):
        found, last = await polled(v, viewer, token, page_size=page_size)
        assert found == news
        assert (await polled(v, viewer, last))[0] == []


async def test_a_poll_is_not_ended_by_a_run_of_entries_that_the_feed_leaves_out(v, users):
    viewer, friend, noisy, stranger = await users(4)
    await v.follow(viewer, friend)
    await v.follow(viewer, noisy)
    await v.mute(viewer, noisy)
    token = (await v.home(viewer)).poll_token
    await posts(v, noisy, 5)
    await v.post(friend, "aside", reply_to=(await v.post(stranger, "hello")).id)
    await v.delete_tweet(friend, (await v.post(friend, "oops")).id)
    wanted = await v.post(friend, "hello")
    assert (await polled(v, viewer, token, page_size=2))[0] == [wanted.id]


async def test_imports_edits_undeletes_and_a_new_followees_history_are_not_news(v, users):
    viewer, friend, later = await users(3)
    await v.follow(viewer, friend)
    await v.post(later, "history")
    tweet = await v.post(friend, "hello")
    await v.delete_tweet(friend, tweet.id)
    token = (await v.home(viewer)).poll_token
    await v.undelete_tweet(friend, tweet.id)
    await v.edit(friend, tweet.id, "edited")
    await v.follow(viewer, later)
    await import_tweets(v, friend, [start_of(2020)])
    assert len((await v.home(viewer)).items) == 3
    assert (await polled(v, viewer, token))[0] == []


async def test_a_poll_token_outlasts_a_restart_but_not_the_log(deploy):
    deployment = await deploy()
    v = deployment.client
    viewer = (await v.create_user("viewer")).id
    token = (await v.home(viewer)).poll_token
    news = await posts(v, viewer, 3)
    await deployment.restart()
    assert (await polled(v, viewer, token))[0] == news
    await deployment.sql("DELETE FROM log_records")
    with refused(veery.FailedPrecondition, "too old", reason="TOKEN_EXPIRED"):
        await v.poll_home(viewer, token)
    with refused(veery.FailedPrecondition, "too old", reason="TOKEN_EXPIRED"):
        await next_of(v.watch_home(viewer, token))


async def test_a_watch_gives_what_was_missed_and_then_what_is_posted_and_resumes(v, users):
    viewer, friend = await users(2)
    await v.follow(viewer, friend)
    token = (await v.home(viewer)).poll_token
    missed = await posts(v, friend, 210)
    async with aclosing(v.watch_home(viewer, token)) as stream:
        assert sorted(ids((await take(stream, 210))[0]), reverse=True) == missed
        live = await v.post(friend, "live")
        page = await next_of(stream)
        assert ids(page.items) == [live.id]
    away = await v.post(friend, "while away")
    async with aclosing(v.watch_home(viewer, page.poll_token)) as stream:
        assert ids((await next_of(stream)).items) == [away.id]


async def test_a_watch_without_a_token_starts_now(v, users):
    (viewer,) = await users(1)
    old = await v.post(viewer, "old")
    async with aclosing(v.watch_home(viewer)) as stream:
        first = asyncio.ensure_future(next_of(stream))
        while not first.done():
            await v.post(viewer, "new")
        assert min(ids(first.result().items)) > old.id


@each_layout
async def test_streams_go_on_across_a_restart(deploy, layout):
    deployment = await deploy(layout)
    v, elsewhere = deployment.client, await deployment.replica()
    viewer = (await v.create_user("viewer")).id
    token = (await v.home(viewer)).poll_token
    async with aclosing(v.watch_home(viewer, token)) as pages, aclosing(v.events()) as batches:
        await next_of(batches)
        await v.post(viewer, "before")
        await next_of(pages), await next_of(batches)
        waiting = asyncio.gather(next_of(pages), take(batches, 1, "events"))
        await deployment.stop("home_mixer", "fanout")
        tweet = await elsewhere.post(viewer, "meanwhile")
        await deployment.start()
        page, (told, _) = await waiting
    assert ids(page.items) == [event.tweet_id for event in told] == [tweet.id]


async def test_a_stream_waits_for_a_server_behind_the_one_that_it_called(deploy):
    deployment = await deploy(APART)
    v = deployment.client
    async with aclosing(v.events()) as batches:
        await next_of(batches)
        waiting = asyncio.ensure_future(take(batches, 1, "events"))
        await deployment.stop("fanout")
        user = await v.create_user("meanwhile")
        # Longer than the few quick attempts that a call gets once a server has answered it.
        await asyncio.sleep(1.5)
        await deployment.start()
        assert [event.user_id for event in (await waiting)[0]] == [user.id]


async def test_events_tell_of_each_change_with_no_text_and_resume(v, users):
    author, fan = await users(2)
    async with aclosing(v.events()) as stream:
        start = await next_of(stream)
    assert not start.events
    await v.follow(fan, author)
    await v.follow(fan, author)
    tweet = await v.post(author, "plum", metadata={"plum": "plum"})
    await v.edit(author, tweet.id, "plums")
    await v.like(fan, tweet.id)
    await v.delete_tweet(author, tweet.id)
    expected = [
        (events.KIND_FOLLOWED, fan, author, 0),
        (events.KIND_RELATIONS_CHANGED, fan, 0, 0),
        (events.KIND_FOLLOWERS_CHANGED, author, 0, 0),
        (events.KIND_TWEET_POSTED, author, 0, tweet.id),
        (events.KIND_TWEET_EDITED, author, 0, tweet.id),
        (events.KIND_LIKED, fan, 0, tweet.id),
        (events.KIND_TWEET_COUNTS_CHANGED, 0, 0, tweet.id),
        (events.KIND_TWEET_DELETED, author, 0, tweet.id),
    ]
    found, token = [], start.resume_token
    while len(found) < len(expected):
        async with aclosing(v.events(token)) as stream:
            some, last = await take(stream, 1, "events")
        found, token = found + some, last.resume_token
    assert sorted((e.kind, e.user_id, e.other_user_id, e.tweet_id) for e in found) == sorted(expected)
    fields = veery.Event.DESCRIPTOR.fields
    assert all(field.type in (field.TYPE_INT64, field.TYPE_ENUM, field.TYPE_BOOL) for field in fields)


async def test_events_from_the_start_begin_with_the_oldest(deploy):
    v = (await deploy()).client
    created = [(await v.create_user(handle)).id for handle in ("first", "second")]
    async with aclosing(v.events(from_start=True)) as stream:
        found, _ = await take(stream, 2, "events")
    assert [(e.kind, e.user_id) for e in found] == [(events.KIND_USER_CREATED, user) for user in created]
