"""`veery export` and `veery import export`."""

import asyncio
from functools import partial
from pathlib import Path
from typing import Any

import click

from veery_servers.cli.reaching import connected, is_id
from veery_servers.cli.stores import allow_missing_media, explaining, store_options, store_settings

_CATCH_UP_SECONDS = 600


@click.command()
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
@click.option("--user", metavar="ID_OR_HANDLE", help="Only what this account stored.")
@allow_missing_media
@store_options
def export(folder: Path, user: str | None, allow_missing_media: bool, **stores: Any) -> None:
    """Write everything that users stored to a new folder, as of one moment and with their media."""
    from veery_servers.exporting import writing

    settings = store_settings(stores)
    whose = None if user is None else int(user) if is_id(user) else user.removeprefix("@")
    with explaining(settings.postgres_url):
        note = partial(click.echo, err=True)
        rows = asyncio.run(
            writing.export(settings, folder, whose, note, allow_missing_media=allow_missing_media)
        )
    click.echo(f"Exported {_summary(rows)} to {folder}.")


@click.command("export", short_help="what `veery export` wrote")
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@store_options
def import_export(folder: Path, **stores: Any) -> None:
    """Load what `veery export` wrote into an empty instance, with the same ids: all of it, or none."""
    from veery_servers.exporting import loading

    settings = store_settings(stores)

    async def load() -> None:
        async with connected(_CATCH_UP_SECONDS) as client:
            with explaining(settings.postgres_url):
                rows = await loading.load(settings, folder)
                click.echo(f"Imported {_summary(rows)}.")
                await loading.await_servers(client, settings, folder)

    asyncio.run(load())


def _summary(rows: dict[str, int]) -> str:
    users, entries, media = (rows.get(table, 0) for table in ("users", "entries", "media"))
    return f"{users:,} accounts, {entries:,} tweets and retweets, and {media:,} media"
