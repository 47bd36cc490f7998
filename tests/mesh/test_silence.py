"""A replica whose packets vanish is left before the deadline. One that is only slow is not."""

import asyncio
import ctypes
import socket

import pytest

from tests.faults.proxy import Proxy
from tests.mesh.echo import blocking, taking
from veery_mesh._connection import KEEPALIVE_MS, SILENCE_MS

# Less than any of gRPC's own limits.
DEADLINE = 15


def replicas(net, address, **options):
    """A name, which so far has one replica."""
    port = address.rpartition(":")[2]
    return net.cluster(f"dns:///echo.test:{port}", lookup=lambda _: ["127.0.0.1"], **options)


@pytest.mark.parametrize("blocks", [False, True])
async def test_a_call_on_a_connection_that_falls_silent_is_sent_again(net, blocks):
    echo = await net.serve()
    async with Proxy(f"grpc://{echo.address}") as proxy:
        client = net.client(replicas(net, proxy.url, blocking=blocks), timeout=DEADLINE)

        async def put(text):
            return await (asyncio.to_thread(blocking, client.Put(text)) if blocks else client.Put(text))

        await put("before")
        proxy.strand_connections()
        await put("after")

    assert echo.seen == ["before", "after"]


async def test_calls_leave_a_replica_that_never_finishes_connecting(net):
    healthy = await net.serve()
    with socket.create_server(("127.0.0.1", 0)) as silent:
        client = net.client(f"127.0.0.1:{silent.getsockname()[1]}", healthy, timeout=DEADLINE)
        await asyncio.gather(*(client.Put() for _ in range(10)))

    assert len(healthy.seen) == 10


async def holding_the_interpreter(_):
    ctypes.PyDLL(None).sleep((KEEPALIVE_MS + SILENCE_MS) // 1000 + 1)


# A server that minded the pings would hang up at the fourth.
@pytest.mark.parametrize(
    "act", [taking(5 * KEEPALIVE_MS / 1000), holding_the_interpreter], ids=["waits", "busy"]
)
async def test_a_slow_replica_keeps_its_connection(net, act):
    client = net.client(replicas(net, (await net.serve(act)).address))
    assert (await client.Append("never retried")).text == "never retried"


async def test_a_large_message_crosses_a_slow_link_to_a_lone_address(net):
    """A ping waits behind it, in each direction for longer than a silence may last."""
    echo, text = await net.serve(), "x" * 2**20
    async with Proxy(f"grpc://{echo.address}") as proxy:
        proxy.bytes_a_second = 2**18
        assert (await net.client(proxy.url.removeprefix("grpc://"), timeout=60).Append(text)).text == text
