"""`veery doctor`."""

import asyncio
from itertools import count
from typing import Any

import click

from veery_servers.cli.reaching import connected
from veery_servers.cli.stores import explaining, store_options, store_settings
from veery_servers.settings import Settings

_CALL_SECONDS = 120
_MOST_SHOWN = 50


@click.command()
@click.option("--dry-run", is_flag=True, help="Change nothing, and exit with status 1 if there is a fault.")
@store_options
def doctor(dry_run: bool, **stores: Any) -> None:
    """Check counts, the graph, cached timelines and the search index, and repair them while all runs."""
    from veery_servers.cli.checks import check_url

    settings = store_settings(stores)
    if not settings.redis_url:
        raise click.ClickException("set VEERY_REDIS_URL too")
    check_url("REDIS_URL", settings.redis_url)
    with explaining(settings.postgres_url):
        faults = asyncio.run(_examine(settings, repairs=not dry_run))
    if faults and dry_run:
        raise SystemExit(1)


async def _examine(settings: Settings, *, repairs: bool) -> int:
    from veery_servers.doctor import CHECKS
    from veery_servers.doctor.visit import visiting

    told, faults = count(), 0

    def tell(line: str) -> None:
        if next(told) < _MOST_SHOWN:
            click.echo(f"  {line}")

    async with connected(_CALL_SECONDS) as v, visiting(settings, v, repairs=repairs, tell=tell) as visit:
        for name, check in CHECKS.items():
            faults += (found := await check(visit))
            outcome = f"{found:,} {'repaired' if repairs else 'wrong'}" if found else "right"
            click.echo(f"{name.capitalize()}: {outcome}.")
    return faults
