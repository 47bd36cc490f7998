"""Media in tweets: who can attach it, who can see it, and its end."""

import asyncio

import pytest

import veery
from tests.api.checking import refused, until
from tests.hazards.test_every_surface import HIDINGS
from tests.media.samples import PIXEL, opened


async def posted(site, **fields):
    author = await site.user(**fields)
    media = await site.client.upload_media(author, PIXEL, alt_text="a secret dot")
    return author, await site.client.post(author, media_ids=[media.id]), media


async def status(site, url):
    async with site.http() as http:
        file, thumbnail = [(await http.get(each)).status_code for each in (url, f"{url}/thumbnail")]
    assert file == thumbnail
    return file


async def test_a_tweet_carries_its_media_through_edits_and_replays(site):
    v, user = site.client, await site.user()
    media = [await v.upload_media(user, PIXEL, alt_text=f"<b>{number}</b>") for number in range(4)][::-1]
    ids = [each.id for each in media]
    tweet = await v.post(user, media_ids=ids, request_id="one")
    assert (tweet.text, list(tweet.media_ids), list(tweet.media)) == ("", ids, media)
    assert tweet == (await v.home(user)).items[0].tweet == await v.post(user, media_ids=ids, request_id="one")
    for text in ("#words", ""):
        edited = await v.edit(user, tweet.id, text)
        assert (list(edited.media), [edited]) == (media, await v.get_tweets(user, [tweet.id]))


async def test_only_ones_own_unused_uploads_can_be_posted(site):
    v, user, other = site.client, await site.user(), await site.user()
    own = (await v.upload_media(user, PIXEL)).id
    for call in (v.post(other, media_ids=[own]), v.read_media(other, own), v.get_media(other, own)):
        with refused(veery.NotFound, "media_id", reason="MEDIA_NOT_FOUND"):
            await call
    for ids, words in [([own, own], "twice"), (range(1, 6), "limit of 4"), ([], "empty")]:
        with refused(veery.InvalidArgument, words):
            await v.post(user, media_ids=ids)
    with refused(veery.InvalidArgument, "alt_text", "1,000"):
        await v.upload_media(user, PIXEL, alt_text="a" * 1001)
    outcomes = await asyncio.gather(*(v.post(user, media_ids=[own]) for _ in "abc"), return_exceptions=True)
    assert sorted(getattr(each, "reason", "") for each in outcomes) == ["", "MEDIA_IN_USE", "MEDIA_IN_USE"]


@pytest.mark.parametrize("hiding", HIDINGS)
async def test_media_is_hidden_with_its_tweet(site, hiding):
    v, viewer = site.client, await site.user()
    author, tweet, media = await posted(site)
    personal = (await v.get_media(viewer, media.id)).url
    assert [await status(site, url) for url in (media.url, personal)] == [200, 200]
    await HIDINGS[hiding](v, viewer, author, tweet.id)
    for read in (v.read_media, v.get_media):
        with refused(veery.NotFound, reason="MEDIA_NOT_FOUND"):
            await read(viewer, media.id)
    assert await status(site, personal) == 404
    # A block hides nothing from the public.
    assert await status(site, media.url) == (200 if hiding.startswith("block") else 404)


async def test_a_protected_accounts_media_is_for_its_followers(site):
    v, follower = site.client, await site.user()
    author, _, media = await posted(site, protected=True)
    await v.follow(follower, author)
    await v.approve_follower(author, follower)
    personal = (await v.get_media(follower, media.id)).url
    assert [await status(site, url) for url in (media.url, personal)] == [404, 200]
    await v.remove_follower(author, follower)
    assert await status(site, personal) == 404
    assert await status(site, personal.replace(str(follower), str(author))) == 404


async def test_a_link_cannot_be_guessed_or_kept(site, monkeypatch):
    author, _, media = await posted(site)
    unposted = await site.client.upload_media(author, PIXEL)
    guesses = [f"/media/{name}" for name in (media.id, f"{media.id}-{'0' * 32}", f"{'9' * 19}-{'0' * 32}")]
    assert [await status(site, url) for url in (*guesses, unposted.url)] == [404] * 4
    assert await status(site, (await site.client.get_media(author, unposted.id)).url) == 200
    monkeypatch.setattr("veery_servers.media.links._LIFETIME_SECONDS", -2)
    assert await status(site, (await site.client.get_media(author, media.id)).url) == 404


async def test_an_undelete_brings_media_back_and_a_purge_erases_it(site):
    v = site.client
    author, tweet, media = await posted(site)
    await v.delete_tweet(author, tweet.id)
    await v.undelete_tweet(author, tweet.id)
    assert opened(await v.read_media(author, media.id)).size == (1, 1)
    await v.purge_tweet(author, tweet.id)
    assert await site.files(media.id) == []
    assert await site.sql("SELECT FROM media WHERE user_id = $1", author) == []
    receipts = await site.sql("SELECT result FROM receipts WHERE user_id = $1", author)
    assert b"secret dot" not in b"".join(result for (result,) in receipts)


async def test_a_purge_that_cannot_reach_the_store_is_finished_later(site, monkeypatch):
    async def fail(*_):
        raise veery.Unavailable("the store is away")

    async def erased():
        return not await site.files(media.id)

    author, tweet, media = await posted(site)
    with monkeypatch.context() as patch:
        patch.setattr("veery_servers.media.store.Store.erase", fail)
        await site.client.purge_tweet(author, tweet.id)
        assert (await erased(), await status(site, media.url)) == (False, 404)
    await site.restart()
    await until(erased)
