import contextlib
from dataclasses import replace

import click
import grpc
import pytest

import veery
from tests.api.checking import feed, refused
from tests.api.rpcs import PUBLIC_RPCS, RPCS, bearer, request_of
from tests.api.test_bare_stubs import outcome
from tests.deployment import free_port
from tests.security.certificates import Authority
from veery_servers import process
from veery_servers.cli.checks import check_settings
from veery_servers.cli.layouts import check_split
from veery_servers.settings import Settings

Code = grpc.StatusCode
IMPORTS = {name for name in RPCS if name.startswith("Import")} | {
    "FindUnknownUsers",
    "ResolveExternalIds",
    "SettleRequests",
    "AuditIndex",
}
BETWEEN_SERVERS = RPCS.keys() - PUBLIC_RPCS.keys() - IMPORTS


def identity(issued):
    return veery.Tls(ca=issued["tls_ca"], cert=issued["tls_cert"], key=issued["tls_key"])


async def answers(port, tls, names, token):
    """The codes and reasons that these RPCs give to empty requests."""
    address = f"127.0.0.1:{port}"
    channel = (
        grpc.aio.secure_channel(address, tls.for_client()) if tls else grpc.aio.insecure_channel(address)
    )
    async with channel:
        return {(await outcome(channel, name, request_of(name), bearer(token)))[:2] for name in names}


async def test_a_client_needs_tls_and_the_right_authority_and_name(deploy, authority, tmp_path, monkeypatch):
    site = await deploy(**authority.issue("veery.test"))
    port, right = site.address.rpartition(":")[2], veery.Tls(ca=authority.ca, server_name="veery.test")
    user = await site.connect(tls=right).create_user("ananya")
    for tls in (None, replace(right, ca=Authority(tmp_path / "theirs").ca), replace(right, server_name="")):
        with pytest.raises(veery.Unavailable):
            await site.connect(tls=tls, timeout=1).get_user(user.id)
    monkeypatch.setenv("VEERY_TLS_CA", authority.ca)
    monkeypatch.setenv("VEERY_TLS_SERVER_NAME", "veery.test")
    assert await site.connect(f"127.0.0.1:{port}").get_user(user.id) == user
    with refused(veery.FailedPrecondition, "missing.pem"):
        await site.connect(tls=veery.Tls(ca=tmp_path / "missing.pem")).get_user(user.id)


@pytest.fixture
async def front(deploy, authority):
    """The settings of one of two processes that reach each other over mutual TLS."""
    site = await deploy()
    await site.stop()
    names = list(process.SERVERS)
    groups = {free_port(): names[:3], free_port(): names[3:]}
    peers = ",".join(f"{name}=127.0.0.1:{port}" for port, group in groups.items() for name in group)
    async with contextlib.AsyncExitStack() as stack:
        for port, group in groups.items():
            settings = replace(
                site.settings, port=free_port(), peer_port=port, peers=peers, **authority.issue()
            )
            await stack.enter_async_context(process.running(settings, group))
        yield settings


async def test_internal_rpcs_take_both_a_certificate_and_a_token(front, authority, tmp_path):
    anonymous, certified = veery.Tls(ca=authority.ca), identity(authority.issue())
    async with veery.AsyncClient(f"127.0.0.1:{front.port}", token=front.token, tls=anonymous) as v:
        user = (await v.create_user("ananya")).id
        assert [(await v.post(user, "hello")).id] == await feed(v, user)
        service, users = await v.create_service_token(), await v.create_token(user)

    for tls, token in [(anonymous, front.token), (anonymous, service), (certified, front.token)]:
        assert await answers(front.port, tls, BETWEEN_SERVERS, token) == {
            (Code.PERMISSION_DENIED, "PEERS_ONLY")
        }
    # Some of these empty requests get as far as their handlers, which refuse them.
    answered = await answers(front.port, anonymous, IMPORTS, service)
    assert answered == {
        (Code.OK, None),
        (Code.INVALID_ARGUMENT, "BAD_FIELD"),
        (Code.NOT_FOUND, "USER_NOT_FOUND"),
    }

    stranger = replace(identity(Authority(tmp_path / "theirs").issue()), ca=authority.ca)
    for tls, token, answer in [
        (certified, front.token, (Code.OK, None)),
        (certified, "wrong", (Code.UNAUTHENTICATED, "WRONG_TOKEN")),
        (certified, users, (Code.PERMISSION_DENIED, "SERVICE_ONLY")),
        *((each, front.token, (Code.UNAVAILABLE, None)) for each in (None, anonymous, stranger)),
    ]:
        assert await answers(front.peer_port, tls, ["LoadUsers"], token) == {answer}


def test_listening_beyond_loopback_takes_tls_or_an_explicit_setting(authority):
    everywhere = Settings(host="0.0.0.0", port=0)
    with pytest.raises(click.ClickException, match=r"unencrypted at 0\.0\.0\.0.*--allow-plaintext"):
        check_settings(everywhere)
    for allowing in ({"allow_plaintext": True}, authority.issue(), {"host": "localhost"}):
        assert check_settings(replace(everywhere, **allowing)) is None


def test_mistakes_in_the_tls_settings_are_told_before_anything_starts(authority, tmp_path):
    right, port = Settings(port=0, **authority.issue()), free_port()
    for mistake, complaint in [
        ({"tls_key": ""}, "give both"),
        ({"tls_key": authority.issue()["tls_key"]}, "cannot use the files"),
        ({"tls_cert": str(tmp_path / "missing")}, "cannot use the files"),
        ({"tls_cert": "", "tls_key": ""}, "alone encrypts nothing"),
        ({"tls_ca": "", "peer_port": port}, "is for mutual TLS"),
        ({"port": port, "peer_port": port}, "--port and --peer-port are the same"),
    ]:
        with pytest.raises(click.ClickException, match=complaint):
            check_settings(replace(right, **mistake))
    for mistake, complaint in [
        ({"tls_ca": ""}, "give --tls-ca"),
        ({"tls_ca": Authority(tmp_path / "theirs").ca}, "would refuse each other"),
        (authority.issue("veery.test"), r"not valid for '127\.0\.0\.1'.*--tls-server-name"),
    ]:
        with pytest.raises(click.ClickException, match=complaint):
            check_split(replace(right, **mistake))
    assert check_split(replace(right, **authority.issue("veery.test"), tls_server_name="veery.test")) is None
