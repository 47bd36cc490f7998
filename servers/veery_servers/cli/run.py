"""`veery up` and `veery serve`."""

from typing import Any

import click

from veery_servers.cli.options import home_option, settings_options
from veery_servers.settings import Settings


@click.command()
@click.option("--demo", is_flag=True, help="Seed a small network, and show a feed from it.")
@home_option
@settings_options
def up(demo: bool, **settings: Any) -> None:
    """Run every server, with its own Postgres and Valkey unless URLs are given."""
    from veery_servers.cli.instance import run_instance

    run_instance(Settings(**settings), demo=demo)


@click.command()
@click.argument("names", nargs=-1, required=True)
@settings_options
def serve(names: tuple[str, ...], **settings: Any) -> None:
    """Run the named servers, or `all`, on the given Postgres and Redis."""
    from veery_servers.cli.serving import run_servers
    from veery_servers.process import SERVERS

    wanted = list(SERVERS) if "all" in names else [name.replace("-", "_") for name in names]
    given = Settings(**settings)
    for name in (*wanted, *given.peer_addresses()):
        if name not in SERVERS:
            raise click.UsageError(f"there is no server {name!r}; the servers are {', '.join(SERVERS)}")
    for name in ("postgres_url", "redis_url", "token"):
        if not settings[name]:
            raise click.UsageError(f"set VEERY_{name.upper()}, or use `veery up` for a local instance")

    async def announce(address: str) -> None:
        click.echo(f"Serving {', '.join(wanted)} at {address}")

    run_servers(given, wanted, announce)
