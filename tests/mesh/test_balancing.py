import asyncio
import socket
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import veery_mesh as mesh
from tests.mesh.echo import blocking, failing, hanging, outcomes, taking, until
from veery_mesh import _cluster


async def call_until(send, condition):
    async with asyncio.timeout(20):
        while not condition():
            await asyncio.gather(*(send() for _ in range(8)))


@pytest.mark.parametrize("connections", [1, 3])
async def test_channels_are_pooled_and_never_opened_per_call(net, opened, connections):
    echo = await net.serve()
    client = net.client(net.cluster(echo, connections=connections))
    await asyncio.gather(*(send() for send in [client.Read, client.Get, client.Append] * 20))
    assert opened == [echo.address] * connections


async def test_only_a_subset_is_connected_to(net, opened):
    client = net.client(net.cluster(*await net.fleet(6), subset=2))
    await asyncio.gather(*(client.Read() for _ in range(60)))
    assert len(opened) == 2


async def named_pair(net):
    """Two replicas behind a name, and the list of hosts that it resolves to."""
    old = await net.serve(host="127.0.0.2")
    new = await net.serve(host="127.0.0.3", port=old.port)
    hosts = ["127.0.0.2"]
    cluster = net.cluster(f"dns:///echo.test:{old.port}", lookup=lambda _: list(hosts), refresh_seconds=0.01)
    return old, new, hosts, net.client(cluster)


async def test_new_replicas_get_calls_and_removed_ones_none(net):
    old, new, hosts, client = await named_pair(net)
    await client.Append()
    hosts.append("127.0.0.3")
    await call_until(client.Append, lambda: new.seen)
    hosts.remove("127.0.0.2")
    await until_adopted(client)
    old.seen.clear()
    await asyncio.gather(*(client.Append() for _ in range(50)))
    assert not old.seen


async def until_adopted(client):
    for _ in range(10):
        await client.Append()
        await asyncio.sleep(0.02)


async def test_the_last_answer_stands_when_a_name_stops_resolving(net):
    old, _, hosts, client = await named_pair(net)
    await client.Append()
    hosts.clear()
    await until_adopted(client)
    assert len(old.seen) == 11


async def test_a_stream_on_a_removed_replica_ends_as_one_to_resume(net, monkeypatch):
    monkeypatch.setattr(_cluster, "_PARTING_SECONDS", 0)
    old, _, hosts, client = await named_pair(net)
    old.act = lambda text: hanging(text) if text else asyncio.sleep(0)
    reading = asyncio.ensure_future(anext(client.Watch("hang")))
    await until(lambda: old.seen)
    hosts[0] = "127.0.0.3"
    await call_until(client.Read, reading.done)
    assert isinstance(reading.exception(), mesh.Unavailable)


async def test_the_system_resolver_is_the_default(net):
    echo = await net.serve()
    assert (await net.client(f"dns:///localhost:{echo.port}").Read("a")).text == "a"


@pytest.mark.parametrize("blocks", [False, True])
async def test_a_lookup_that_hangs_does_not_outlast_the_deadline(net, blocks):
    released, answered = threading.Event(), []

    def lookup(_):
        answered.append(released.wait(10))
        raise socket.gaierror

    call = net.client(net.cluster("dns:///echo.test:1", lookup=lookup, blocking=blocks), timeout=0.1).Read()
    with pytest.raises(mesh.Unavailable, match=r"echo\.test:1' resolves to no address"):
        await (asyncio.to_thread(blocking, call) if blocks else call)
    assert not answered
    released.set()


def test_a_name_needs_a_port():
    with pytest.raises(ValueError, match="has no port"):
        mesh.Cluster("dns:///echo.test")


@pytest.mark.parametrize("refuses", [False, True])
async def test_a_slow_replica_is_avoided(net, refuses):
    async def slowly(_):
        await asyncio.sleep(0.4)
        if refuses:
            raise mesh.NotFound("no such note")

    slow = await net.serve(slowly)
    client = net.client(slow, *await net.fleet(2))
    for _ in range(150):
        await outcomes([client.Read()])
    assert 1 <= len(slow.seen) <= 4


async def test_a_key_keeps_to_one_replica_for_every_client(net):
    fleet = await net.fleet(3)
    for _ in range(2):
        client = net.client(*fleet, affinity={"Get": "text"})
        for key in range(50):
            await client.Get(str(key))
    assert all(echo.seen for echo in fleet)
    assert sum(len(set(echo.seen)) for echo in fleet) == 50


