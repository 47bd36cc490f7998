import asyncio

import httpx
import pytest

from tests.api.checking import until
from tests.media.samples import LARGE, PIXEL, video
from veery_servers.media.library import Library


async def test_a_body_is_uploaded_once_for_its_key(site):
    user, other = await site.user(), await site.user()
    async with site.http(await site.client.create_token(user)) as http:
        options = {"params": {"alt_text": "ünï <b>"}, "headers": {"idempotency-key": "one"}}
        first, again = [await http.post("/media", content=LARGE, **options) for _ in "ab"]
        assert (await http.post(f"/media?user_id={other}", content=PIXEL)).status_code == 403
        for query in ("user_id=me", "alt=misspelt", "alt_text=%ff"):
            assert (await http.post(f"/media?{query}", content=PIXEL)).status_code == 400
        tweet = await http.post("/tweets", json={"media_ids": [first.json()["id"]]})
    assert (first.status_code, first.json()["alt_text"]) == (201, "ünï <b>")
    assert [again.json()] == tweet.json()["media"] == [first.json()]
    for token, status in [("", 401), (site.settings.token, 201)]:
        async with site.http(token) as http:
            assert (await http.post(f"/media?user_id={user}", content=PIXEL)).status_code == status


async def test_a_body_that_is_too_large_or_mislabelled_is_refused(site):
    async def unmeasured():
        for _ in range(2):
            yield LARGE

    async with site.http(await site.client.create_token(await site.user())) as http:
        for content, label, expected in [
            (LARGE * 2, "image/png", (413, "MEDIA_TOO_LARGE")),
            (unmeasured(), "image/png", (413, "MEDIA_TOO_LARGE")),
            (b"<script>", "image/png", (400, "BAD_MEDIA_TYPE")),
            (PIXEL, "video/mp4", (400, "BAD_MEDIA_TYPE")),
        ]:
            response = await http.post("/media", content=content, headers={"content-type": label})
            assert (response.status_code, response.json()["reason"]) == expected


async def test_only_a_public_link_may_be_cached_and_a_cache_learns_of_a_delete(site):
    v, user = site.client, await site.user()
    media = await v.upload_media(user, video())
    tweet = await v.post(user, media_ids=[media.id])
    async with site.http() as http:
        public, thumbnail = await http.get(media.url), await http.get(media.thumbnail_url)
        personal = await http.get((await v.get_media(user, media.id)).url)
        revalidation = {"if-none-match": public.headers["etag"]}
        assert (await http.get(media.url, headers=revalidation)).status_code == 304
        await v.delete_tweet(user, tweet.id)
        gone = await http.get(media.url, headers=revalidation)
    assert public.content == personal.content
    shown = ("cache-control", "content-type", "x-content-type-options")
    assert [[each.headers[name] for name in shown] for each in (public, thumbnail, personal, gone)] == [
        ["public, max-age=300, must-revalidate", "video/mp4", "nosniff"],
        ["public, max-age=300, must-revalidate", "image/webp", "nosniff"],
        ["private, no-store", "video/mp4", "nosniff"],
        ["no-store", "application/json", "nosniff"],
    ]


async def test_downloads_are_counted_and_a_delete_cuts_one_short(site, monkeypatch, caplog):
    async def held_piece(library, row, *, offset, **rest):
        if offset:
            begun.set()
            await go_on.wait()
        return await piece(library, row, offset=offset, **rest)

    async def has_room():
        return (await http.head(media.url)).status_code == 404

    v, user = site.client, await site.user()
    media = await v.upload_media(user, LARGE)
    tweet = await v.post(user, media_ids=[media.id])
    begun, go_on, piece = asyncio.Event(), asyncio.Event(), Library.piece
    monkeypatch.setattr(Library, "piece", held_piece)
    monkeypatch.setattr("veery_servers.gateway.downloads._MOST_DOWNLOADS", 1)
    async with site.http() as http:
        download = asyncio.create_task(http.get(media.url))
        await asyncio.wait_for(begun.wait(), 60)
        second = await http.get(media.thumbnail_url)
        await v.delete_tweet(user, tweet.id)
        go_on.set()
        with pytest.raises(httpx.RemoteProtocolError, match="complete message body"):
            await download
        await until(has_room)
    assert (second.status_code, second.headers["retry-after"]) == (429, "1")
    assert "Traceback" not in caplog.text


async def test_ranges(site):
    v, user = site.client, await site.user()
    media = await v.upload_media(user, LARGE)
    await v.post(user, media_ids=[media.id])
    whole, size = await v.read_media(user, media.id), media.size
    async with site.http() as http:
        for asked, first, last in [
            ("0-0", 0, 0),
            ("5-2100000", 5, 2_100_000),
            (f"{size - 2}-", size - 2, size - 1),
            (f"{size - 2}-{size * 2}", size - 2, size - 1),
            ("-10", size - 10, size - 1),
        ]:
            response = await http.get(media.url, headers={"range": f"bytes={asked}"})
            assert (response.status_code, response.content) == (206, whole[first : last + 1])
            assert response.headers["content-range"] == f"bytes {first}-{last}/{size}"
        for asked, status in [(f"{size}-", 416), ("-0", 416), ("0-1,5-6", 200), ("x", 200)]:
            assert (await http.head(media.url, headers={"range": f"bytes={asked}"})).status_code == status
        assert (await http.head(media.url)).headers["content-length"] == str(size)
