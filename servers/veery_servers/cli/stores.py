"""Finds the stores, for the commands that go to them and not only to the servers."""

import errno
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import click

from veery import default_home
from veery_servers.cli.options import MEDIA_STORE, Command, client_options, settings_options
from veery_servers.settings import Settings

_PREFIXES = ("postgres_url", "postgres_pooler", "redis_url", "redis_cluster", "data_folder", *MEDIA_STORE)
_DISK_FAULTS = (errno.ENOSPC, errno.EDQUOT, errno.EIO)

allow_missing_media = click.option(
    "--allow-missing-media", is_flag=True, help="Go on without the media whose files are not found."
)


def store_options(command: Command) -> Command:
    return client_options(settings_options(command, _PREFIXES))


def local_description() -> Any:
    """What the running local instance has published, or None."""
    try:
        return json.loads((default_home() / "instance.json").read_bytes())
    except FileNotFoundError:
        return None


def store_settings(given: dict[str, Any]) -> Settings:
    """Unless another database is named, the local instance's stores."""
    from veery_servers.cli.checks import check_url

    local = local_description()
    if given["postgres_url"]:
        check_url("POSTGRES_URL", given["postgres_url"])
        known = local if local and local["postgres_url"] == given["postgres_url"] else {}
        return Settings(**{name: value or known.get(name, value) for name, value in given.items()})
    if not local:
        raise click.ClickException(
            f"no instance runs in {default_home()}: run `veery up`, or set VEERY_POSTGRES_URL"
        )
    if (os.environ.get("VEERY_ADDRESS") or local["address"]) != local["address"]:
        raise click.ClickException("the address is not the local instance's: set VEERY_POSTGRES_URL too")
    return Settings(**{name: local.get(name, value) for name, value in given.items()})


@contextmanager
def explaining(postgres_url: str = "") -> Iterator[None]:
    """Turns the faults of folders and stores into one line."""
    import asyncpg

    from veery_servers.cli.serving import explaining_postgres
    from veery_servers.exporting.catalogue import Refusal
    from veery_servers.local import StartupError
    from veery_servers.storage.database import OUTAGES
    from veery_servers.storage.folders import UnusableFolder
    from veery_servers.storage.migrate import UnusableDatabase

    try:
        yield
    except (Refusal, StartupError, UnusableFolder) as fault:
        raise click.ClickException(str(fault)) from None
    except (*OUTAGES, asyncpg.PostgresError, UnusableDatabase) as fault:
        if isinstance(fault, OSError) and (fault.filename or fault.errno in _DISK_FAULTS):
            raise click.ClickException(f"{fault.filename or 'a file'}: {fault.strerror}") from None
        with explaining_postgres(postgres_url):
            raise
