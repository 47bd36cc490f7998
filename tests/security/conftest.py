import secrets

import pytest

from tests.deployment import APART, TOGETHER, Deployment
from tests.replicated import Replicated
from tests.security.certificates import Authority


@pytest.fixture(scope="module", params=["together", "apart"])
async def site(request, stores):
    """Not the shared Veery, since keys are retired here. User tokens write without a limit."""
    kind, layout = (Deployment, TOGETHER) if request.param == "together" else (Replicated, APART)
    async with kind(stores.postgres.url, stores.valkey.url, layout, user_write_rate=0) as deployment:
        yield deployment


@pytest.fixture
def v(site):
    return site.client


@pytest.fixture
def sign_up(site):
    """`await sign_up()` gives a new account's id and a token of theirs."""

    async def create(**fields):
        user = await site.client.create_user(f"u{secrets.token_hex(7)}", **fields)
        return user.id, await site.client.create_token(user.id)

    return create


@pytest.fixture
def authority(tmp_path):
    return Authority(tmp_path / "ours")
