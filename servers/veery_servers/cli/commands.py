"""The list of commands. Each imports what it needs when it runs, so that the small ones start quickly."""

from typing import Any

import click

from veery import Error
from veery_servers.bench.command import bench
from veery_servers.cli.backing_up import backup, restore
from veery_servers.cli.by_hand import explain, follow, for_you, home, post, user
from veery_servers.cli.doctoring import doctor
from veery_servers.cli.evaluating import evaluate
from veery_servers.cli.exporting import export, import_export
from veery_servers.cli.importing import import_
from veery_servers.cli.migrating import migrate
from veery_servers.cli.run import serve, up
from veery_servers.cli.searching import reindex, search, trends
from veery_servers.cli.status import status
from veery_servers.cli.tokens import token
from veery_servers.cli.training import train


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except Error as error:
            raise click.ClickException(error.message) from None


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="veery")
def veery() -> None:
    """Veery, a home timeline backend. Start with `veery up --demo`."""


for command in (
    up,
    serve,
    migrate,
    status,
    import_,
    export,
    backup,
    restore,
    doctor,
    user,
    post,
    follow,
    home,
    for_you,
    explain,
    train,
    search,
    trends,
    reindex,
    token,
    evaluate,
    bench,
):
    veery.add_command(command)
import_.add_command(import_export)
