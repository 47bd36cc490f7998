"""Reaches the instance that a command is to call, or says at once how to."""

import asyncio
import os
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import asynccontextmanager
from functools import wraps
from typing import Any

import click

from veery import AsyncClient, DeadlineExceeded, Error, NotFound, User, default_home
from veery_mesh import within
from veery_servers.cli.options import client_options

LARGEST_ID = 2**63 - 1
_PATIENCE_SECONDS = 5


def with_client(command: Callable[..., Coroutine[Any, Any, None]]) -> Callable[..., None]:
    """Makes a click callback of an async function, whose first argument is a connected client."""

    async def run(**arguments: Any) -> None:
        async with connected() as client:
            await command(client, **arguments)

    return client_options(wraps(command)(lambda **arguments: asyncio.run(run(**arguments))))


@asynccontextmanager
async def connected(timeout: float = 10) -> AsyncIterator[AsyncClient]:
    """The SDK alone would wait out its whole timeout for a server that is not there."""
    try:
        client = AsyncClient(timeout=timeout)
    except Error as error:
        raise click.ClickException(error.message.replace("pass token=", "give --token")) from None
    async with client:
        try:
            await is_ready(client)
        except Error as error:
            raise click.ClickException(_why_silent(client.address, error)) from None
        yield client


async def is_ready(client: AsyncClient) -> bool:
    from grpc_health.v1 import health_pb2, health_pb2_grpc

    health: Any = health_pb2_grpc.HealthStub(client.channel)
    with within(_PATIENCE_SECONDS):
        answer = await health.Check(health_pb2.HealthCheckRequest())
    return bool(answer.status == health_pb2.HealthCheckResponse.SERVING)


def is_id(name: str) -> bool:
    return name.isascii() and name.isdigit() and len(name) < 20 and 0 < int(name) <= LARGEST_ID


async def find_user(client: AsyncClient, name: str) -> User:
    """`name` is an id, or a handle. One that is all digits needs its @."""
    if is_id(name):
        return await client.get_user(int(name))
    try:
        return await client.get_user(handle=name.removeprefix("@"))
    except NotFound:
        raise click.ClickException(
            f"there is no user {name!r}; `veery user HANDLE --create` makes one"
        ) from None


def _why_silent(address: str, error: Error) -> str:
    if isinstance(error, DeadlineExceeded):
        return f"{address} did not answer in {_PATIENCE_SECONDS} s; if it stays so, restart the instance"
    if error.reason or "ssl" in error.message.lower() or "handshake" in error.message.lower():
        return error.message
    if os.environ.get("VEERY_ADDRESS"):
        return f"no instance answers at {address}: start it, or check --address and VEERY_ADDRESS"
    return f"the instance in {default_home()} no longer answers at {address}: run `veery up`"
