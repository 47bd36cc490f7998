from tests.api.checking import feed


async def test_explain_agrees_with_the_feed_and_names_the_cause(v, users):
    viewer, friend, noisy, stranger, blocker = await users(5)
    await v.follow(viewer, friend)
    await v.follow(viewer, noisy)
    await v.mute(viewer, noisy)
    await v.mute_word(viewer, "plum")
    await v.block(blocker, viewer)
    outside, deleted, repeated = [await v.post(author, "hello") for author in (stranger, friend, friend)]
    await v.delete_tweet(friend, deleted.id)
    hidden = await v.post(blocker, "hello")
    retweet = await v.retweet(friend, repeated.id)
    shown = [retweet, await v.post(friend, "hello"), await v.post(viewer, "plum")]
    left_out = [
        (1, "source", "no such tweet"),
        (outside.id, "source", "does not follow"),
        (hidden.id, "source", "has blocked"),
        (deleted.id, "visibility", "deleted"),
        ((await v.retweet(friend, hidden.id)).id, "visibility", "has blocked"),
        ((await v.post(noisy, "hello")).id, "mutes", "author is muted"),
        ((await v.post(friend, "plum")).id, "mutes", "muted word"),
        ((await v.post(friend, "aside", reply_to=outside.id)).id, "replies", "does not follow"),
        (repeated.id, "repeats", str(retweet.id)),
    ]
    assert await feed(v, viewer) == [tweet.id for tweet in shown[::-1]]
    for tweet in shown:
        answer = await v.explain(viewer, tweet.id)
        assert (answer.in_feed, {verdict.passed for verdict in answer.verdicts}) == (True, {True})
    for tweet_id, stage, cause in left_out:
        answer = await v.explain(viewer, tweet_id)
        assert [verdict.stage for verdict in answer.verdicts if not verdict.passed] == [stage]
        assert (answer.in_feed, answer.verdicts[-1].stage) == (False, stage)
        assert cause in answer.summary
