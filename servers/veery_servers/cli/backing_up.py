"""`veery backup` and `veery restore`."""

import os
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import click

from veery import default_home
from veery_servers.cli.options import Command, home_option, settings_options
from veery_servers.cli.stores import allow_missing_media, explaining, local_description
from veery_servers.settings import Settings

_NOT_OURS = "the instance has a Postgres of yours: use that server's own tools, or `veery export`"


def _options(command: Command) -> Command:
    return home_option(settings_options(command, ("data_folder",)))


def _check_ours() -> None:
    """`veery up` would use that database, and not the one in the home."""
    if os.environ.get("VEERY_POSTGRES_URL"):
        raise click.ClickException(f"VEERY_POSTGRES_URL is set, so {_NOT_OURS}")


@click.command()
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
@allow_missing_media
@_options
def backup(folder: Path, allow_missing_media: bool, **given: Any) -> None:
    """Copy the local instance's Postgres and media folder to a new folder. It may be running."""
    from veery_servers import local

    with explaining(), ExitStack() as stack:
        if not (default_home() / "postgres/data").exists():
            running = (default_home() / "instance.json").exists()
            raise click.ClickException(_NOT_OURS if running else f"{default_home()} has no database")
        try:
            home = stack.enter_context(local.Home(default_home()))
        except local.StartupError:
            if not (described := local_description()):
                raise
            if "postgres" not in described["store_pids"]:
                raise click.ClickException(_NOT_OURS) from None
            url, given = described["postgres_url"], {"data_folder": described["data_folder"]}
            if described["media_bucket"]:
                click.echo("Media is in a bucket, which this does not copy.", err=True)
                allow_missing_media = True
        else:
            _check_ours()
            url = stack.enter_context(local.postgres(home)).url
        local.back_up(url, Settings(**given).folder("media"), folder, allow_missing_media=allow_missing_media)
    click.echo(f"Backed up to {folder}. It has the key that signs tokens: keep it as you would a secret.")


@click.command()
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--replace", is_flag=True, help="Lose what the instance holds now.")
@_options
def restore(folder: Path, replace: bool, **given: Any) -> None:
    """Put a backup into the local instance, which is stopped or new."""
    from veery_servers import local

    _check_ours()
    with explaining(), local.Home(default_home()) as home, local.postgres(home) as postgres:
        local.restore(postgres.url, Settings(**given).folder("media"), folder, replace=replace)
    click.echo(f"Restored to {home.path}. Start it with `veery up`.")
