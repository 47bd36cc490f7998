"""Every RPC in the descriptors, with every kind of token."""

import secrets

import grpc
import pytest

from tests.api.rpcs import PUBLIC_RPCS, RPCS, bearer, call, request_of
from tests.api.test_bare_stubs import filled, outcome, usual_values
from tests.media.samples import PIXEL

Code = grpc.StatusCode
# Stated here and not read from the protos' options, so that a wrong option fails a test.
FOR_OPERATORS = {
    "CreateToken",
    "CreateUser",
    "DeleteUser",
    "Drain",
    "Explain",
    "GetErasure",
    "ListPromotions",
    "GetIndexStatus",
    "Reindex",
    "RotateSigningKey",
    "SetPromotion",
    "SetSuspended",
    "StreamEvents",
    "StreamTrainingData",
}
FOR_USERS = PUBLIC_RPCS.keys() - FOR_OPERATORS
OF_NO_USER = {"GetUser", "BatchGetUser", "GetTrends"}
BATCHES = {name for name in RPCS if name.startswith("Batch")}


@pytest.fixture
async def channel(site):
    async with grpc.aio.insecure_channel(site.address) as opened:
        yield opened


@pytest.fixture
def scene(v, sign_up):
    """Gives a user's token, and values with which each of their requests succeeds."""

    async def build():
        (user, token), (other, _) = [
            await sign_up(external_id=f"secret-{secrets.token_hex(6)}") for _ in "ab"
        ]
        await v.follow(user, other)
        await v.follow(other, user)
        await v.post(other, "theirs")
        usual = usual_values(user, other, (await v.post(user, "hello")).id, await v.home(user))
        usual |= {"media_id": (await v.upload_media(user, PIXEL)).id, "data": PIXEL}
        return token, {name: value for name, value in usual.items() if name != "handle"}

    return build


def usual_request(name, usual):
    if name in BATCHES:
        return request_of(name, requests=[usual_request(name.removeprefix("Batch"), usual)])
    return request_of(name, **filled(RPCS[name].input_type, usual))


async def refusals(channel, names, usual, metadata):
    """The code and reason that each RPC gives."""
    return {name: (await outcome(channel, name, usual_request(name, usual), metadata))[:2] for name in names}


async def test_no_rpc_takes_a_missing_wrong_or_revoked_token(v, channel, scene):
    token, usual = await scene()
    revoked = await v.create_token(usual["user_id"])
    await v.revoke_tokens(usual["user_id"], revoked)
    forged = f"{token.rpartition('.')[0]}.{revoked.rpartition('.')[2]}"
    for metadata, reason in [
        ([], "NO_TOKEN"),
        (bearer("wrong"), "WRONG_TOKEN"),
        (bearer(forged), "WRONG_TOKEN"),
        (bearer(revoked), "TOKEN_REVOKED"),
    ]:
        expected = dict.fromkeys(RPCS, (Code.UNAUTHENTICATED, reason))
        assert await refusals(channel, RPCS, usual, metadata) == expected


async def test_no_rpc_lets_a_user_act_as_another(v, channel, scene, sign_up):
    (_, usual), (_, stranger) = await scene(), await sign_up()
    before = await v.home(usual["user_id"])
    names = FOR_USERS - OF_NO_USER - BATCHES
    expected = dict.fromkeys(names, (Code.PERMISSION_DENIED, "OTHER_USER"))
    for actor in (usual["user_id"], 0):
        acting = usual | {"user_id": actor, "viewer_id": actor}
        assert await refusals(channel, names, acting, bearer(stranger)) == expected
    assert (await v.home(usual["user_id"])).items == before.items


async def test_in_a_batch_only_the_requests_of_others_are_refused(channel, scene):
    (token, mine), (_, theirs) = await scene(), await scene()
    for name in BATCHES:
        own, foreign = (usual_request(name.removeprefix("Batch"), usual) for usual in (mine, theirs))
        if name in OF_NO_USER:
            foreign.external_id = "secret"
        batch = request_of(name, requests=[foreign, own, foreign])
        answered = await call(channel, name, batch, bearer(token))
        denied = dict.fromkeys((0, 2), Code.PERMISSION_DENIED.value[0])
        assert {index: failure.code for index, failure in answered.failures.items()} == denied, name
        assert [bool(response.ListFields()) for response in answered.responses] == [False, True, False], name


async def test_a_user_reaches_no_internal_or_operator_rpc(channel, scene):
    token, usual = await scene()
    found = await refusals(channel, RPCS.keys() - FOR_USERS, usual, bearer(token))
    assert found.pop("RotateSigningKey") == (Code.PERMISSION_DENIED, "ROOT_ONLY")
    assert found == dict.fromkeys(found, (Code.PERMISSION_DENIED, "SERVICE_ONLY"))


async def test_a_users_token_works_on_each_of_their_rpcs_and_is_never_shown_an_external_id(v, channel, scene):
    token, usual = await scene()
    assert "secret" in (await v.get_user(usual["user_id"])).external_id
    # Reads go first, while there is something to read.
    reads = {name for name in FOR_USERS if "request_id" not in RPCS[name].input_type.fields_by_name}
    first = [*sorted(reads), "ApproveFollower", "Follow"]
    last = ["DeleteTweet", "UndeleteTweet", "PurgeTweet", "RevokeTokens"]
    for name in [*first, *sorted(FOR_USERS - {*first, *last}), *last]:
        response = await call(channel, name, usual_request(name, usual), bearer(token))
        assert not getattr(response, "failures", None), name
        assert b"secret" not in response.SerializeToString(), name


async def test_a_service_token_is_refused_only_what_takes_the_root_token(v, channel, scene):
    _, usual = await scene()
    found = await refusals(channel, RPCS, usual, bearer(await v.create_service_token()))
    barred = (Code.PERMISSION_DENIED, Code.UNAUTHENTICATED)
    assert {name for name, (code, _) in found.items() if code in barred} == {"RotateSigningKey"}
