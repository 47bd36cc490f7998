"""`veery up` and `veery serve`."""

from typing import Any

import click

from veery_servers.cli.options import home_option, settings_options
from veery_servers.cli.stopping import StopRequest
from veery_servers.settings import Settings


@click.command()
@click.option("--demo", is_flag=True, help="Seed a small network, and show a feed from it.")
@click.option(
    "--until-eof", is_flag=True, help="Also stop when standard input closes, as a parent's pipe does."
)
@home_option
@settings_options
def up(demo: bool, until_eof: bool, **settings: Any) -> None:
    """Run every server, with its own Postgres and Valkey unless URLs are given."""
    stop = StopRequest()
    if until_eof:
        stop.also_at_end_of_input()
    from veery_servers.cli.instance import run_instance

    run_instance(Settings(**settings), stop, demo=demo)


@click.command()
@click.argument("names", nargs=-1, required=True)
@settings_options
def serve(names: tuple[str, ...], **settings: Any) -> None:
    """Run the named servers, or `all`, on the given Postgres and Redis."""
    stop = StopRequest()
    from veery_servers.cli.checks import check_server_name, check_settings
    from veery_servers.cli.serving import run_servers
    from veery_servers.process import SERVERS

    wanted = list(SERVERS if "all" in names else dict.fromkeys(name.replace("-", "_") for name in names))
    for name in wanted:
        check_server_name(name)
    required = ("postgres_url", "redis_url", "token")
    if missing := [f"VEERY_{name.upper()}" for name in required if not settings[name]]:
        raise click.ClickException(f"set {', '.join(missing)}, or use `veery up` for a local instance")
    given = Settings(**settings)
    check_settings(given)

    async def announce(address: str) -> None:
        click.echo(f"Serving {', '.join(wanted)} at {address}")

    run_servers(given, wanted, stop, announce)
