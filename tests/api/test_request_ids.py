from functools import partial

import pytest

import veery
from tests.api.checking import feed, refused, walked
from tests.api.rpcs import PUBLIC_RPCS


async def everything_about(v, user, other):
    lists = (v.iter_following, v.iter_followers, v.iter_follow_requests, v.iter_blocks, v.iter_mutes)
    return [
        await v.get_user(user),
        await v.muted_words(user),
        await v.promotions(),
        [await walked(each(user)) for each in lists],
        list((await v.home(user)).items),
        list((await v.user_timeline(user, other)).items),
    ]


def writes(v, user, other, own, theirs, tokens):
    """For each RPC: the write, and then a step that a second application of it would undo."""
    me = {name: partial(getattr(v, name), user) for name in dir(v) if callable(getattr(v, name))}

    def opposites(do, undo, *arguments):
        return partial(me[do], *arguments), partial(me[undo], *arguments)

    async def delete_newest():
        await v.delete_tweet(user, (await feed(v, user))[0])

    async def ask_again():
        await v.unfollow(other, user)
        await v.follow(other, user)

    async def follow_again():
        await ask_again()
        await v.approve_follower(user, other)

    async def edit_again_and_like():
        await v.edit(user, own, "later")
        await v.like(user, own)

    async def rename_again_and_follow():
        await v.update_user(user, display_name="later")
        await v.unfollow(user, other)

    async def sign_in():
        tokens.append(await v.create_token(user))

    return {
        "Reindex": (v.reindex, v.drain),
        "RevokeTokens": (me["revoke_tokens"], sign_in),
        "RotateSigningKey": (partial(v.rotate_signing_key, retire_earlier=True), sign_in),
        "UpdateUser": (partial(me["update_user"], display_name="first"), rename_again_and_follow),
        "SetSuspended": opposites("suspend", "unsuspend"),
        "Follow": opposites("follow", "block", other),
        "Unblock": opposites("unblock", "block", other),
        "Block": opposites("block", "unblock", other),
        "Unfollow": opposites("unfollow", "follow", other),
        "RemoveFollower": (partial(me["remove_follower"], other), follow_again),
        "ApproveFollower": (partial(me["approve_follower"], other), ask_again),
        "Unmute": opposites("unmute", "mute", other),
        "Mute": opposites("mute", "unmute", other),
        "SetRetweets": (partial(me["set_retweets"], other, False), partial(me["set_retweets"], other, True)),
        "UnmuteWord": opposites("unmute_word", "mute_word", "plum"),
        "MuteWord": opposites("mute_word", "unmute_word", "plum"),
        "Post": (partial(me["post"], "#new", quote=own, metadata={"a": "b", "c": "d"}), delete_newest),
        "Edit": (partial(me["edit"], own, "#edited"), edit_again_and_like),
        "Unlike": opposites("unlike", "like", theirs),
        "Like": opposites("like", "unlike", theirs),
        "Unretweet": opposites("unretweet", "retweet", theirs),
        "Retweet": opposites("retweet", "unretweet", theirs),
        "RecordSignals": (partial(me["record_signals"], clicks=[theirs]), partial(me["like"], theirs)),
        "SetPromotion": (partial(v.promote, theirs), partial(v.unpromote, theirs)),
        "DeleteTweet": opposites("delete_tweet", "undelete_tweet", own),
        "UndeleteTweet": opposites("undelete_tweet", "delete_tweet", own),
        "PurgeTweet": opposites("purge_tweet", "delete_tweet", own),
    }


async def test_every_write_gives_its_first_result_again_and_is_not_applied_again(shared, v, users):
    user, other = await users(2)
    await v.follow(user, other)
    await v.update_user(user, protected=True)
    own, theirs = await v.post(user, "own", metadata={"a": "b"}), await v.post(other, "theirs")
    await v.retweet(other, theirs.id)
    every = writes(v, user, other, own.id, theirs.id, tokens := [])
    with_ids = {name for name, rpc in PUBLIC_RPCS.items() if "request_id" in rpc.input_type.fields_by_name}
    # tests/media repeats the calls of an upload, and tests/erasure a deletion.
    assert {*every, "CreateUser", "DeleteUser", "StartUpload", "AppendUpload", "FinishUpload"} == with_ids
    for name, (write, move_on) in every.items():
        first = await write(request_id=name)
        await move_on()
        before = await everything_about(v, user, other)
        assert await write(request_id=name) == first, name
        assert await everything_about(v, user, other) == before, name
        if tokens:
            assert (await shared.connect(token=tokens.pop()).get_user(user)).id == user
        # A write that is no user's shares its ids with the others of its kind.
        reuse = (
            v.create_user
            if name in ("Reindex", "RotateSigningKey", "SetPromotion")
            else partial(v.post, user)
        )
        with refused(veery.InvalidArgument, "request_id", reason="REQUEST_ID_REUSED"):
            await reuse("other_content", request_id=name)


def test_every_public_rpc_is_a_read_or_takes_a_request_id():
    for name, rpc in PUBLIC_RPCS.items():
        options = rpc.GetOptions()
        is_read = options.idempotency_level == options.NO_SIDE_EFFECTS
        assert is_read != ("request_id" in rpc.input_type.fields_by_name), name


async def test_creating_an_account_again_gives_the_first(v):
    user = await v.create_user("created_once", request_id="create")
    await v.update_user(user.id, handle="renamed_since")
    assert await v.create_user("created_once", request_id="create") == user
    with refused(veery.NotFound):
        await v.get_user(handle="created_once")
    with refused(veery.InvalidArgument, "request_id"):
        await v.create_user("someone_else", request_id="create")


@pytest.mark.parametrize("changed", [{"text": "other"}, {"text": ""}, {"metadata": {"a": "c"}}])
async def test_the_same_id_with_other_content_is_refused(v, users, changed):
    (user,) = await users(1)
    content = {"text": "hello", "metadata": {"a": "b"}}
    tweet = await v.post(user, **content, request_id="one")
    with refused(veery.InvalidArgument, "request_id"):
        await v.post(user, **content | changed, request_id="one")
    assert await feed(v, user) == [tweet.id]


async def test_the_order_of_metadata_is_not_content(v, users):
    (user,) = await users(1)
    pairs = [(f"key {number}", "value") for number in range(50)]
    tweet = await v.post(user, "hello", metadata=dict(pairs), request_id="one")
    assert await v.post(user, "hello", metadata=dict(pairs[::-1]), request_id="one") == tweet


async def test_ids_are_per_user_and_without_one_a_repeat_is_a_new_write(v, users):
    for user in await users(2):
        tweets = [await v.post(user, "hello", request_id=each) for each in ("one", None, None)]
        assert await feed(v, user) == [tweet.id for tweet in tweets[::-1]]


async def test_a_refused_write_does_not_use_up_its_id(v, users):
    user, other = await users(2)
    await v.block(other, user)
    with refused(veery.FailedPrecondition):
        await v.follow(user, other, request_id="one")
    await v.unblock(other, user)
    await v.follow(user, other, request_id="one")
    assert await walked(v.iter_following(user)) == [other]


async def test_a_repeat_gives_the_first_result_even_if_it_would_now_be_refused(v, users):
    user, other = await users(2)
    parent = await v.post(other, "hello")
    reply = await v.post(user, "reply", reply_to=parent.id, request_id="one")
    await v.purge_tweet(other, parent.id)
    await v.purge_tweet(user, reply.id)
    await v.suspend(user)
    assert await v.post(user, "reply", reply_to=parent.id, request_id="one") == reply
    assert await feed(v, user) == []
