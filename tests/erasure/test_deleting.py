import asyncio
import contextlib

import pytest

import veery
from tests.api.checking import feed, ids, posts, refused, until, walked
from tests.api.importing import import_users
from tests.deployment import APART
from tests.erasure.traces import erased, holders_of
from tests.media.samples import PIXEL
from veery.api.tweetypie.v1.erasure_pb2 import EraseTweetsRequest
from veery.api.tweetypie.v1.erasure_pb2_grpc import TweetypieErasureInternalServiceStub
from veery_servers.events.writer import Writer
from veery_servers.tweetypie import erasure

MARKER = "quetzal"
# By the column that names the account.
OWN_ROWS = {
    "user_id": "user_names name_endings receipts graph_edges muted_words mentions engagements signals "
    "served_pages media",
    "other_id": "graph_edges",
    "author_id": "entries",
}


async def assert_nothing_is_left(site, user):
    async with site.postgres() as postgres:
        assert await holders_of(MARKER, postgres, site.redis, site.settings.data_folder) == []
        for column, tables in OWN_ROWS.items():
            for table in tables.split():
                assert await postgres.fetch(f"SELECT * FROM {table} WHERE {column} = $1", user) == [], table
    assert files_of(site) == []


def files_of(site):
    return [path for path in site.settings.folder("media").rglob("*") if path.is_file()]


async def test_an_account_is_hidden_at_once_and_then_erased_from_every_store(deploy, monkeypatch):
    monkeypatch.setattr(erasure, "_AT_ONCE", 7)
    site = await deploy(APART)
    v, sign_up = site.client, {"display_name": f"A {MARKER}", "external_id": MARKER, "request_id": "sign up"}
    user = (await v.create_user(MARKER, **sign_up)).id
    fan, friend, foe = [(await v.create_user(handle)).id for handle in ("fan", "friend", "foe")]
    shy = (await v.create_user("shy", protected=True)).id
    for pair in [(fan, user), (fan, friend), (user, friend), (user, shy)]:
        await v.follow(*pair)
    await v.update_user(user, display_name=f"The {MARKER}")
    await asyncio.gather(v.block(foe, user), v.mute(shy, user), v.mute(user, foe), v.mute_word(user, MARKER))
    theirs = await v.post(friend, "theirs")
    image, _ = [await v.upload_media(user, PIXEL, alt_text=MARKER) for _ in range(2)]
    own = await v.post(user, f"#{MARKER} @fan", media_ids=[image.id], metadata={"k": MARKER})
    await v.edit(user, own.id, f"#{MARKER} again @fan")
    await v.delete_tweet(user, (await v.post(user, f"{MARKER} regrets")).id)
    await v.post(user, MARKER, reply_to=theirs.id, quote=theirs.id)
    await posts(v, user, 30)
    for act in (v.like, v.retweet, v.unretweet, v.retweet):
        await act(user, theirs.id)
    await v.record_signals(user, clicks=[theirs.id])
    await asyncio.gather(v.like(fan, theirs.id), v.retweet(friend, own.id))
    quote = await v.post(friend, "look", quote=own.id)
    await v.post(foe, "news for you")
    own_client = site.connect(token=await v.create_token(user))
    await asyncio.gather(own_client.home(user), v.for_you(user), v.home(fan))
    await v.drain()
    async with site.postgres() as postgres:
        assert len(await holders_of(MARKER, postgres, site.redis, site.settings.data_folder)) >= 8

    async def assert_hidden():
        assert await feed(v, fan) == [quote.id, theirs.id]
        pages = [v.home(fan), v.for_you(fan), v.search(fan, MARKER), v.mentions(fan)]
        for page in await asyncio.gather(
            *pages, v.conversation(fan, theirs.id), v.user_timeline(fan, friend)
        ):
            assert MARKER.encode() not in page.SerializeToString().lower()
            assert user not in [item.author.id for item in page.items]
        assert await v.get_tweets(fan, [own.id]) == [None]
        assert await v.search_users(fan, MARKER) == []
        assert await walked(v.iter_following(fan)) == [friend]
        for key in ({"id": user}, {"handle": MARKER}, {"external_id": MARKER}):
            with refused(veery.NotFound):
                await v.get_user(**key)
        for call in (v.post(user, "hi"), v.follow(fan, user), v.home(user), v.get_media(fan, image.id)):
            with refused(veery.NotFound):
                await call
        with refused(veery.Unauthenticated, reason="TOKEN_REVOKED"):
            await own_client.get_user(fan)

    # No replica can take the erasure meanwhile.
    await site.sql("ALTER TABLE erasures ADD CONSTRAINT held CHECK (leased_until_ms = 0)")
    status = await v.delete_user(user, request_id="delete")
    assert (status.done, status.stage) == (False, "relations")
    await assert_hidden()
    await site.sql("ALTER TABLE erasures DROP CONSTRAINT held")
    await erased(v, user)

    await assert_hidden()
    await assert_nothing_is_left(site, user)
    async for key in site.redis.scan_iter():
        assert b"%d" % user not in key
        assert user.to_bytes(8) not in await site.redis.get(key)
    (tweet,) = await v.get_tweets(fan, [theirs.id])
    assert (tweet.like_count, tweet.retweet_count, tweet.reply_count, tweet.quote_count) == (1, 0, 0, 0)
    assert ((await v.get_user(fan)).following_count, (await v.get_user(friend)).follower_count) == (1, 1)
    status = await v.erasure(user)
    assert status.erased > 40
    assert await v.delete_user(user, request_id="delete") == await v.delete_user(user) == status
    assert await v.create_user(MARKER, **sign_up) == veery.User(id=user)
    with refused(veery.AlreadyExists, "deleted"):
        await v.create_user("again", id=user)
    heir = await v.create_user(MARKER, external_id=MARKER)
    assert await feed(v, heir.id) == []


