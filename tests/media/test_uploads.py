import asyncio
import io

import pytest

import veery
from tests.api.checking import refused, until
from tests.media.samples import LARGE, PIXEL, opened
from veery.api.media.v1 import media_pb2 as pb
from veery.api.media.v1.media_pb2_grpc import MediaServiceStub

MIB = 2**20


class Endless:
    def __init__(self, head):
        self.head, self.given = head, 0

    def read(self, size):
        data, self.head = self.head.ljust(size, b"\0"), b""
        self.given += size
        return data


async def test_bytes_a_path_and_a_file_give_the_same(site, tmp_path):
    v, user = site.client, await site.user()
    (path := tmp_path / "picture.txt").write_bytes(LARGE)
    for source in (LARGE, path, str(path), io.BytesIO(LARGE)):
        media = await v.upload_media(user, source)
        assert opened(await v.read_media(user, media.id)).tobytes() == opened(LARGE).tobytes()
        assert await site.files(media.id) == ["file", "thumbnail"]
    for source in (io.StringIO("text"), 5):
        with refused(veery.InvalidArgument, "binary file"):
            await v.upload_media(user, source)


async def test_the_blocking_client_uploads_and_reads(site):
    user = await site.user()

    def run():
        with veery.Client(site.address, token=site.settings.token) as v:
            media = v.upload_media(user, io.BytesIO(LARGE))
            return v.read_media(user, media.id), list(v.iter_media(user, media.id, offset=10))

    whole, pieces = await asyncio.to_thread(run)
    assert (b"".join(pieces), max(map(len, pieces))) == (whole[10:], MIB)


@pytest.mark.parametrize(
    ("head", "label", "words", "most_read"),
    [
        (PIXEL, "", "limit of 3 MiB", 4),
        (b"\0\0\0\x18ftypisom", "", "limit of 5 MiB", 6),
        (PIXEL, "image/jpeg", "the file is image/png", 2),
        (b"<html>", "image/png", "not a JPEG", 2),
        (PIXEL, "text/html", "content_type", 0),
    ],
)
async def test_an_oversized_or_mislabelled_stream_is_refused_early(site, head, label, words, most_read):
    with refused(veery.InvalidArgument, words):
        await site.client.upload_media(await site.user(), file := Endless(head), content_type=label)
    assert file.given == most_read * MIB


async def test_a_large_file_is_refused_before_it_is_sent(site, tmp_path):
    with (path := tmp_path / "large").open("wb") as file:
        file.truncate(2**34)
    with refused(veery.InvalidArgument, "limit of 5 MiB", "StartUpload", reason="MEDIA_TOO_LARGE"):
        await site.client.upload_media(await site.user(), path)


async def test_a_repeat_gives_the_same_media_and_other_content_is_refused(site):
    v, user = site.client, await site.user()
    first, *rest = await asyncio.gather(*(v.upload_media(user, LARGE, request_id="one") for _ in range(3)))
    assert [*rest, await v.upload_media(user, LARGE, request_id="one")] == [first] * 3
    assert await site.files(first.id) == ["file", "thumbnail"]
    for content, alt_text in [(LARGE[:-1] + b"!", ""), (PIXEL, ""), (LARGE, "other")]:
        with refused(veery.InvalidArgument, reason="REQUEST_ID_REUSED"):
            await v.upload_media(user, content, alt_text=alt_text, request_id="one")


