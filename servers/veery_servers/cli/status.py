"""`veery status`."""

from collections.abc import Awaitable
from contextlib import suppress
from typing import Any

import click

from veery import AsyncClient, Error, NotFound, Tls, Unauthenticated, default_home
from veery_mesh import within
from veery_servers.cli.reaching import is_ready, with_client
from veery_servers.cli.stores import local_description

_PATIENCE_SECONDS = 3


@click.command()
@with_client
async def status(v: AsyncClient) -> None:
    """Tell whether the instance is up, and how its parts are. The exit status is 1 if any is not."""
    local = _description(v.address)
    # A lookup needs Postgres, and a drain needs Redis too.
    parts = [
        ("database", await _fault(v.get_user(handle="_")), ""),
        ("delivery", await _fault(v.drain()), ""),
    ]
    for name, replicas in local.get("replicas", {}).items():
        for replica in replicas:
            where = f"pid {replica['pid']}, metrics at http://{replica['metrics_address']}/metrics"
            parts.append((name, await _fault(_check_ready(replica["address"], local)), where))
    click.echo(f"Veery answers at {v.address}" + (f", with its data in {default_home()}." if local else "."))
    for part, fault, where in parts:
        click.echo(f"  {part:16}{fault or 'ok'}  {where}".rstrip())
    if any(fault for _, fault, _ in parts):
        raise SystemExit(1)


def _description(address: str) -> dict[str, Any]:
    """Empty unless the address is the local instance's."""
    with suppress(OSError, ValueError):
        described = local_description()
        if isinstance(described, dict) and described.get("address") == address:
            return described
    return {}


async def _fault(check: Awaitable[object]) -> str:
    try:
        with suppress(NotFound), within(_PATIENCE_SECONDS):
            await check
    except Unauthenticated as error:
        raise click.ClickException(f"{error.message}; check --token and VEERY_TOKEN") from None
    except Error as error:
        return error.message
    return ""


async def _check_ready(address: str, local: dict[str, Any]) -> None:
    async with AsyncClient(address, token="", tls=local["tls"] and Tls(**local["tls"])) as replica:
        if not await is_ready(replica):
            raise Error("not ready")
