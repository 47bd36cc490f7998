"""Runs the processes of a layout, and starts again any that dies."""

import asyncio
import fcntl
import logging
import os
import subprocess
import sys
import time
from collections.abc import Awaitable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict
from pathlib import Path

import click

from veery_mesh import join_address
from veery_servers.cli.layouts import ALL, OUTER, Layout
from veery_servers.cli.serving import OnReady, Replica, Serving, reachable
from veery_servers.process import SERVERS
from veery_servers.settings import Settings

_log = logging.getLogger(__name__)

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


async def supervise(layout: Layout, host: str, lock: int, on_ready: OnReady) -> None:
    children = [_Child(name, own, lock) for name, own in layout.processes]

    def describe() -> dict[str, list[Replica]]:
        return {name: [each.describe() for each in children if each.name in (name, ALL)] for name in SERVERS}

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
        address, http_address = (
            join_address(reachable(host), port) for port in (layout.port, layout.http_port)
        )
        serving = Serving(address, http_address, describe())
        await on_ready(serving)
        async with asyncio.TaskGroup() as watchers:
            for child in children:
                watchers.create_task(keep_alive(child))
    finally:
        # The fronts finish their calls while the servers behind them still answer.
        for group in ([child for child in children if child.name in OUTER], children):
            for child in group:
                child.ask_to_stop()
            for child in group:
                child.stop()
