"""What the Following feed, profiles and mentions have and leave out."""

import pytest

from tests.api.checking import feed, posts, walked


async def test_a_mute_removes_every_entry_that_involves_the_account_but_the_viewers_own(v, users):
    viewer, friend, noisy = await users(3)
    await v.follow(viewer, friend)
    await v.follow(viewer, noisy)
    plain, loud, gone = await v.post(friend, "a"), await v.post(noisy, "b"), await v.post(noisy, "c")
    await v.retweet(noisy, plain.id)
    await v.retweet(friend, loud.id)
    for target in (loud, gone):
        await v.post(friend, "quote", quote=target.id)
        await v.post(friend, "reply", reply_to=target.id)
    own = [await v.post(viewer, "mine", reply_to=loud.id), await v.post(viewer, "mine", quote=loud.id)]
    await v.delete_tweet(noisy, gone.id)
    everything = await feed(v, viewer)
    assert len(everything) == 8
    await v.mute(viewer, noisy)
    assert await feed(v, viewer) == [own[1].id, own[0].id, plain.id]
    assert len(await walked(v.iter_user_timeline(viewer, noisy))) == 2
    assert (await v.get_tweets(viewer, [loud.id]))[0].text == "b"
    await v.unmute(viewer, noisy)
    assert await feed(v, viewer) == everything


async def test_a_muted_word_removes_others_tweets_that_have_it_as_a_word(v, users):
    viewer, friend, stranger = await users(3)
    await v.follow(viewer, friend)
    for text in ("PLUM!", "a #plum", "ripe  Figs"):
        await v.post(friend, text)
    await v.retweet(friend, (await v.post(stranger, "plum")).id)
    plumber, own = await v.post(friend, "plumber"), await v.post(viewer, "plum")
    for word in ("Plum", "plum", "ripe figs"):
        await v.mute_word(viewer, word)
    assert await v.muted_words(viewer) == ["plum", "ripe figs"]
    assert await feed(v, viewer) == [own.id, plumber.id]
    await v.edit(friend, plumber.id, "plum")
    assert await feed(v, viewer) == [own.id]
    await v.unmute_word(viewer, "PLUM")
    assert len(await feed(v, viewer)) == 5


async def test_turning_off_retweets_keeps_the_accounts_tweets_and_quotes(v, users):
    viewer, friend, stranger = await users(3)
    await v.follow(viewer, friend)
    tweet = await v.post(stranger, "hello")
    quote, retweet = await v.post(friend, "look", quote=tweet.id), await v.retweet(friend, tweet.id)
    await v.set_retweets(viewer, friend, False)
    assert await feed(v, viewer) == [quote.id]
    assert await walked(v.iter_user_timeline(viewer, friend)) == [retweet.id, quote.id]
    await v.set_retweets(viewer, friend, True)
    assert await feed(v, viewer) == [retweet.id, quote.id]


async def test_replies_to_strangers_are_left_out_unless_they_are_retweeted_or_the_viewers(v, users):
    viewer, friend, other, stranger = await users(4)
    await v.follow(viewer, friend)
    await v.follow(viewer, other)
    *roots, outside = [(await v.post(author, "root")).id for author in (viewer, friend, other, stranger)]
    replies = [(await v.post(friend, "reply", reply_to=root)).id for root in roots]
    aside = await v.post(friend, "reply", reply_to=outside)
    own = await v.post(viewer, "reply", reply_to=outside)
    expected = [*roots, *replies, own.id][::-1]
    assert await feed(v, viewer) == expected
    assert aside.id in await walked(v.iter_user_timeline(viewer, friend))
    retweet = await v.retweet(other, aside.id)
    assert await feed(v, viewer) == [retweet.id, *expected]


@pytest.mark.parametrize("between", [49, 50])
async def test_a_tweet_comes_again_only_after_fifty_other_items(v, users, between):
    viewer, friend = await users(2)
    await v.follow(viewer, friend)
    tweet = await v.post(friend, "hello")
    others = await posts(v, friend, between)
    retweet = await v.retweet(friend, tweet.id)
    for page_size in (1, 7, 50, 200):
        assert await feed(v, viewer, page_size) == [retweet.id, *others, *[tweet.id] * (between == 50)]


async def test_a_retweet_goes_when_its_author_or_its_retweeter_is_hidden(v, users):
    viewer, friend, author = await users(3)
    await v.follow(viewer, friend)
    retweet = await v.retweet(friend, (await v.post(author, "hello")).id)
    await v.update_user(author, protected=True)
    assert await feed(v, viewer) == await walked(v.iter_user_timeline(viewer, friend)) == []
    await v.update_user(author, protected=False)
    assert await feed(v, viewer) == [retweet.id]
    await v.suspend(friend)
    assert (await feed(v, viewer), await v.get_tweets(viewer, [retweet.id])) == ([], [None])


async def test_the_profile_of_a_hidden_account_is_empty_and_has_no_token(v, users):
    (viewer,), (author,) = await users(1), await users(1, protected=True)
    tweets = await posts(v, author, 3)
    page = await v.user_timeline(viewer, author, page_size=1)
    assert (list(page.items), page.next_page_token) == ([], "")
    assert await walked(v.iter_user_timeline(author, author, page_size=1)) == tweets


async def test_mentions_have_what_names_or_answers_the_viewer_once_each(v, users):
    viewer, stranger, muted = await users(3)
    handle = (await v.get_user(viewer)).handle
    own = await v.post(viewer, "hello")
    await v.post(viewer, "my own thread", reply_to=own.id)
    named = await v.post(stranger, f"@{handle.upper()} @{handle}")
    answer = await v.post(stranger, "hello", reply_to=own.id)
    both = await v.post(stranger, f"@{handle} hello", reply_to=own.id)
    await v.post(stranger, f"mail@{handle}.com")
    await v.retweet(muted, named.id)
    await v.post(muted, f"@{handle}")
    await v.mute(viewer, muted)
    assert await walked(v.iter_mentions(viewer, page_size=1)) == [both.id, answer.id, named.id]


async def test_mentions_follow_edits_and_deletes(v, users):
    viewer, author = await users(2)
    naming = f"@{(await v.get_user(viewer)).handle}"
    tweet = await v.post(author, "nobody")
    for change, *arguments, mentioned in [
        (v.edit, naming, True),
        (v.edit, "nobody", False),
        (v.edit, naming, True),
        (v.delete_tweet, False),
        (v.undelete_tweet, True),
        (v.purge_tweet, False),
    ]:
        await change(author, tweet.id, *arguments)
        assert await walked(v.iter_mentions(viewer)) == [tweet.id] * mentioned
