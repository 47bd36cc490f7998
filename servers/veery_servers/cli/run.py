"""`veery up` and `veery serve`."""

import os
from typing import Any

import click

from veery_servers.cli.options import home_option, settings_options
from veery_servers.cli.stopping import StopRequest
from veery_servers.settings import Settings
from veery_servers.telemetry import logs

# Their pools then fit the connections that the embedded Postgres allows.
_MOST_WORKERS = 48

_until_eof = click.option(
    "--until-eof", is_flag=True, help="Also stop when standard input closes, as a parent's pipe does."
)


@click.command()
@click.option("--demo", is_flag=True, help="Seed a small network, and show a feed from it.")
@click.option("--split", is_flag=True, help="Run each server as its own process, and restart any that dies.")
@click.option("--replicas", type=click.IntRange(1, 8), help="Run this many of each server; implies --split.")
@click.option(
    "--workers",
    type=click.IntRange(0, _MOST_WORKERS),
    default=1,
    help="Run this many processes with every server in each, behind one address; 0 for one a core.",
)
@_until_eof
@home_option
@settings_options
def up(demo: bool, split: bool, replicas: int | None, workers: int, until_eof: bool, **settings: Any) -> None:
    """Run every server, with its own Postgres and Valkey unless URLs are given."""
    replicas = replicas or int(split)
    if replicas and workers != 1:
        raise click.UsageError("--workers keeps the servers together; with --split, give --replicas instead")
    if settings["shared_port"]:
        raise click.UsageError("--shared-port is for `veery serve`; here, give --workers")
    workers = workers or min(len(os.sched_getaffinity(0)), _MOST_WORKERS)
    stop = StopRequest(at_end_of_input=until_eof)
    from veery_servers.cli.instance import run_instance

    logs.configure("veery", settings["log_format"])
    run_instance(Settings(**settings), stop, demo=demo, replicas=replicas, workers=workers)


@click.command()
@click.argument("names", nargs=-1, required=True)
@_until_eof
@settings_options
def serve(names: tuple[str, ...], until_eof: bool, **settings: Any) -> None:
    """Run the named servers, or `all`, on the given Postgres and Redis."""
    stop = StopRequest(at_end_of_input=until_eof)
    from veery_servers.cli.checks import check_server_name, check_settings
    from veery_servers.cli.serving import Serving, http_url, run_until, serve_together
    from veery_servers.process import SERVERS

    wanted = list(SERVERS if "all" in names else dict.fromkeys(name.replace("-", "_") for name in names))
    for name in wanted:
        check_server_name(name)
    required = ("postgres_url", "redis_url", "token")
    if missing := [f"VEERY_{name.upper()}" for name in required if not settings[name]]:
        raise click.ClickException(f"set {', '.join(missing)}, or use `veery up` for a local instance")
    given = Settings(**settings)
    check_settings(given, wanted)

    async def announce(serving: Serving) -> None:
        metrics = f"http://{serving.replicas[wanted[0]][0].metrics_address}/metrics"
        http = f"HTTP is at {http_url(given, serving)}\n" if serving.http_address else ""
        click.echo(f"Serving {', '.join(wanted)} at {serving.address}\n{http}Metrics are at {metrics}")

    logs.configure("+".join(names), given.log_format)
    run_until(stop, serve_together(given, wanted, announce))
