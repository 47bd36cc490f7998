import contextlib
import os

import pytest

from tests.scale.stores.broker import Broker
from tests.scale.stores.cluster import running_cluster
from tests.scale.stores.pooler import running_pooler
from tests.scale.stores.stack import Scaled


@pytest.fixture(scope="session")
def cluster(tmp_path_factory):
    with running_cluster(tmp_path_factory.mktemp("cluster")) as running:
        yield running


@pytest.fixture(scope="session")
def broker(tmp_path_factory):
    with Broker(tmp_path_factory.mktemp("kafka")) as running:
        running.wait_until_ready()
        yield running


@pytest.fixture(scope="session")
def pooler(stores):
    with running_pooler(stores.postgres.url) as running:
        yield running


@pytest.fixture
def citus():
    """The URL of a coordinator's database that has the extension, its workers, and no Veery."""
    return os.environ.get("VEERY_TEST_CITUS_URL") or pytest.skip("VEERY_TEST_CITUS_URL is not set")


@pytest.fixture
async def deploy(stores):
    """`await deploy(layout, **keywords)` gives an empty `Scaled` that lasts for the test."""
    async with contextlib.AsyncExitStack() as stack:
        yield lambda *layout, **keywords: stack.enter_async_context(
            Scaled(stores, *layout, first_page_seconds=0, **keywords)
        )