async def test_an_upload_goes_on_at_another_replica_after_a_restart(site):
    user, stranger = await site.user(), await site.user()
    one, other = MediaServiceStub(site.client.channel), MediaServiceStub((await site.replica()).channel)
    started = await one.StartUpload(pb.StartUploadRequest(user_id=user, size=len(LARGE)))
    upload = {"user_id": user, "media_id": started.media_id}
    head, tail = LARGE[: started.chunk_size], LARGE[started.chunk_size :]

    def append(stub, index, data, **changed):
        return stub.AppendUpload(pb.AppendUploadRequest(**upload | changed, index=index, data=data))

    with refused(veery.InvalidArgument, "the next chunk is 0"):
        await append(one, 1, tail)
    await append(one, 0, head)
    await site.restart()
    await append(other, 0, head)
    for index, data, words in [(0, tail, "other data"), (1, head, "longer than"), (1, b"", "from 1 to")]:
        with refused(veery.InvalidArgument, words):
            await append(other, index, data)
    with refused(veery.NotFound, "media_id"):
        await append(other, 1, tail, user_id=stranger)
    with refused(veery.FailedPrecondition, reason="UPLOAD_UNFINISHED"):
        await other.FinishUpload(pb.FinishUploadRequest(**upload))
    with refused(veery.FailedPrecondition, reason="UPLOAD_UNFINISHED"):
        await site.client.post(user, media_ids=[started.media_id])
    await append(other, 1, tail)
    await one.FinishUpload(pb.FinishUploadRequest(**upload))
    with refused(veery.InvalidArgument, "last chunk"):
        await append(other, 2, tail)
    assert opened(await site.client.read_media(user, started.media_id)).tobytes() == opened(LARGE).tobytes()


async def test_a_chunk_is_stored_only_if_it_is_counted_and_a_repeat_stores_it(site, monkeypatch):
    async def fail(*_):
        raise veery.Unavailable("the store is away", "STORE_UNAVAILABLE")

    user, stub = await site.user(), MediaServiceStub(site.client.channel)
    started = await stub.StartUpload(pb.StartUploadRequest(user_id=user, request_id="used"))
    upload = {"user_id": user, "media_id": started.media_id}
    with refused(veery.InvalidArgument, reason="REQUEST_ID_REUSED"):
        await stub.AppendUpload(pb.AppendUploadRequest(**upload, request_id="used", data=PIXEL))
    assert await site.files(started.media_id) == []
    append = pb.AppendUploadRequest(**upload, request_id="new", data=PIXEL)
    with monkeypatch.context() as patch, refused(veery.Unavailable, "away"):
        patch.setattr("veery_servers.media.store.Store.put", fail)
        await stub.AppendUpload(append)
    await stub.AppendUpload(append)
    assert (await stub.FinishUpload(pb.FinishUploadRequest(**upload))).media.width == 1
    await stub.AppendUpload(append)
    assert await site.files(started.media_id) == ["file", "thumbnail"]


async def test_an_upload_expires_unless_it_is_posted(site):
    v, user = site.client, await site.user()
    posted, left, recent, waiting = [(await v.upload_media(user, PIXEL)).id for _ in range(4)]
    await v.post(user, media_ids=[posted])
    with refused(veery.InvalidArgument):
        await v.upload_media(user, LARGE[:5000])
    ((abandoned,),) = await site.sql("SELECT max(id) FROM media WHERE user_id = $1", user)
    assert await site.files(abandoned) == ["chunk"]
    age = "UPDATE media SET expires_ms = expires_ms - $2 * 60000::bigint WHERE id = ANY($1)"
    await site.sql(age, [posted, left, abandoned], 26 * 60)
    await site.sql(age, [recent], 24 * 60 + 1)
    await site.sql(age, [waiting], 23 * 60)
    for call in (v.post(user, media_ids=[recent]), v.read_media(user, recent)):
        with refused(veery.NotFound, reason="MEDIA_NOT_FOUND"):
            await call

    async def swept():
        return len(await site.sql("SELECT FROM media WHERE user_id = $1 AND expires_ms > 0", user)) == 2

    await site.restart()
    await until(swept)
    assert [len(await site.files(each)) for each in (posted, left, abandoned, waiting)] == [2, 0, 0, 2]
    assert opened(await v.read_media(await site.user(), posted)).size == (1, 1)


async def test_a_user_has_a_daily_allowance_and_waits_for_the_write_rate(site):
    replica = await site.replica(media_daily_megabytes=3)
    user = await site.user()
    v = site.connect(replica.address, token=await replica.create_token(user))
    await asyncio.gather(*(v.unmute_word(user, "any") for _ in range(120)), return_exceptions=True)
    await v.upload_media(user, LARGE)
    with refused(veery.ResourceExhausted, "3 MiB", reason="UPLOAD_LIMIT"):
        await v.upload_media(user, LARGE)
    assert (await replica.upload_media(await site.user(), LARGE)).width == 900
