import secrets

import pytest

from tests.api.checking import PATIENCE
from tests.deployment import Deployment


@pytest.fixture(scope="module")
async def site(stores):
    """For You draws on everyone's tweets, so these tests cannot use the deployment that others share."""
    async with Deployment(stores.postgres.url, stores.valkey.url, for_you_timeout=PATIENCE) as deployment:
        yield deployment


@pytest.fixture
def alone(site):
    return site.client


@pytest.fixture
async def people(alone):
    """`await people(3)` gives the ids of three new accounts, whose tweets go when the test ends."""
    made = []

    async def create(count, **fields):
        made.extend(
            [(await alone.create_user(f"u{secrets.token_hex(7)}", **fields)).id for _ in range(count)]
        )
        return made[-count:]

    yield create
    for user in made:
        async for item in alone.iter_user_timeline(user, user):
            await alone.delete_tweet(user, item.id)
