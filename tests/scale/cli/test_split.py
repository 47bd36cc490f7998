"""`veery up --split` and `--replicas`."""

import asyncio
import contextlib
import itertools
import signal

import psutil
import pytest

import veery
from tests.api.checking import feed, refused
from tests.cli.launching import (
    PATIENCE,
    alive,
    assert_stops_on,
    descendants,
    post_over_http,
    server_pids,
    wait_until,
    working_in,
)
from tests.deployment import free_port
from tests.security.certificates import Authority
from veery.api.gizmoduck.v1.gizmoduck_pb2 import LoadUsersRequest
from veery.api.gizmoduck.v1.gizmoduck_pb2_grpc import GizmoduckInternalServiceStub
from veery_servers.process import SERVERS


async def test_killed_servers_are_restarted_and_no_call_fails(launch, empty_database):
    up = launch("up", "--replicas", 2, postgres_url=empty_database).ready()
    assert up.instance["pids"].keys() == SERVERS.keys()
    assert len(server_pids(up)) == 2 * len(SERVERS)
    posted, numbers, ending = [], itertools.count(), asyncio.Event()

    async with veery.AsyncClient(up.instance["address"], token=up.instance["token"], timeout=PATIENCE) as v:
        author, reader = [(await v.create_user(handle)).id for handle in ("ananya", "kabir")]
        await v.follow(reader, author)

        async def keep_calling():
            while not ending.is_set():
                posted.append(tweet := (await v.post(author, f"tweet {next(numbers)}")).id)
                assert tweet in await feed(v, reader)

        async def more_calls():
            target = len(posted) + 20
            await asyncio.to_thread(wait_until, lambda: len(posted) >= target or ending.is_set())

        async with asyncio.TaskGroup() as callers:
            for _ in range(4):
                callers.create_task(keep_calling()).add_done_callback(lambda _: ending.set())
            await more_calls()
            # One of two, both of two, and the one that has the instance's address.
            replicas = up.instance["replicas"]
            victims = [replicas["timeline"][0], *replicas["tweetypie"], replicas["home_mixer"][0]]
            for victim in victims:
                psutil.Process(victim["pid"]).kill()
            killed = {victim["pid"] for victim in victims}
            await asyncio.to_thread(wait_until, lambda: not killed & server_pids(up))
            await more_calls()
            ending.set()
        assert await feed(v, reader) == sorted(posted, reverse=True)
    assert set(up.instance["pids"].values()) <= server_pids(up)
    assert_stops_on(up, signal.SIGINT)


@pytest.mark.parametrize("whom", ["parent", "everything"])
def test_the_next_start_recovers_from_a_kill(launch, whom):
    # The notice keeps the front on its port for longer than the next start takes to ask for it.
    port = free_port()
    first = launch("up", "--split", port=port, stop_notice=3).ready()
    with veery.Client(first.instance["address"], token=first.instance["token"], timeout=PATIENCE) as v:
        user = v.create_user("ananya").id
        assert post_over_http(first.instance["http_address"], v.create_token(user)) == 201
        (tweet,) = v.home(user).items
        earlier = descendants(first)
        first.process.kill()
        for process in earlier if whom == "everything" else ():
            with contextlib.suppress(psutil.NoSuchProcess):
                process.kill()
        first.process.wait()
        second = launch("up", *["--split"] * (whom == "everything"), port=port).ready()
        assert alive(earlier) == []
        assert [item.id for item in v.home(user).items] == [tweet.id]
    assert second.stop() == 0
    assert not working_in(second.home)


def test_a_bad_postgres_url_is_told_once(launch, closed_port):
    up = launch("up", "--split", postgres_url=f"postgresql://me:hunter2@127.0.0.1:{closed_port}/veery")
    assert f"cannot use Postgres at 127.0.0.1:{closed_port}" in up.refusal()
    assert "hunter2" not in up.output
    assert not working_in(up.home)


async def test_with_tls_files_it_uses_mutual_tls_and_local_clients_find_it(
    launch, empty_database, tmp_path, monkeypatch
):
    files = Authority(tmp_path / "tls").issue("veery.test")
    up = launch("up", "--split", postgres_url=empty_database, tls_server_name="veery.test", **files).ready()
    monkeypatch.setenv("VEERY_HOME", str(up.home))
    async with veery.AsyncClient() as v:
        user = (await v.create_user("ananya")).id
        with refused(veery.PermissionDenied, reason="PEERS_ONLY"):
            await GizmoduckInternalServiceStub(v.channel).LoadUsers(LoadUsersRequest(ids=[user]))
    create = launch("token", "create", "ananya")
    assert create.process.wait(PATIENCE) == 0, create.output
    async with veery.AsyncClient(token=create.output) as me:
        assert [(await me.post(user, "hello")).id] == await feed(me, user)
    assert_stops_on(up, signal.SIGTERM)
