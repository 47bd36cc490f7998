import base64
import json
import time

import jwt
import pytest

import veery
from tests.api.checking import next_of, refused, until
from veery.api.gizmoduck.v1.tokens_pb2 import LoadKeyringRequest


@pytest.fixture(scope="module")
async def elsewhere(site):
    """The address of another process, on the same stores."""
    return (await site.replica()).address


@pytest.fixture
def verdict(site, elsewhere):
    """What both processes say of a token, on the very next call."""

    async def ask(address, token, user):
        try:
            await site.connect(address, token=token).get_user(user)
        except veery.Unauthenticated as error:
            return error.reason
        return "OK"

    async def agreed(token, user):
        (said,) = {await ask(address, token, user) for address in (elsewhere, site.address)}
        return said

    return agreed


async def test_a_token_that_has_been_used_still_expires(v, sign_up, verdict):
    user, _ = await sign_up()
    token = await v.create_token(user, lifetime=1)
    expires_at = jwt.decode(token, options={"verify_signature": False})["exp"]
    assert await verdict(token, user) == "OK" or time.time() >= expires_at

    async def is_past():
        return time.time() > expires_at

    await until(is_past)
    assert await verdict(token, user) == "TOKEN_EXPIRED"


@pytest.mark.parametrize("lifetime", [0, -1, 367 * 86_400])
async def test_a_lifetime_out_of_range_is_refused(v, sign_up, lifetime):
    with refused(veery.InvalidArgument, "lifetime"):
        await v.create_token((await sign_up())[0], lifetime=lifetime)


async def test_revoking_one_and_then_all_holds_at_once_everywhere(v, sign_up, verdict):
    (user, first), (other, others) = await sign_up(), await sign_up()
    second = await v.create_token(user)
    assert [await verdict(token, user) for token in (first, second)] == ["OK", "OK"]
    await v.revoke_tokens(user, first)
    assert [await verdict(token, user) for token in (first, second)] == ["TOKEN_REVOKED", "OK"]
    await v.revoke_tokens(user)
    assert [await verdict(token, user) for token in (second, first)] == ["TOKEN_REVOKED"] * 2
    assert await verdict(await v.create_token(user), user) == "OK"
    assert await verdict(others, other) == "OK"


async def test_a_revocation_never_loses_the_race_with_the_next_call(site, v, sign_up, elsewhere):
    user, _ = await sign_up()
    for turn in range(20):
        client = site.connect(elsewhere, token=(token := await v.create_token(user)))
        await client.get_user(user)
        await v.revoke_tokens(user, token if turn % 2 else None)
        with refused(veery.Unauthenticated, reason="TOKEN_REVOKED"):
            await client.get_user(user)


async def test_a_user_revokes_their_own_tokens_and_no_others(site, sign_up, verdict):
    (user, token), (other, others) = await sign_up(), await sign_up()
    me = site.connect(token=token)
    for bad in (others, "nonsense", "é.\0.é"):
        with refused(veery.InvalidArgument, "token", reason="BAD_TOKEN"):
            await me.revoke_tokens(user, bad)
    with refused(veery.InvalidArgument, "empty"):
        await me.revoke_tokens(user, "")
    with refused(veery.PermissionDenied, reason="ROOT_ONLY"):
        await me.revoke_service_tokens()
    await me.revoke_tokens(user, token)
    assert [await verdict(token, user), await verdict(others, other)] == ["TOKEN_REVOKED", "OK"]


async def test_a_revocation_ends_an_open_watch(site, v, sign_up, elsewhere):
    user, token = await sign_up()
    watch = site.connect(elsewhere, token=token).watch_home(user, (await v.home(user)).poll_token)
    tweet = await v.post(user, "before")
    assert (await next_of(watch)).items[0].id == tweet.id
    await v.revoke_tokens(user)
    await v.post(user, "after")
    with refused(veery.Unauthenticated, reason="TOKEN_REVOKED"):
        await next_of(watch)


async def test_rotation_keeps_earlier_tokens_unless_it_retires_them(v, sign_up, verdict):
    user, earlier = await sign_up()
    service = await v.create_service_token()
    assert await verdict(earlier, user) == "OK"
    await v.rotate_signing_key()
    later = await v.create_token(user)
    assert jwt.get_unverified_header(later)["kid"] != jwt.get_unverified_header(earlier)["kid"]
    assert [await verdict(token, user) for token in (later, earlier, service)] == ["OK"] * 3
    await v.rotate_signing_key(retire_earlier=True)
    assert [await verdict(token, user) for token in (later, earlier, service)] == ["WRONG_TOKEN"] * 3
    assert await verdict(await v.create_token(user), user) == "OK"


async def test_a_service_token_acts_for_anyone_but_cannot_outlive_its_revocation(site, v, sign_up, verdict):
    user, _ = await sign_up(external_id="theirs")
    first, second = await v.create_service_token(), await v.create_service_token()
    service = site.connect(token=first)
    assert (await service.post(user, "hello")).author_id == user
    assert (await service.get_user(external_id="theirs")).id == user
    assert await verdict(await service.create_token(user), user) == "OK"
    for attempt in (service.create_service_token, service.revoke_service_tokens, service.rotate_signing_key):
        with refused(veery.PermissionDenied, "root token", reason="ROOT_ONLY"):
            await attempt()
    await v.revoke_service_tokens(first)
    assert [await verdict(token, user) for token in (first, second)] == ["TOKEN_REVOKED", "OK"]
    await v.revoke_service_tokens()
    assert [await verdict(token, user) for token in (second, site.settings.token)] == ["TOKEN_REVOKED", "OK"]


def encoded(part):
    data = part if isinstance(part, bytes) else json.dumps(part).encode()
    return base64.urlsafe_b64encode(data).decode().rstrip("=")


async def test_no_altered_or_malformed_token_is_taken(site, sign_up, verdict):
    user, token = await sign_up()
    header, payload, signature = token.split(".")
    named, said = jwt.get_unverified_header(token), jwt.decode(token, options={"verify_signature": False})
    keyring = (await site.node().peers.tokens.LoadKeyring(LoadKeyringRequest())).keyring
    assert {key.private_key for key in keyring.keys} == {b""}
    headers = [
        *({**named, "alg": alg} for alg in ("none", "HS512", "RS256", None, [], {})),
        *({**named, "kid": kid} for kid in ("other", None, 1, [])),
        *({**named, "crit": ["b64"], "b64": False}, {"kid": named["kid"]}, [], b"\xff", b"[" * 140),
    ]
    for bad in [
        *(f"{encoded(each)}.{payload}.{signature}" for each in headers),
        f"{encoded({**named, 'alg': 'none'})}.{payload}.",
        f"{header}.{encoded({**said, 'sub': 'service'})}.{signature}",
        jwt.encode(said, keyring.keys[-1].public_key, "HS256", {"kid": named["kid"]}),
        *(
            "..",
            "a.b.c",
            f"{header}.{payload}.",
            token[:-2],
            f"{token}.",
            f"{token}==",
            f"{token}{'!' * 4000}",
        ),
    ]:
        assert await verdict(bad, user) == "WRONG_TOKEN", bad


async def test_a_token_of_another_instance_is_not_taken(deploy, sign_up, verdict):
    user, _ = await sign_up()
    foreign = (await deploy()).client
    await foreign.create_user("same_id", id=user)
    for token in (await foreign.create_token(user), await foreign.create_service_token()):
        assert await verdict(token, user) == "WRONG_TOKEN"
