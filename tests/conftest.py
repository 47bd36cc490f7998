import contextlib
import gc
import os
import secrets
from pathlib import Path
from typing import NamedTuple

import pytest

from tests.deployment import APART, TOGETHER, Deployment
from tests.replicated import Replicated, SentTwice
from veery_servers import local


def pytest_collection_finish():
    """Servers run in this process, and a collection that scans all it has imported would pause them."""
    gc.collect()
    gc.freeze()


class Stores(NamedTuple):
    postgres: local.Store
    valkey: local.Store


@contextlib.contextmanager
def running_stores(folder):
    with local.Home(folder) as home, local.postgres(home) as postgres, local.valkey(home) as valkey:
        yield Stores(postgres, valkey)


@pytest.fixture(autouse=True, scope="session")
def no_ambient_instance(tmp_path_factory):
    """Keeps tests away from an instance that the developer's shell points to."""
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("VEERY_") and "_TEST_" not in name]:
            patch.delenv(name)
        patch.setenv("VEERY_HOME", str(tmp_path_factory.mktemp("unused-home")))
        yield


@pytest.fixture(scope="session")
def stores(tmp_path_factory):
    """Shared by all tests. One that stops or pauses a store takes `own_stores` instead."""
    with running_stores(tmp_path_factory.mktemp("stores")) as running:
        yield running


@pytest.fixture
def own_stores(tmp_path):
    with running_stores(tmp_path / "stores") as running:
        yield running


@pytest.fixture
async def deploy(stores):
    """`await deploy(layout, **settings)` gives an empty Veery that lasts for the test.

    It remembers no first pages, which would hide what a test does to Redis or Fanout.
    """
    async with contextlib.AsyncExitStack() as stack:

        async def start(layout=TOGETHER, **settings):
            settings.setdefault("first_page_seconds", 0)
            deployment = Deployment(stores.postgres.url, stores.valkey.url, layout, **settings)
            return await stack.enter_async_context(deployment)

        yield start


# The last stays up for the rest of the run, so it is the one that idles most cheaply.
_VARIANTS = {"apart": (Replicated, APART), "twice": (SentTwice, APART), "together": (Deployment, TOGETHER)}


@pytest.fixture(scope="session", params=_VARIANTS)
async def shared(request, stores):
    """A Veery with default settings, in each layout, for tests that keep to their own users."""
    kind, layout = _VARIANTS[request.param]
    async with kind(stores.postgres.url, stores.valkey.url, layout) as deployment:
        yield deployment


@pytest.fixture
def v(shared):
    return shared.client


@pytest.fixture
def users(v):
    """`await users(3)` gives the ids of three new accounts."""

    async def create(count, **fields):
        return [(await v.create_user(f"u{secrets.token_hex(7)}", **fields)).id for _ in range(count)]

    return create


@pytest.fixture(scope="session")
def data():
    """The folder of public data sets."""
    if not os.environ.get("VEERY_TEST_DATA"):
        pytest.skip("VEERY_TEST_DATA is not set")
    return Path(os.environ["VEERY_TEST_DATA"])
