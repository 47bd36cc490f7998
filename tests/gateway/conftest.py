import contextlib

import pytest

from tests.gateway.calling import http_client


@pytest.fixture
async def visit():
    """`await visit(site, user)` gives an HTTP client with that user's token; with no user, the root's."""
    async with contextlib.AsyncExitStack() as stack:

        async def connect(site, user=None):
            token = await site.client.create_token(user) if user else site.settings.token
            return await stack.enter_async_context(http_client(site, token))

        yield connect
