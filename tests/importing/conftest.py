import asyncio
import os
import subprocess
import sys
from dataclasses import replace

import pytest

from tests.deployment import Deployment
from tests.importing.reading import rows_in, written
from veery_servers.importer.accounts import Accounts
from veery_servers.importer.kinds import kind_named
from veery_servers.importer.loading import Loader, Tally
from veery_servers.peers import Peers


@pytest.fixture(scope="module")
async def shared(stores):
    """One for each file, since these tests choose their accounts' ids and handles."""
    async with Deployment(stores.postgres.url, stores.valkey.url) as deployment:
        yield deployment


@pytest.fixture
def load(v, tmp_path):
    """Imports lines of CSV, and gives the tally and the causes of refusals by line."""

    async def run(name, *lines, create_users=False, dry_run=False, batch_rows=None, journal=None, **external):
        peers, kind, refusals = Peers(v.channel), kind_named(name, **external), {}
        kind = replace(kind, batch_rows=batch_rows or kind.batch_rows)
        loader = Loader(
            peers, kind, Tally(), Accounts(peers, dry_run=dry_run), create_users, dry_run, journal
        )
        await loader.load(
            rows_in(written(tmp_path / "rows.csv", "\n".join(lines)), name, **external), refusals.update
        )
        return loader.tally, refusals

    return run


@pytest.fixture
def environment(shared):
    return os.environ | {
        "VEERY_ADDRESS": shared.address,
        "VEERY_TOKEN": shared.settings.token,
        "TZ": "IST-5:30",
    }


@pytest.fixture
def command(environment):
    return lambda *arguments: asyncio.to_thread(
        subprocess.run,
        [sys.executable, "-m", "veery_servers.cli", "import", *arguments],
        env=environment,
        capture_output=True,
        text=True,
        timeout=90,
    )
