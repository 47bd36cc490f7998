"""`veery token`."""

from math import isnan
from typing import TextIO

import click

from veery import AsyncClient
from veery_servers.cli.reaching import find_user, with_client

_USER = click.argument("user", required=False)
_SERVICE = click.option("--service", is_flag=True, help="In place of USER: tokens that act for any user.")


@click.group()
def token() -> None:
    """Create and revoke tokens."""


@token.command()
@_USER
@_SERVICE
@click.option(
    "--days", type=click.FloatRange(0, 366, min_open=True), help="1 for a user, and 90 for a service."
)
@with_client
async def create(v: AsyncClient, user: str | None, service: bool, days: float | None) -> None:
    """Print a token that acts only as USER."""
    if days and isnan(days):  # which passes any range
        raise click.BadParameter("nan is not a number of days", param_hint="--days")
    lifetime = {"lifetime": max(1, round(days * 86_400))} if days else {}
    user_id = await _subject(v, user, service)
    click.echo(await (v.create_token(user_id, **lifetime) if user_id else v.create_service_token(**lifetime)))


@token.command()
@_USER
@_SERVICE
@click.option(
    "--only",
    type=click.File(errors="replace"),
    metavar="FILE",
    help="Just the token in this file; - reads it in.",
)
@with_client
async def revoke(v: AsyncClient, user: str | None, service: bool, only: TextIO | None) -> None:
    """Revoke all the tokens that USER has so far."""
    user_id, one = await _subject(v, user, service), only.read().strip() if only else None
    await (v.revoke_tokens(user_id, one) if user_id else v.revoke_service_tokens(one))


@token.command()
@click.option("--retire-earlier", is_flag=True, help="Also end every token that an earlier key signed.")
@with_client
async def rotate(v: AsyncClient, retire_earlier: bool) -> None:
    """Sign new tokens with a new key."""
    await v.rotate_signing_key(retire_earlier=retire_earlier)


async def _subject(v: AsyncClient, user: str | None, service: bool) -> int | None:
    if (user is None) != service:
        raise click.UsageError("give either USER or --service")
    return None if user is None else (await find_user(v, user)).id
