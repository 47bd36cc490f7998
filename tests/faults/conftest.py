import contextlib

import pytest

from tests.conftest import running_stores
from tests.faults.proxy import Proxy


@pytest.fixture(scope="module")
def stores(tmp_path_factory):
    """Stands in for the shared ones, since these are stopped, paused and reconfigured."""
    with running_stores(tmp_path_factory.mktemp("faulty")) as running:
        yield running


@pytest.fixture
async def interpose():
    """`await interpose(d, "redis_url")` restarts the servers with a proxy before that store."""
    async with contextlib.AsyncExitStack() as stack:

        async def start(deployment, setting):
            proxy = await stack.enter_async_context(Proxy(getattr(deployment, setting)))
            await deployment.restart(**{setting: proxy.url})
            return proxy

        yield start
