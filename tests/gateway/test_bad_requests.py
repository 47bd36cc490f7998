"""Mistakes get a status and one line that names the cause, and what is too large is not read."""

import asyncio
import contextlib

import pytest

from tests.api.checking import PATIENCE
from tests.deployment import Deployment
from tests.gateway.calling import assert_refused, body
from veery_servers.gateway import connection, decoding

BODIES = {
    b"{": "not JSON",
    b"\xff": "not JSON",
    b'{"text": "\\ud800"}': "not JSON",
    b"[" * 5000: "not JSON",
    b'{"text": "\xff"}': "not JSON",
    b'{"reply_to_id": 1' + b"0" * 400 + b"}": "reply_to_id",
    b"[]": "JSON object",
    b'{"txet": "hi"}': "no field 'txet'",
    b'{"' + b"\\n" * 5000 + b'": 1}': "no field",
    b'{"text": 5}': "text: ",
    b'{"text": "hi", "reply_to_id": "one"}': "reply_to_id: ",
    b'{"text": "hi", "reply_to_id": "9223372036854775808"}': "reply_to_id: ",
    b'{"text": "hi", "reply_to_id": "1e999"}': "reply_to_id: ",
    b'{"text": "hi", "reply_to_id": "\\u001b' + b"9" * 9000 + b'"}': "reply_to_id: ",
    # Each would pass through a float, and so name another tweet.
    b'{"text": "hi", "reply_to_id": 9007199254740993.0}': "reply_to_id: ",
    b'{"text": "hi", "media_ids": ["9007199254740993.0"]}': "media_ids: ",
    b'{"text": "hi", "metadata": {"a": 1}}': "metadata: ",
    b'{"text": "hi", "metadata": []}': "metadata: ",
}
URLS = {
    "/timeline?curser=x": "no field 'curser'",
    "/timeline?cursor=a&cursor=b": "cursor is given twice",
    "/timeline?cursor=a&page_token=b": "either cursor or page_token",
    "/timeline?cursor=%ff": "UTF-8",
    "/timeline?page_size=many": "page_size: ",
    "/users/me/tweets": "id: ",
    "/rpc/GetUser?id=1&handle=a": "either id or handle",
    "/rpc/ListRelated?relation=FRIENDS": "relation: ",
    "/rpc/GetTweets?" + "ids=1&" * 2001: "2,000 parameters",
}


@pytest.fixture(scope="module")
async def site(stores):
    async with Deployment(stores.postgres.url, stores.valkey.url) as running:
        await running.client.create_user("ananya", id=1)
        yield running


@contextlib.asynccontextmanager
async def connected(site):
    reader, writer = await asyncio.open_connection(*site.http_address.split(":"))
    with contextlib.closing(writer):
        async with asyncio.timeout(PATIENCE):
            yield reader, writer


async def test_a_malformed_request_is_told_why(site, visit):
    http = await visit(site, 1)
    for content, cause in BODIES.items():
        assert_refused(await http.post("/tweets", content=content), 400, "BAD_REQUEST", cause)
    for url, cause in URLS.items():
        assert_refused(await http.get(url), 400, "BAD_REQUEST", cause)
    assert_refused(await http.post("/tweets?text=hi"), 400, "BAD_REQUEST", "JSON body")
    batch = {"requests": [{"ids": [1.5e18]}]}
    assert_refused(await http.post("/rpc/BatchGetTweets", json=batch), 400, "BAD_REQUEST", "ids in digits")
    assert body(await http.get("/timeline?cursor=nonsense"), 400)["code"] == 3
    assert body(await http.get("/timeline"))["items"] == []


async def test_a_short_route_names_a_field_as_its_caller_does(site, visit):
    http = await visit(site, 1)
    assert body(await http.post("/follow", json={}), 400)["message"] == "user_id is missing"
    assert body(await http.post("/follow", json={"user_id": "2"}), 404)["message"].startswith("user_id: ")
    assert body(await http.get("/timeline?cursor=nonsense"), 400)["message"].startswith("cursor is damaged")


@pytest.mark.parametrize(
    ("framing", "known", "status"),
    [("content-length: 9999999999", True, b"413"), ("transfer-encoding: chunked", False, b"401")],
)
async def test_it_answers_without_waiting_for_a_body_that_it_would_refuse(site, framing, known, status):
    async with connected(site) as (reader, writer):
        token = site.settings.token if known else "wrong"
        writer.write(f"POST /tweets HTTP/1.1\r\nauthorization: Bearer {token}\r\n{framing}\r\n\r\n".encode())
        assert (await reader.readline()).split()[1] == status


async def test_a_body_of_unknown_length_is_cut_off_at_the_limit(site, visit):
    async def padded(size):
        yield b'{"text": "hi"}'.ljust(size)

    http = await visit(site, (await site.client.create_user("kabir")).id)
    body(await http.post("/tweets", content=padded(decoding.MOST_BODY_BYTES)), 201)
    too_large = await http.post("/tweets", content=padded(decoding.MOST_BODY_BYTES + 1))
    assert_refused(too_large, 413, "REQUEST_TOO_LARGE", "2,097,152")


@pytest.mark.parametrize("options", ["Upgrade, HTTP2-Settings", "close, Upgrade"])
async def test_a_request_that_offers_http2_keeps_its_body(site, visit, options):
    http = await visit(site, (await site.client.create_user(f"java{len(options)}")).id)
    offer = {"connection": options, "upgrade": "h2c", "http2-settings": "AAMAAABk"}
    for text in ("first", "on the same connection"):
        assert body(await http.post("/tweets", json={"text": text}, headers=offer), 201)["text"] == text


async def test_headers_are_cut_off_at_the_limit(site):
    async with connected(site) as (reader, writer):
        writer.write(b"GET /health HTTP/1.1\r\nlong: ".ljust(64 * 1024 + 1, b"x"))
        assert (await reader.read()).endswith(b"past the limit of 65,536 bytes")


async def test_a_request_that_never_ends_loses_its_connection(site, monkeypatch):
    monkeypatch.setattr(decoding, "_BODY_SECONDS", 0.01)
    async with connected(site) as (reader, writer):
        head = f"POST /tweets HTTP/1.1\r\nauthorization: Bearer {site.settings.token}\r\n"
        writer.write(f"{head}content-length: 9\r\n\r\n".encode())
        assert (await reader.readline()).split()[1] == b"408"
        monkeypatch.setattr(connection, "_HEAD_SECONDS", 0.01)
        writer.write(b"{")
        assert b"SLOW_BODY" in await reader.read()
    async with connected(site) as (reader, writer):
        assert await reader.read() == b""
