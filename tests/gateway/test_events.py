"""Streams, as server-sent events."""

import contextlib

from tests.api.checking import next_of, until
from tests.gateway.calling import assert_refused, body, events


async def next_news(stream):
    while not (event := await next_of(stream))["data"]["items"]:
        pass
    return event["id"], [item["tweet"]["text"] for item in event["data"]["items"]]


async def test_new_tweets_arrive_and_a_stream_resumes_from_its_last_event(shared, v, users, visit):
    author, reader = await users(2)
    await v.follow(reader, author)
    http = await visit(shared, reader)
    first_token = {"poll_token": body(await http.get("/timeline"))["poll_token"]}
    async with events(http, params=first_token) as stream:
        await v.post(author, "one\n\ndata: two")
        last_id, texts = await next_news(stream)
        assert texts == ["one\n\ndata: two"]
    await v.post(author, "while away")
    async with events(http, params=first_token, headers={"last-event-id": last_id}) as stream:
        assert (await next_news(stream))[1] == ["while away"]
    assert body(await http.get("/timeline/events", headers={"last-event-id": "nonsense"}), 400)["code"] == 3


async def test_a_stream_ends_with_its_token(shared, v, users, visit):
    (user,) = await users(1)
    async with events(await visit(shared, user)) as stream:
        await next_of(stream)
        await v.revoke_tokens(user)
        await v.post(user, "not for that token")
        (last,) = [event async for event in stream]
    assert (last["event"], last["data"]["reason"]) == ("failure", "TOKEN_REVOKED")


async def test_any_streaming_rpc_resumes_by_its_own_token(shared, v, users, visit):
    root = await visit(shared)
    async with events(root, "/rpc/StreamEvents") as stream:
        start = (await next_of(stream))["id"]
    (user,) = await users(1)
    async with events(root, "/rpc/StreamEvents", headers={"last-event-id": start}) as stream:
        found = []
        while ("KIND_USER_CREATED", str(user)) not in found:
            found = [(each["kind"], each["user_id"]) for each in (await next_of(stream))["data"]["events"]]


async def test_streams_are_limited_freed_by_a_disconnect_and_ended_by_a_stop(deploy, visit):
    site = await deploy()
    http = await visit(site, (await site.client.create_user("ananya")).id)

    async def is_admitted():
        async with http.stream("GET", "/timeline/events") as response:
            return response.status_code == 200

    async with contextlib.AsyncExitStack() as stack:
        streams = [await stack.enter_async_context(events(http)) for _ in range(19)]
        async with events(http):
            assert_refused(await http.get("/timeline/events"), 429, "STREAM_LIMIT")
        await until(is_admitted)
        await site.stop()
        last = [event async for event in streams[0]][-1]
    assert (last["event"], last["data"]["reason"]) == ("failure", "STOPPING")
