import asyncio

import pytest

import veery
from tests.api.checking import feed, ids, refused, walked
from tests.api.importing import import_follows, import_users


async def counts(v, user):
    found = await v.get_user(user)
    return found.follower_count, found.following_count


async def test_following_brings_an_accounts_history_and_unfollowing_takes_it(v, users):
    viewer, author = await users(2)
    old, own = await v.post(author, "old"), await v.post(viewer, "own")
    assert await feed(v, viewer) == [own.id]
    for _ in range(2):
        assert not (await v.follow(viewer, author)).pending
        assert await feed(v, viewer) == [own.id, old.id]
        assert (await counts(v, viewer), await counts(v, author)) == ((0, 1), (1, 0))
    assert await feed(v, author) == [old.id]
    for _ in range(2):
        await v.unfollow(viewer, author)
        assert await feed(v, viewer) == [own.id]
        assert await counts(v, viewer) == await counts(v, author) == (0, 0)


async def test_following_a_protected_account_waits_for_approval(v, users):
    (viewer,), (author,) = await users(1), await users(1, protected=True)
    tweet = await v.post(author, "hello")
    with refused(veery.NotFound, "not asked", reason="REQUEST_NOT_FOUND"):
        await v.approve_follower(author, viewer)
    for _ in range(2):
        assert (await v.follow(viewer, author)).pending
        assert ids((await v.follow_requests(author)).users) == [viewer]
        assert (await feed(v, viewer), await counts(v, author)) == ([], (0, 0))
    for _ in range(2):
        await v.approve_follower(author, viewer)
        assert not (await v.follow(viewer, author)).pending
        assert not (await v.follow_requests(author)).users
        assert (await feed(v, viewer), await counts(v, author)) == ([tweet.id], (1, 0))


@pytest.mark.parametrize("approved", [False, True], ids=["request", "follow"])
async def test_each_way_of_ending_a_request_or_a_follow(v, users, approved):
    (author,) = await users(1, protected=True)
    tweet = await v.post(author, "hello")
    leaver, removed, blocker, blocked = viewers = await users(4)
    for viewer in viewers:
        await v.follow(viewer, author)
        if approved:
            await v.approve_follower(author, viewer)
            assert await feed(v, viewer) == [tweet.id]
    await v.unfollow(leaver, author)
    await v.remove_follower(author, removed)
    await v.block(blocker, author)
    await v.block(author, blocked)
    await v.unblock(blocker, author)
    await v.unblock(author, blocked)
    assert not (await v.follow_requests(author)).users
    for viewer in viewers:
        assert (await feed(v, viewer), await v.get_tweets(viewer, [tweet.id])) == ([], [None])
    await v.update_user(author, protected=False)
    assert await counts(v, author) == (0, 0)


async def test_turning_protected_keeps_followers_and_turning_public_approves_those_waiting(v, users):
    author, early, late = await users(3)
    tweet = await v.post(author, "hello")
    await v.follow(early, author)
    await v.update_user(author, protected=True)
    assert (await v.follow(late, author)).pending
    assert (await feed(v, early), await feed(v, late)) == ([tweet.id], [])
    await v.update_user(author, protected=False)
    assert (await feed(v, late), await counts(v, author)) == ([tweet.id], (2, 0))
    assert not (await v.follow_requests(author)).users


async def test_no_request_is_left_waiting_on_an_account_that_turns_public_meanwhile(v, users):
    (author,), askers = await users(1, protected=True), await import_users(v, 30)
    calls = [v.follow(asker, author) for asker in askers]
    calls.insert(15, v.update_user(author, protected=False))
    await asyncio.gather(*calls)
    assert await walked(v.iter_followers(author)) == askers


async def test_a_block_ends_follows_both_ways_and_unblocking_restores_nothing(v, users):
    one, other = await users(2)
    tweets = {user: await v.post(user, "hello") for user in (one, other)}
    both_ways = [(one, other), (other, one)]
    for pair in both_ways:
        await v.follow(*pair)
    await v.block(one, other)
    await v.block(one, other)
    await v.unblock(other, one)
    assert (await walked(v.iter_blocks(one)), await walked(v.iter_blocks(other))) == ([other], [])
    for user, author in both_ways:
        assert await v.get_tweets(user, [tweets[author].id]) == [None]
        with refused(veery.FailedPrecondition, "block", reason="BLOCKED"):
            await v.follow(user, author)
    await v.unblock(one, other)
    for user, author in both_ways:
        assert await v.get_tweets(user, [tweets[author].id]) == [tweets[author]]
        assert (await feed(v, user), await counts(v, user)) == ([tweets[user].id], (0, 0))


