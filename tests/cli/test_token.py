"""`veery token`."""

import asyncio
import time

import jwt
import pytest
from click.testing import CliRunner

import veery
from tests.api.checking import refused
from veery_servers.cli.commands import veery as command


@pytest.fixture
async def site(deploy):
    deployment = await deploy()
    await deployment.client.create_user("ananya", id=1)
    return deployment


@pytest.fixture
def run(site):
    async def invoke(*arguments, status=0, given=None, token=site.settings.token):
        variables = {"VEERY_ADDRESS": site.address, "VEERY_TOKEN": token}
        result = await asyncio.to_thread(CliRunner().invoke, command, ["token", *arguments], given, variables)
        assert result.exit_code == status, result.output
        return result.output.strip()

    return invoke


async def test_create_revoke_and_rotate(site, run):
    async def verdicts(*tokens):
        calls = (site.connect(token=token).home(1) for token in tokens)
        return [
            getattr(each, "reason", "OK") for each in await asyncio.gather(*calls, return_exceptions=True)
        ]

    first, second = await run("create", "ananya"), await run("create", "1", "--days", "0.5")
    service = await run("create", "--service")
    left = jwt.decode(second, options={"verify_signature": False})["exp"] - time.time()
    assert left == pytest.approx(43_200, abs=600)
    with refused(veery.PermissionDenied):
        await site.connect(token=first).create_user("kabir")

    await run("rotate")
    await run("revoke", "ananya", "--only", "-", given=f"{first}\n")
    assert await verdicts(first, second, service) == ["TOKEN_REVOKED", "OK", "OK"]
    await run("revoke", "ananya")
    assert await verdicts(second, service) == ["TOKEN_REVOKED", "OK"]
    await run("revoke", "--service")
    third = await run("create", "@ananya")
    assert await verdicts(service, third) == ["TOKEN_REVOKED", "OK"]
    await run("rotate", "--retire-earlier")
    assert await verdicts(third) == ["WRONG_TOKEN"]


async def test_mistakes_are_named_and_revoke_nothing(site, run):
    token = await run("create", "ananya")
    assert "either USER or --service" in await run("revoke", status=2)
    assert "either USER or --service" in await run("create", "ananya", "--service", status=2)
    assert "--days" in await run("create", "ananya", "--days", "nan", status=2)
    assert "no user 'kabir'" in await run("create", "kabir", status=1)
    assert "token is empty" in await run("revoke", "ananya", "--only", "-", given="\n", status=1)
    assert "not this instance's" in await run("revoke", "ananya", "--only", "-", given=b"\xff", status=1)
    assert "root token" in await run("rotate", token=token, status=1)
    assert (await site.connect(token=token).get_user(1)).handle == "ananya"
