"""Runs each server as a process of its own, and starts again any that dies."""

import asyncio
import logging
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path

import click

from veery_mesh import join_address
from veery_servers import local
from veery_servers.cli.serving import OnReady, Replica, Serving, reachable
from veery_servers.process import SERVERS
from veery_servers.settings import Settings

_log = logging.getLogger(__name__)

# It serves the instance's address, since most calls are for it, and passes the others on.
_FRONT = "home_mixer"
_LOOPBACK = "127.0.0.1"
_WATCH_SECONDS = 0.2
_STOP_SECONDS = 20.0


class _Child:
    def __init__(self, name: str, settings: Settings) -> None:
        self.name = name
        self.settings = settings
        self._process: subprocess.Popen[bytes] | None = None

    async def start(self) -> bool:
        """Tells whether it came up. If not, it has said why."""
        self.stop()
        variables = {f"VEERY_{name.upper()}": str(value) for name, value in asdict(self.settings).items()}
        # Its standard input is how it learns that we are gone, however we go.
        self._process = subprocess.Popen(  # noqa: ASYNC220
            [sys.executable, "-P", "-m", "veery_servers.cli", "serve", "--until-eof", self.name],
            env=os.environ | variables,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,
        )
        assert self._process.stdout
        return bool(await asyncio.to_thread(self._process.stdout.readline))

    def is_running(self) -> bool:
        return self._process is not None and self._process.poll() is None

    def describe(self) -> Replica:
        assert self._process
        host = reachable(self.settings.host)
        addresses = (join_address(host, port) for port in (self.settings.port, self.settings.metrics_port))
        return Replica(self._process.pid, *addresses)

    def peer_address(self) -> str:
        return join_address(reachable(self.settings.host), self.settings.peer_port or self.settings.port)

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


async def serve_split(settings: Settings, replicas: int, home: Path, on_ready: OnReady) -> None:
    children = _plan(settings, replicas, home)
    fronts = [child for child in children if child.name == _FRONT]

    def describe() -> dict[str, list[Replica]]:
        return {name: [child.describe() for child in children if child.name == name] for name in SERVERS}

    try:
        # One first, so that a fault in the settings is told once.
        first, *rest = children
        if not await first.start() or not all(await asyncio.gather(*(child.start() for child in rest))):
            raise click.exceptions.Exit(1)
        serving = Serving(fronts[0].describe().address, describe())
        await on_ready(serving)
        while True:
            await asyncio.sleep(_WATCH_SECONDS)
            if dead := [child for child in children if not child.is_running()]:
                _log.warning("%s had stopped; starting again", ", ".join(child.name for child in dead))
                await asyncio.gather(*(child.start() for child in dead))
                serving.replicas = describe()
                serving.on_change()
    finally:
        # The fronts finish their calls while the servers behind them still answer.
        for group in (fronts, children):
            for child in group:
                child.ask_to_stop()
            for child in group:
                child.stop()


def _plan(settings: Settings, replicas: int, home: Path) -> list[_Child]:
    ports = _free_ports(home / "ports")
    children = []
    for name in SERVERS:
        for number in range(replicas):
            is_address = name == _FRONT and number == 0
            own = replace(
                settings,
                host=settings.host if name == _FRONT else _LOOPBACK,
                port=(is_address and settings.port) or next(ports),
                metrics_port=(is_address and settings.metrics_port) or next(ports),
                peer_port=next(ports) if settings.tls_cert and settings.tls_ca else 0,
            )
            children.append(_Child(name, own))
    peers = ",".join(f"{child.name}={child.peer_address()}" for child in children)
    for child in children:
        child.settings = replace(child.settings, peers=peers)
    return children


def _free_ports(folder: Path) -> Iterator[int]:
    folder.mkdir(exist_ok=True)
    taken: set[int] = set()
    while True:
        taken.add(port := local.remembered_port(folder / str(len(taken)), besides=taken))
        yield port
