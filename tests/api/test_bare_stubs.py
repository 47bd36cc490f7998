"""Every RPC, called as a client in any language would call it."""

import asyncio

import grpc
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc

from tests.api.checking import feed
from tests.api.importing import start_of
from tests.api.rpcs import PUBLIC_RPCS, RPCS, bearer, call, request_of
from veery_servers.home_mixer.polling import poll_token

Code = grpc.StatusCode
ANSWERS = {
    Code.OK,
    Code.INVALID_ARGUMENT,
    Code.NOT_FOUND,
    Code.ALREADY_EXISTS,
    Code.FAILED_PRECONDITION,
    Code.PERMISSION_DENIED,
}


@pytest.fixture
async def channel(shared):
    async with grpc.aio.insecure_channel(shared.address) as opened:
        yield opened


async def outcome(channel, name, request, metadata):
    """The call's code, reason and message."""
    try:
        await call(channel, name, request, metadata)
    except grpc.aio.AioRpcError as error:
        return error.code(), error.trailing_metadata().get("error-reason"), error.details()
    return Code.OK, None, ""


async def test_every_rpc_refuses_a_missing_or_wrong_token(shared, channel):
    token = shared.settings.token
    for metadata in ([], bearer(""), bearer(token[:-1]), bearer(f"{token}0"), [("authorization", token)]):
        outcomes = await asyncio.gather(
            *(outcome(channel, name, request_of(name), metadata) for name in RPCS)
        )
        assert {code for code, _, _ in outcomes} == {Code.UNAUTHENTICATED}


async def test_a_health_check_needs_no_token(channel):
    response = await health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest())
    assert response.status == response.SERVING


async def test_an_unknown_user_is_not_found_by_every_rpc_that_names_one(shared, channel, v, users):
    user, other = await users(2)
    usual = usual_values(user, other, (await v.post(user, "hello")).id, await v.home(user))
    for name, rpc in PUBLIC_RPCS.items():
        for field in {"user_id", "other_user_id", "viewer_id", "author_id"} & {
            *rpc.input_type.fields_by_name
        }:
            fields = filled(rpc.input_type, usual) | {field: 404}
            if "poll_token" in fields:
                fields["poll_token"] = poll_token(404, shared.node().follower.position)
            request = request_of(name, **fields)
            code, reason, message = await outcome(channel, name, request, bearer(shared.settings.token))
            assert (name, code, reason) == (name, Code.NOT_FOUND, "USER_NOT_FOUND")
            assert message.startswith(field)


async def test_a_batch_answers_each_request_by_itself_and_has_a_limit(shared, channel, users):
    (user,) = await users(1)
    metadata = bearer(shared.settings.token)
    for name, good, limit in [
        ("BatchGetUser", {"id": user}, 1000),
        ("BatchGetHome", {"viewer_id": user}, 100),
        ("BatchGetUserTimeline", {"viewer_id": user, "author_id": user}, 100),
        ("BatchSearch", {"viewer_id": user, "query": "hello"}, 100),
        ("BatchGetTweets", {"viewer_id": user}, 100),
    ]:
        response = await call(channel, name, request_of(name, requests=[good, {}, good]), metadata)
        assert (len(response.responses), list(response.failures)) == (3, [1])
        code, _, message = await outcome(
            channel, name, request_of(name, requests=[good] * (limit + 1)), metadata
        )
        assert (code, f"limit of {limit:,}" in message) == (Code.INVALID_ARGUMENT, True)


def usual_values(user, other, tweet, page):
    """Values by field name, with which a request gets past its first checks."""
    by_value = {
        user: "id user_id viewer_id user_ids authors followers users",
        other: "other_user_id author_id other_user_ids author_ids followees",
        tweet: "tweet_id tweet_ids tweets conversation_id ids",
        "hello": "text texts word handle handles query prefix",
        page.poll_token: "poll_token",
        start_of(2020): "created_ms",
        1: "limit relation",
    }
    return {name: value for value, names in by_value.items() for name in names.split()}


def filled(message, usual):
    fields = {}
    for field in message.fields:
        if field.name in usual:
            fields[field.name] = [usual[field.name]] if field.is_repeated else usual[field.name]
    return fields


def odd_values(field, usual):
    if field.message_type and field.message_type.GetOptions().map_entry:
        if field.message_type.fields_by_name["value"].type != field.TYPE_STRING:
            return [{"": -1}, {"\0": 0}]
        return [{"": ""}, {"\0": "\0"}, {"a" * 70_000: ""}]
    integers = [0, -1, -(2**63), 2**63 - 1, usual["user_id"], usual["tweet_id"]]
    values = {
        field.TYPE_INT64: integers,
        field.TYPE_SFIXED64: integers,
        field.TYPE_INT32: [0, -1, -(2**31), 2**31 - 1],
        field.TYPE_ENUM: [0, -1, 2**31 - 1],
        field.TYPE_BOOL: [False, True],
        field.TYPE_STRING: ["", "\0", "'; --%s{}\\\n\x1b[2J", "\U0010ffff\u202eİ", "é" * 70_000],
        field.TYPE_BYTES: [b"\0", b"\xff" * 70_000],
    }.get(field.type) or list(odd_requests(field.message_type, usual))
    return [[], *([value] for value in values), values * 2] if field.is_repeated else values


def odd_requests(message, usual):
    """The empty request, and the usual one with each field in turn made odd."""
    yield {}
    for field in message.fields:
        for value in odd_values(field, usual):
            yield filled(message, usual) | {field.name: value}


async def test_no_value_in_any_field_breaks_any_rpc(deploy):
    await try_every_value(await deploy())


async def try_every_value(deployment):
    v, metadata = deployment.client, bearer(deployment.settings.token)
    faults = []
    async with grpc.aio.insecure_channel(deployment.address) as channel:
        for name, rpc in RPCS.items():
            user, other = [(await v.create_user(f"{name}{number}")).id for number in range(2)]
            usual = usual_values(user, other, (await v.post(user, "hello")).id, await v.home(user))
            position = deployment.node().follower.position.packed
            usual |= dict.fromkeys(("position", "after", "until"), position)
            usual["target"] = {"partitions": 1, "position": position}
            for fields in odd_requests(rpc.input_type, usual):
                request = request_of(name, **fields)
                code, reason, message = await outcome(channel, name, request, metadata)
                if code not in ANSWERS or not message.isprintable() or (code != Code.OK and not reason):
                    faults.append(f"{name} {str(request)[:200]!r}: {code.name} {message}")
    assert faults == []
    tweet = await v.post(user, "still working")
    await v.drain()
    assert (await feed(v, user))[0] == tweet.id
