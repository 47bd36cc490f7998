"""Runs each server as a process of its own, and starts again any that dies."""

import asyncio
import fcntl
import logging
import os
import subprocess
import sys
import time
from collections.abc import Awaitable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, replace
from itertools import count
from pathlib import Path

import click

from veery_mesh import join_address
from veery_servers import local
from veery_servers.cli.checks import check_mutual_tls
from veery_servers.cli.serving import OnReady, Replica, Serving, reachable
from veery_servers.process import SERVERS
from veery_servers.settings import Settings

_log = logging.getLogger(__name__)

# It serves the instance's address, since most calls are for it, and passes the others on.
_FRONT = "home_mixer"
# Callers reach these, and so they may have load balancers before them.
_OUTER = (_FRONT, "gateway")
_LOOPBACK = "127.0.0.1"
_WATCH_SECONDS = 0.2
_LONGEST_PAUSE_SECONDS = 5.0
_STOP_SECONDS = 20.0
_ORPHAN_SECONDS = 60.0


class _Child:
    def __init__(self, name: str, settings: Settings, lock: int) -> None:
        self.name = name
        self.settings = settings
        self._lock = lock
        self._process: subprocess.Popen[bytes] | None = None

    def start(self) -> Awaitable[bytes]:
        """Gives the line with which it came up. If that is empty, it has said why it did not."""
        self.stop()
        variables = {f"VEERY_{name.upper()}": str(value) for name, value in asdict(self.settings).items()}
        # Its standard input is how it learns that we are gone, however we go.
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "veery_servers.cli", "serve", "--until-eof", self.name],
            env=os.environ | variables,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            pass_fds=[self._lock],
            start_new_session=True,
        )
        assert self._process.stdout
        return asyncio.get_running_loop().run_in_executor(None, self._process.stdout.readline)

    def is_running(self) -> bool:
        return self._process is not None and self._process.poll() is None

    def describe(self) -> Replica:
        assert self._process
        host = reachable(self.settings.host)
        addresses = (join_address(host, port) for port in (self.settings.port, self.settings.metrics_port))
        return Replica(self._process.pid, *addresses)

    def ask_to_stop(self) -> None:
        if self._process:
            self._process.terminate()

    def stop(self) -> None:
        if process := self._process:
            with process:
                self.ask_to_stop()
                with suppress(subprocess.TimeoutExpired):
                    process.wait(self.settings.stop_notice + _STOP_SECONDS)
                process.kill()
            self._process = None


def check_split(settings: Settings) -> None:
    if settings.peers:
        raise click.ClickException("--split runs every server here: leave out --peers, or use `veery serve`")
    if settings.tls_cert:
        for host in {_LOOPBACK, reachable(settings.host)}:
            check_mutual_tls(settings, host)


@contextmanager
def servers_lock(home: Path) -> Iterator[int]:
    """A lock that each server inherits. Those of a run that was killed hold it, and their ports, until
    they have stopped by themselves, and so it is waited for.
    """
    with (home / "servers.lock").open("wb") as lock:
        give_up_at = time.monotonic() + _ORPHAN_SECONDS
        while True:
            with suppress(BlockingIOError):
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            if time.monotonic() > give_up_at:
                raise click.ClickException(f"servers of an earlier run still hold {lock.name}: end them")
            time.sleep(0.05)
        yield lock.fileno()


async def serve_split(settings: Settings, replicas: int, home: Path, lock: int, on_ready: OnReady) -> None:
    children = [_Child(name, own, lock) for name, own in _plan(settings, replicas, home)]
    fronts, gateways = ([child for child in children if child.name == name] for name in _OUTER)

    def describe() -> dict[str, list[Replica]]:
        return {name: [child.describe() for child in children if child.name == name] for name in SERVERS}

    async def keep_alive(child: _Child) -> None:
        """Each has its own, so that one which cannot start delays no other."""
        pause = _WATCH_SECONDS
        while True:
            await asyncio.sleep(pause)
            if not child.is_running():
                _log.warning("%s had stopped; starting again", child.name)
                starting = child.start()
                serving.replicas = describe()
                serving.on_change()
                pause = _WATCH_SECONDS if await starting else min(2 * pause, _LONGEST_PAUSE_SECONDS)

    try:
        # One first, so that a fault in the settings is told once.
        first, *rest = children
        if not await first.start() or not all(await asyncio.gather(*(child.start() for child in rest))):
            raise click.exceptions.Exit(1)
        http_address = join_address(reachable(settings.host), gateways[0].settings.http_port)
        serving = Serving(fronts[0].describe().address, http_address, describe())
        await on_ready(serving)
        async with asyncio.TaskGroup() as watchers:
            for child in children:
                watchers.create_task(keep_alive(child))
    finally:
        # The fronts finish their calls while the servers behind them still answer.
        for group in (gateways + fronts, children):
            for child in group:
                child.ask_to_stop()
            for child in group:
                child.stop()


def _plan(settings: Settings, replicas: int, home: Path) -> list[tuple[str, Settings]]:
    http_port = settings.gateway_port()
    ports = _free_ports(home / "ports", {settings.port, settings.peer_port, settings.metrics_port, http_port})
    planned = []
    for name in SERVERS:
        for number in range(replicas):
            is_address = name == _FRONT and number == 0
            own = replace(
                settings,
                host=settings.host if name in _OUTER else _LOOPBACK,
                port=(is_address and settings.port) or next(ports),
                metrics_port=(is_address and settings.metrics_port) or next(ports),
                probe_port=settings.probe_port if is_address else 0,
                peer_port=((is_address and settings.peer_port) or next(ports)) if settings.tls_cert else 0,
                http_port=((number == 0 and http_port) or next(ports)) if name == "gateway" else 0,
                stop_notice=settings.stop_notice if name in _OUTER else 0,
            )
            planned.append((name, own))
    peers = ",".join(
        f"{name}={join_address(reachable(own.host), own.peer_port or own.port)}" for name, own in planned
    )
    return [(name, replace(own, peers=peers)) for name, own in planned]


def _free_ports(folder: Path, taken: set[int]) -> Iterator[int]:
    folder.mkdir(exist_ok=True)
    for number in count():
        taken.add(port := local.remembered_port(folder / str(number), besides=taken))
        yield port
