"""`veery status`."""

import json
from collections.abc import Awaitable
from typing import Any

import click

from veery import AsyncClient, Error, NotFound, Tls, default_home
from veery_mesh import within
from veery_servers.cli.reaching import is_ready, with_client

_PATIENCE_SECONDS = 3


@click.command()
@with_client
async def status(v: AsyncClient) -> None:
    """Tell whether the instance is up, and how its parts are. The exit status is 1 if any is not."""
    path = default_home() / "instance.json"
    local = json.loads(path.read_bytes()) if path.exists() else {}
    is_local = local.get("address") == v.address
    click.echo(f"Veery answers at {v.address}" + (f", with its data in {path.parent}." if is_local else "."))
    # A lookup needs Postgres, and a drain needs Redis too.
    faults = [await _show("database", "", v.get_user(handle="_")), await _show("delivery", "", v.drain())]
    for name, replicas in local["replicas"].items() if is_local else ():
        for replica in replicas:
            where = f"pid {replica['pid']}, metrics at http://{replica['metrics_address']}/metrics"
            faults.append(await _show(name, where, _check_ready(replica["address"], local)))
    if any(faults):
        raise SystemExit(1)


async def _show(part: str, where: str, check: Awaitable[object]) -> str:
    fault = ""
    try:
        with within(_PATIENCE_SECONDS):
            await check
    except NotFound:
        pass
    except Error as error:
        fault = error.message
    click.echo(f"  {part:13}{fault or 'ok'}  {where}".rstrip())
    return fault


async def _check_ready(address: str, local: dict[str, Any]) -> None:
    async with AsyncClient(address, token="", tls=local["tls"] and Tls(**local["tls"])) as replica:
        if not await is_ready(replica):
            raise Error("not ready")
