import asyncio
import json
import os
import shutil
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import grpc
import psutil
import pytest

from tests.local.driving import owner_of, sql, wait_until
from veery_servers.local import Home, postgres, valkey
from veery_servers.local._account import unprivileged_account
from veery_servers.local._orphans import is_alive

whoever_is_killed = pytest.mark.parametrize("everything", [True, False], ids=["everything", "parent"])


@whoever_is_killed
def test_the_next_start_recovers_from_a_kill(home_path: Path, everything: bool) -> None:
    with owner_of(home_path) as owner:
        urls = owner.urls()
        sql(urls[0], "CREATE TABLE kept AS SELECT 7")
        owner.kill(descendants=everything)
        assert any(map(is_alive, owner.descendants)) != everything
        with Home(home_path) as home, postgres(home) as database, valkey(home) as cache:
            assert not any(map(is_alive, owner.descendants))
            assert [database.url, cache.url] == urls
            assert sql(database.url, "TABLE kept") == 7


@whoever_is_killed
def test_the_next_start_recovers_from_a_kill_during_initdb(tmp_path: Path, everything: bool) -> None:
    with owner_of(tmp_path) as owner:
        wait_until(lambda: list(tmp_path.glob("postgres/draft-*/global/pg_control")))
        owner.kill(descendants=everything)
        assert not (tmp_path / "postgres" / "data").exists()
        with Home(tmp_path) as home, postgres(home) as database:
            assert sql(database.url, "SELECT current_database()") == "veery"
    assert list(tmp_path.glob("postgres/draft-*")) == []


def test_revive_ends_a_busy_backend_of_the_killed_postmaster(home: Home) -> None:
    with ThreadPoolExecutor() as thread, postgres(home) as store:
        query = thread.submit(
            sql, store.url, "SET statement_timeout = '60s'", "DO 'BEGIN LOOP END LOOP; END'"
        )
        busy = "SELECT pid FROM pg_stat_activity WHERE query LIKE 'DO %' AND state = 'active'"
        wait_until(lambda: sql(store.url, busy))
        backend = psutil.Process(sql(store.url, busy))
        os.kill(store.pid, signal.SIGKILL)
        wait_until(store.revive)
        assert not is_alive(backend)
        assert query.exception()
        assert sql(store.url, "SELECT 1") == 1


async def test_revive_works_in_a_process_that_is_serving_grpc(home: Home) -> None:
    server = grpc.aio.server()
    port = server.add_insecure_port("127.0.0.1:0")
    await server.start()
    async with grpc.aio.insecure_channel(f"127.0.0.1:{port}") as channel:
        method: grpc.aio.UnaryUnaryMultiCallable[bytes, bytes] = channel.unary_unary("/no/method")
        with postgres(home) as store:
            for _ in range(5):
                os.kill(store.pid, signal.SIGKILL)
                revival = asyncio.create_task(asyncio.to_thread(wait_until, store.revive))
                while not revival.done():
                    assert await method(b"").code() == grpc.StatusCode.UNIMPLEMENTED
                await revival
    await server.stop(None)


def test_a_process_that_reuses_a_recorded_pid_is_left_alone(home: Home) -> None:
    with postgres(home):
        pass
    folder = home.path / "postgres"
    account = unprivileged_account()  # Postgres ignores other users' pids
    command = account.running(["/bin/cat"], {}) if account else ["cat"]
    with subprocess.Popen(command, stdin=subprocess.PIPE) as stranger:
        record = json.loads((folder / "process.json").read_text())
        (folder / "process.json").write_text(json.dumps(record | {"pid": stranger.pid}))
        (folder / "data" / "postmaster.pid").write_text(f"{stranger.pid}\n")
        with postgres(home) as store:
            assert sql(store.url, "SELECT 1") == 1
        assert stranger.poll() is None


def test_a_copy_of_a_running_home_leaves_the_original_alone(home: Home, tmp_path: Path) -> None:
    with postgres(home) as original:
        sql(original.url, "CREATE TABLE kept AS SELECT 7")
        with Home(shutil.copytree(home.path, tmp_path / "copy")) as copied, postgres(copied) as copy:
            assert sql(copy.url, "TABLE kept") == 7
            sql(copy.url, "DROP TABLE kept")
        assert sql(original.url, "TABLE kept") == 7
