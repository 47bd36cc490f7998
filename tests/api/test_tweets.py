import asyncio
import time

import pytest

import veery
from tests.api.checking import feed, ids, refused, walked
from tests.api.importing import import_users
from veery.api.types.v1 import types_pb2 as types


async def test_a_tweet_reads_back_as_it_was_posted(v, users):
    (author,) = await users(1)
    text, metadata = "  e\u0301 <b>'\"\\ %s\r\n\x1b[0m 👩‍👩‍👧 ", {"lang": "हिन्दी", "": ""}
    tweet = await v.post(author, text, metadata=metadata)
    assert (tweet.author_id, tweet.text, dict(tweet.metadata), tweet.version) == (author, text, metadata, 1)
    assert tweet.conversation_id == tweet.id
    assert tweet.created_at.ToMilliseconds() == (tweet.id >> 22) + 1288834974657
    assert abs(tweet.created_at.seconds - time.time()) < 600
    assert await v.get_tweets(author, [tweet.id]) == [tweet]


async def test_entities_have_offsets_in_code_points_and_mentions_keep_their_account(v, users):
    author, named = await users(2)
    handle = (await v.get_user(named)).handle
    text = f"🐦 @{handle} @nobody_has_this ＃plum $ABC https://example.com/a"
    tweet = await v.post(author, text)
    assert [
        (each.kind, text[each.start : each.end], each.value, each.user_id) for each in tweet.entities
    ] == [
        (types.ENTITY_KIND_MENTION, f"@{handle}", handle, named),
        (types.ENTITY_KIND_MENTION, "@nobody_has_this", "nobody_has_this", 0),
        (types.ENTITY_KIND_HASHTAG, "＃plum", "plum", 0),
        (types.ENTITY_KIND_CASHTAG, "$ABC", "ABC", 0),
        (types.ENTITY_KIND_URL, "https://example.com/a", "https://example.com/a", 0),
    ]
    await v.update_user(named, handle=f"{handle}2")
    assert await v.get_tweets(author, [tweet.id]) == [tweet]


async def test_get_tweets_keeps_the_order_asked_with_none_for_what_is_unseen(v, users):
    (viewer,), (private,) = await users(1), await users(1, protected=True)
    first, second, hidden = [await v.post(author, "hello") for author in (viewer, viewer, private)]
    asked = [second.id, hidden.id, 0, first.id, -1, second.id, 2**63 - 1]
    assert await v.get_tweets(viewer, iter(asked)) == [second, None, None, first, None, second, None]
    assert await v.get_tweets(viewer, []) == []


async def test_a_conversation_is_paged_oldest_first_from_any_of_its_tweets(v, users):
    author, other, blocked = await users(3)
    root = await v.post(author, "root")
    hidden = await v.post(blocked, "reply", reply_to=root.id)
    thread = [root]
    for parent in (hidden, root, hidden):
        thread.append(reply := await v.post(other, "reply", reply_to=parent.id))
        assert (reply.reply_to_id, reply.reply_to_author_id) == (parent.id, parent.author_id)
        assert reply.conversation_id == root.id
    await v.post(other, "a quote starts its own", quote=root.id)
    retweet = await v.retweet(other, thread[1].id)
    await v.block(author, blocked)
    for start in (root, thread[-1], retweet):
        for page_size in (1, 2, 20):
            assert await walked(v.iter_conversation(author, start.id, page_size=page_size)) == ids(thread)
    with refused(veery.NotFound, "tweet_id"):
        await v.conversation(author, hidden.id)


async def test_a_conversation_outlives_its_first_tweet(v, users):
    (author,) = await users(1)
    root = await v.post(author, "root")
    replies = [(await v.post(author, "reply", reply_to=root.id)).id for _ in range(2)]
    token = (await v.conversation(author, root.id, page_size=1)).next_page_token
    await v.purge_tweet(author, root.id)
    assert ids((await v.conversation(author, root.id, page_token=token)).items) == replies
    assert await walked(v.iter_conversation(author, replies[1], page_size=1)) == replies


async def test_a_quote_of_an_unseen_tweet_stays_with_nothing_of_it(v, users):
    author, quoter = await users(2)
    tweet = await v.post(author, "hello")
    quote = await v.post(quoter, "look", quote=tweet.id)
    (item,) = (await v.home(quoter)).items
    assert (item.tweet.quoted_id, item.quoted.text, item.quoted_author.id) == (tweet.id, "hello", author)
    await v.block(author, quoter)
    quote.quoted_id = 0
    expected = veery.Item(id=quote.id, tweet=quote, author=item.author, quote_unavailable=True)
    assert list((await v.home(quoter)).items) == [expected]
    assert (await v.edit(quoter, quote.id, "look again")).quoted_id == 0


async def test_a_retweet_has_its_own_id_and_shows_the_original(v, users):
    author, fan = await users(2)
    tweet = await v.post(author, "hello")
    retweet = await v.retweet(fan, tweet.id)
    assert retweet.id > tweet.id
    assert (retweet.author_id, retweet.retweet_of_id) == (fan, tweet.id)
    assert await v.retweet(fan, tweet.id) == retweet
    assert await v.get_tweets(fan, [retweet.id]) == [retweet]
    (item,) = (await v.home(fan)).items
    assert (item.id, item.tweet.id, item.author.id, item.retweeter.id) == (retweet.id, tweet.id, author, fan)
    assert (item.retweeted, item.liked, item.tweet.retweet_count) == (True, False, 1)