async def test_a_block_leaves_likes_and_retweets_in_place(v, users):
    author, fan, reader = await users(3)
    tweet = await v.post(author, "hello")
    await v.follow(reader, fan)
    await v.like(fan, tweet.id)
    retweet = await v.retweet(fan, tweet.id)
    await v.block(author, fan)
    assert (await feed(v, fan), await feed(v, reader)) == ([], [retweet.id])
    await v.unblock(author, fan)
    (item,) = (await v.home(fan)).items
    assert (item.liked, item.retweeted, item.tweet.like_count, item.tweet.retweet_count) == (True, True, 1, 1)


async def test_nobody_follows_blocks_or_mutes_themselves(v, users):
    (user,) = await users(1)
    for relate in (v.follow, v.block, v.mute):
        with refused(veery.InvalidArgument, "themselves", reason="SELF_RELATION"):
            await relate(user, user)


async def test_undoing_what_is_not_there_succeeds_and_changes_nothing(v, users):
    user, other = await users(2)
    for undo in (v.unfollow, v.unblock, v.unmute, v.remove_follower):
        await undo(user, other)
        await undo(user, user)
    await v.set_retweets(user, other, True)
    await v.unmute_word(user, "plum")
    assert await counts(v, user) == await counts(v, other) == (0, 0)


async def test_a_suspended_account_is_seen_only_by_itself_and_can_only_undo(v, users):
    author, viewer = await users(2)
    await v.follow(viewer, author)
    await v.follow(author, viewer)
    theirs, tweet = await v.post(viewer, "hello"), await v.post(author, "hello")
    await v.like(author, theirs.id)
    retweet = await v.retweet(author, theirs.id)
    assert (await v.suspend(author)).suspended
    assert (await feed(v, viewer), await feed(v, author)) == ([theirs.id], [retweet.id, tweet.id])
    for act, *arguments in [
        (v.post, "more"),
        (v.edit, tweet.id, "more"),
        (v.like, tweet.id),
        (v.retweet, tweet.id),
        (v.follow, viewer),
    ]:
        with refused(veery.FailedPrecondition, "suspended", reason="USER_SUSPENDED"):
            await act(author, *arguments)
    await v.unlike(author, theirs.id)
    await v.unretweet(author, theirs.id)
    await v.unfollow(author, viewer)
    await v.unsuspend(author)
    assert [item.tweet for item in (await v.home(viewer)).items] == [tweet, theirs]


async def test_each_list_is_paged_in_the_order_of_ids(v, users):
    (user,), others = await users(1, protected=True), await import_users(v, 16)
    followers, askers, blocked, followed = (others[at::4] for at in range(4))
    await import_follows(v, followers + [user] * 4, [user] * 4 + followed)
    await asyncio.gather(
        *(v.follow(asker, user) for asker in askers),
        *(v.block(user, other) for other in blocked),
        *(v.mute(user, other) for other in followed),
    )
    for walk, expected in [
        (v.iter_followers, followers),
        (v.iter_following, followed),
        (v.iter_follow_requests, askers),
        (v.iter_blocks, blocked),
        (v.iter_mutes, followed),
    ]:
        for page_size in (1, 3, 4):
            assert await walked(walk(user, page_size=page_size)) == expected
    page = await v.followers(user, page_size=4)
    assert (page.next_page_token, list(page.users)) == ("", [await v.get_user(each) for each in followers])


async def test_a_list_goes_on_when_the_account_that_its_token_names_has_left(v):
    user, *followers = await import_users(v, 5)
    await import_follows(v, followers, [user] * 4)
    token = (await v.followers(user, page_size=2)).next_page_token
    await v.unfollow(followers[1], user)
    assert ids((await v.followers(user, page_token=token)).users) == followers[2:]