async def test_erasure_goes_on_after_a_stop_and_with_several_replicas(deploy, monkeypatch):
    monkeypatch.setattr(erasure, "_AT_ONCE", 5)
    monkeypatch.setattr("veery_servers.gizmoduck.eraser._LEASE_SECONDS", 0)
    site = await deploy()
    v = site.client
    user, other = await import_users(v, 2)
    theirs = await v.post(other, "theirs")
    replies = await asyncio.gather(*(v.post(user, MARKER, reply_to=theirs.id) for _ in range(100)))
    kept = await v.post(other, "kept", reply_to=theirs.id)
    async with site.postgres() as holder, holder.transaction():
        # The oldest goes last, so the erasure stops here with most of its work done.
        await holder.execute("SELECT FROM tweets WHERE id = $1 FOR UPDATE", min(ids(replies)))
        await v.delete_user(user)

        async def has_begun():
            return (await v.erasure(user)).erased >= 20

        await until(has_begun)
        await site.stop()
    await site.sql("UPDATE erasures SET leased_until_ms = 0")
    await asyncio.gather(site.start(), site.replica(), site.replica())
    await erased(v, user)
    await assert_nothing_is_left(site, user)
    items = (await v.conversation(other, theirs.id)).items
    assert (ids(items), items[0].tweet.reply_count) == ([theirs.id, kept.id], 1)


async def test_writes_that_were_checked_before_the_deletion_bring_nothing_back(deploy, monkeypatch):
    site = await deploy()
    v = site.client
    user, other = await import_users(v, 2)
    theirs, own = await v.post(other, "theirs"), await v.post(user, MARKER)
    await v.delete_tweet(user, (deleted := await v.post(user, MARKER)).id)
    held, released, submit = [], asyncio.Event(), Writer._submit

    async def hold(writer, commits, write):
        if write.key and write.key[1].startswith(b"late"):
            held.append(write)
            await released.wait()
        return await submit(writer, commits, write)

    monkeypatch.setattr(Writer, "_submit", hold)
    writes = [
        (v.post, user, MARKER),
        (v.edit, user, own.id, MARKER * 2),
        (v.undelete_tweet, user, deleted.id),
        (v.like, user, theirs.id),
        (v.retweet, user, theirs.id),
        (v.follow, user, other),
        (v.follow, other, user),
        (v.block, other, user),
        (v.mute, other, user),
        (v.mute_word, user, MARKER),
        (lambda **id_: v.update_user(user, handle=MARKER, **id_),),
        (lambda **id_: v.record_signals(user, clicks=[theirs.id], **id_),),
        (lambda **id_: v.upload_media(user, PIXEL, alt_text=MARKER, **id_),),
    ]
    calls = [
        asyncio.create_task(call(*arguments, request_id=f"late {number}"))
        for number, (call, *arguments) in enumerate(writes)
    ]

    async def are_all_held():
        return len(held) == len(writes)

    await until(are_all_held)
    await v.delete_user(user)
    await erased(v, user)
    released.set()
    for call in calls:
        with contextlib.suppress(veery.NotFound, veery.FailedPrecondition):
            await call
    # Those that changed nothing left receipts, which hold nothing and expire.
    await site.sql("DELETE FROM receipts WHERE user_id = $1 AND length(result) < 20", user)
    await assert_nothing_is_left(site, user)
    (item,) = (await v.home(other)).items
    assert (item.tweet.like_count, item.tweet.retweet_count) == (0, 0)
    assert (item.author.follower_count, item.author.following_count) == (0, 0)


@pytest.mark.parametrize("shared", ["together"], indirect=True)
async def test_only_a_deleted_account_is_erased(v, users):
    (user,) = await users(1)
    tweet = await v.post(user, "hello")
    for id_ in (user, 404):
        with refused(veery.FailedPrecondition, reason="USER_NOT_DELETED"):
            await TweetypieErasureInternalServiceStub(v.channel).EraseTweets(EraseTweetsRequest(user_id=id_))
        with refused(veery.NotFound, "deleted"):
            await v.erasure(id_)
    assert await feed(v, user) == [tweet.id]