async def test_a_failing_replica_is_rested_then_probed_back_into_use(net):
    bad, good = await net.serve(failing(mesh.Unavailable, "broken")), await net.serve(taking(0.02))
    client = net.client(bad, good)
    await call_until(client.Read, lambda: len(bad.seen) >= 5)
    failed = len(bad.seen)
    await asyncio.gather(*(client.Read() for _ in range(50)))
    assert len(bad.seen) <= failed + 1
    bad.act = None
    await call_until(client.Read, lambda: len(bad.seen) > failed + 10)


async def test_no_call_fails_when_a_replica_is_killed_and_restarted(net):
    victim, *others = await net.fleet(3, taking(0.002))
    client, done = net.client(victim, *others), []
    load = asyncio.gather(*(call_until(send, lambda: done) for send in (client.Read, client.Put, client.Get)))
    victim.act = hanging
    await until(lambda: victim.seen)
    await victim.server.stop(grace=0)
    await asyncio.sleep(0.1)
    reborn = await net.serve(port=victim.port)
    await until(lambda: reborn.seen or load.done())
    done.append(True)
    await load
    assert reborn.seen


async def test_calls_that_cannot_be_retried_are_not_spent_on_a_dead_replica(net):
    dead, alive = await net.fleet(2)
    await dead.server.stop(grace=0)
    client = net.client(dead, alive)
    await asyncio.gather(*(client.Read() for _ in range(10)))
    await asyncio.sleep(0.6)
    await asyncio.gather(*(client.Append() for _ in range(10)))
    assert len(alive.seen) == 20


async def test_a_stuck_read_is_backed_up_and_a_write_is_not(net):
    fleet = await net.fleet(2)
    client = net.client(*fleet, backups=0.1)
    await asyncio.gather(*(send() for send in [client.Read, client.Put] * 200))
    cancelled = []

    def copies(text):
        return [echo.seen.count(text) for echo in fleet]

    async def first_copy_sticks(text):
        try:
            await asyncio.sleep({"read": 60, "put": 1}[text] if sum(copies(text)) == 1 else 0)
        except asyncio.CancelledError:
            cancelled.append(text)
            raise

    for echo in fleet:
        echo.act = first_copy_sticks
    await asyncio.gather(client.Read("read"), client.Put("put"))
    await until(lambda: cancelled)
    assert (copies("read"), sorted(copies("put")), cancelled) == ([1, 1], [0, 1], ["read"])


async def test_threads_share_a_blocking_cluster_from_its_first_call(net, opened):
    echo, together = await net.serve(), threading.Barrier(8)
    cluster = net.cluster(f"dns:///echo.test:{echo.port}", lookup=lambda _: ["127.0.0.1"], blocking=True)
    client = net.client(cluster)

    def work(thread):
        together.wait(20)
        return {blocking(send(str(thread))).text for send in [client.Append, client.Get] * 5}

    with ThreadPoolExecutor(8) as pool:
        texts = await asyncio.gather(*(asyncio.wrap_future(pool.submit(work, n)) for n in range(8)))
    assert texts == [{str(thread)} for thread in range(8)]
    assert opened == [echo.address]


@pytest.mark.parametrize("blocks", [False, True])
async def test_closing_ends_calls_in_flight_and_refuses_later_ones(net, blocks):
    echo = await net.serve(hanging)
    cluster = net.cluster(echo, blocking=blocks)
    client = net.client(cluster)

    def calls():
        made = client.Read(), client.Get(), anext(client.Watch())
        return outcomes(asyncio.to_thread(blocking, call) if blocks else call for call in made)

    in_flight = asyncio.ensure_future(calls())
    await until(lambda: len(echo.seen) == 3)
    await cluster.close()
    assert [error.reason for error in await in_flight + await calls()] == ["CLIENT_CLOSED"] * 6


async def test_closing_during_a_lookup_opens_nothing(net, opened):
    echo, released = await net.serve(), threading.Event()
    cluster = net.cluster(
        f"dns:///echo.test:{echo.port}", lookup=lambda _: released.wait(20) and ["127.0.0.1"]
    )
    call = asyncio.ensure_future(net.client(cluster).Read())
    await asyncio.sleep(0)
    await cluster.close()
    released.set()
    with pytest.raises(mesh.Error, match="the client is closed"):
        await call
    assert not opened
