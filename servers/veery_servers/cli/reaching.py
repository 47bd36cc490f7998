"""Reaches the instance that a command is to call, or says at once how to."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

import click
import grpc

from veery import Client, Error, default_home

_PATIENCE_SECONDS = 5
_CALL_SECONDS = 10


@contextmanager
def connected() -> Iterator[Client]:
    """The SDK alone would wait out its whole timeout for a server that is not there."""
    from grpc_health.v1 import health_pb2, health_pb2_grpc

    try:
        client = Client(timeout=_CALL_SECONDS)
    except Error as error:
        raise click.ClickException(error.message.replace("pass token=", "give --token")) from None
    with client, grpc.insecure_channel(client.address) as channel:
        try:
            health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest(), _PATIENCE_SECONDS)
        except grpc.RpcError as failure:
            raise click.ClickException(_why_silent(client.address, failure.code())) from None
        yield client


def check_reachable() -> None:
    with connected():
        pass


def _why_silent(address: str, code: grpc.StatusCode) -> str:
    if code == grpc.StatusCode.DEADLINE_EXCEEDED:
        return f"{address} did not answer in {_PATIENCE_SECONDS} s; if it stays so, restart the instance"
    if os.environ.get("VEERY_ADDRESS"):
        return f"no instance answers at {address}: start it, or check --address and VEERY_ADDRESS"
    return f"the instance in {default_home()} no longer answers at {address}: run `veery up`"