async def test_an_undone_retweet_is_gone_and_a_new_one_has_a_new_id(v, users):
    author, fan = await users(2)
    tweet = await v.post(author, "hello")
    first = await v.retweet(fan, tweet.id)
    await v.unretweet(fan, tweet.id)
    await v.unretweet(fan, tweet.id)
    assert await v.get_tweets(fan, [tweet.id, first.id]) == [tweet, None]
    second = await v.retweet(fan, tweet.id)
    await v.delete_tweet(fan, first.id)
    with refused(veery.FailedPrecondition, "retweet again"):
        await v.undelete_tweet(fan, first.id)
    assert await feed(v, fan) == [second.id] != [first.id]
    await v.delete_tweet(fan, second.id)
    (item,) = await v.get_items(fan, [tweet.id])
    assert (item.tweet, item.retweeted, await feed(v, fan)) == (tweet, False, [])


async def test_acting_on_a_retweet_acts_on_its_original(v, users):
    author, fan, other = await users(3)
    tweet = await v.post(author, "hello")
    retweet = await v.retweet(fan, tweet.id)
    await v.like(other, retweet.id)
    assert (await v.retweet(other, retweet.id)).retweet_of_id == tweet.id
    both = await v.post(other, "both", reply_to=retweet.id, quote=retweet.id)
    assert (both.reply_to_id, both.quoted_id) == (tweet.id, tweet.id)
    (seen,) = await v.get_tweets(other, [tweet.id])
    assert (seen.like_count, seen.retweet_count, seen.reply_count, seen.quote_count) == (1, 2, 1, 1)
    await v.unlike(other, retweet.id)
    await v.unretweet(other, retweet.id)
    await v.delete_tweet(other, both.id)
    tweet.retweet_count = 1
    assert await v.get_tweets(other, [tweet.id]) == [tweet]


async def test_racing_likes_and_retweets_leave_counts_that_match_the_flags(v):
    author, *fans = await import_users(v, 11)
    tweet = await v.post(author, "hello")
    acts = [v.like, v.retweet, v.unlike, v.unretweet] * 2
    await asyncio.gather(*(act(fan, tweet.id) for at, fan in enumerate(fans) for act in acts[:at]))
    items = [(await v.get_items(fan, [tweet.id]))[0] for fan in fans]
    assert items[0].tweet.like_count == sum(item.liked for item in items) > 0
    assert items[0].tweet.retweet_count == sum(item.retweeted for item in items) > 0
    assert [len(await feed(v, fan)) for fan in fans] == [item.retweeted for item in items]


@pytest.mark.parametrize("why", ["deleted", "blocked", "protected", "suspended"])
async def test_an_unseen_tweet_cannot_be_acted_on_but_earlier_acts_can_be_undone(v, users, why):
    author, fan = await users(2)
    tweet = await v.post(author, "hello")
    await v.like(fan, tweet.id)
    await v.retweet(fan, tweet.id)
    hide, show = {
        "deleted": (lambda: v.delete_tweet(author, tweet.id), lambda: v.undelete_tweet(author, tweet.id)),
        "blocked": (lambda: v.block(author, fan), lambda: v.unblock(author, fan)),
        "protected": [lambda on=on: v.update_user(author, protected=on) for on in (True, False)],
        "suspended": (lambda: v.suspend(author), lambda: v.unsuspend(author)),
    }[why]
    await hide()
    for act in (v.like, v.retweet, v.delete_tweet, v.undelete_tweet, v.purge_tweet, v.edit_history):
        with refused(veery.NotFound, "tweet_id", reason="TWEET_NOT_FOUND"):
            await act(fan, tweet.id)
    with refused(veery.NotFound, "reply_to"):
        await v.post(fan, "reply", reply_to=tweet.id)
    with refused(veery.NotFound, "quote"):
        await v.post(fan, "quote", quote=tweet.id)
    await v.unlike(fan, tweet.id)
    await v.unretweet(fan, tweet.id)
    await show()
    assert (await v.get_tweets(fan, [tweet.id]), await feed(v, fan)) == ([tweet], [])


async def test_a_protected_accounts_tweet_can_be_liked_and_quoted_but_not_retweeted(v, users):
    author, follower = await users(2)
    await v.follow(follower, author)
    await v.update_user(author, protected=True)
    tweet = await v.post(author, "hello")
    await v.like(follower, tweet.id)
    assert (await v.post(follower, "look", quote=tweet.id)).quoted_id == tweet.id
    for user in (author, follower):
        with refused(veery.FailedPrecondition, "protected", reason="PROTECTED"):
            await v.retweet(user, tweet.id)


async def test_a_quoted_quote_does_not_name_an_unseen_tweet(v, users):
    viewer, quoter, author = await users(3)
    inner = await v.post(quoter, "look", quote=(await v.post(author, "hello")).id)
    outer = await v.post(viewer, "look", quote=inner.id)
    await v.block(author, viewer)
    (item,) = await v.get_items(viewer, [outer.id])
    assert (item.quoted.id, item.quoted.quoted_id) == (inner.id, 0)
