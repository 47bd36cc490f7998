import os
import signal
import socket
from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path
from urllib.parse import urlsplit

import asyncpg
import psutil
import pytest
import redis

from tests.local.driving import sql, wait_until
from veery_servers.local import Home, StartupError, Store, postgres, valkey
from veery_servers.local._log import MAX_BYTES

Opener = Callable[[Home], AbstractContextManager[Store]]
both_stores = pytest.mark.parametrize("opener", [postgres, valkey])


def ping(url: str) -> None:
    if url.startswith("redis"):
        with redis.Redis.from_url(url) as client:
            client.ping()
    else:
        sql(url, "SELECT 1")


def occupy(url: str) -> socket.socket:
    return socket.create_server(("127.0.0.1", urlsplit(url).port or 0))


def test_a_new_home_below_a_private_folder_keeps_its_data_and_secrets(tmp_path: Path) -> None:
    tmp_path.chmod(0o700)
    with Home(tmp_path / "a 'home'") as home:
        with postgres(home) as store, valkey(home):
            home.publish({})
            sql(store.url, "CREATE TABLE kept AS SELECT 7", "CHECKPOINT", "CREATE DATABASE other")
            locale = (
                "SELECT (pg_encoding_to_char(encoding), datcollate) FROM pg_database WHERE datname = user"
            )
            assert sql(store.url, locale) == ("UTF8", "C")
            assert [path for path in [tmp_path, *home.path.iterdir()] if path.stat().st_mode & 0o077] == []
        with postgres(home):
            assert sql(store.url, "TABLE kept") == 7


@both_stores
def test_only_loopback_with_the_password_gets_in(home: Home, opener: Opener) -> None:
    with opener(home) as store:
        ping(store.url)
        password = urlsplit(store.url).password
        assert password
        with pytest.raises((asyncpg.InvalidPasswordError, redis.AuthenticationError)):
            ping(store.url.replace(password, "wrong"))
        process = psutil.Process(store.pid)
        assert password not in " ".join(process.cmdline())
        # The machine's table of sockets, since root in a container may not inspect another user's process.
        port = urlsplit(store.url).port
        listeners = [each.laddr for each in psutil.net_connections() if each.status == psutil.CONN_LISTEN]
        assert [each.ip for each in listeners if each and each.port == port] == ["127.0.0.1"]


@both_stores
def test_a_store_is_a_child_in_its_own_session_and_ends_with_the_context(home: Home, opener: Opener) -> None:
    with opener(home) as store:
        process = psutil.Process(store.pid)
        family = [process, *process.children()]
        assert process.ppid() == os.getpid()
        assert os.getsid(store.pid) == store.pid
    assert not store.revive()
    assert [each for each in family if each.is_running()] == []


@both_stores
def test_revive_brings_back_a_dead_store_but_not_a_stopped_one(home: Home, opener: Opener) -> None:
    with opener(home) as store:
        url, pid = store.url, store.pid
        assert not store.revive()
        os.kill(pid, signal.SIGKILL)
        wait_until(store.revive)
        assert store.pid != pid
        ping(url)

        store.stop()
        assert not store.revive()
        with pytest.raises((ConnectionError, redis.ConnectionError)):
            ping(url)
        store.start()
        ping(url)


@both_stores
def test_a_taken_port_is_reported_on_restart_and_avoided_by_the_next_run(home: Home, opener: Opener) -> None:
    with opener(home) as store:
        store.stop()
        with occupy(store.url), pytest.raises(StartupError, match=r"did not start.*server\.log"):
            store.start()
    with occupy(store.url), opener(home) as moved:
        ping(moved.url)


def test_postgres_logs_no_values(home: Home) -> None:
    with postgres(home) as store:
        sql(store.url, "CREATE TABLE words (word text PRIMARY KEY)", "INSERT INTO words VALUES ('psst')")
        for statement in ["INSERT INTO words VALUES ('psst')", "SELECT word::int FROM words"]:
            with pytest.raises(asyncpg.PostgresError, match="psst"):
                sql(store.url, statement)
    log = (home.path / "postgres" / "server.log").read_text()
    assert "database system is shut down" in log
    assert "psst" not in log
    assert str(urlsplit(store.url).password) not in log


def test_valkey_keeps_nothing_across_a_restart(home: Home) -> None:
    with valkey(home) as store, redis.Redis.from_url(store.url) as client:
        client.set("key", "value")
    with valkey(home) as store, redis.Redis.from_url(store.url) as client:
        assert client.get("key") is None


def test_a_full_log_is_cut(home: Home) -> None:
    log = home.path / "valkey" / "server.log"
    with valkey(home) as store:
        os.truncate(log, MAX_BYTES + 1)
        store.revive()
    assert 0 < log.stat().st_size < MAX_BYTES
    assert log.with_suffix(".old").exists()
