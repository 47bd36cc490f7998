"""Plans the processes of a local instance that has several: which servers each runs, and on which ports."""

import socket
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import NamedTuple

import click

from veery_mesh import join_address
from veery_servers import local
from veery_servers.cli.checks import check_mutual_tls
from veery_servers.cli.serving import reachable
from veery_servers.process import SERVERS
from veery_servers.settings import Settings

ALL = "all"
# It serves the instance's address, since most calls are for it, and passes the others on.
_FRONT = "home_mixer"
# Callers reach these, and so they may have load balancers before them.
OUTER = (_FRONT, "gateway", ALL)
_LOOPBACK = "127.0.0.1"


class Layout(NamedTuple):
    port: int
    http_port: int
    # Each is a server's name or `ALL`, and that process's settings.
    processes: list[tuple[str, Settings]]


def check_split(settings: Settings) -> None:
    if settings.peers:
        raise click.ClickException("--split runs every server here: leave out --peers, or use `veery serve`")
    if settings.tls_cert:
        for host in {_LOOPBACK, reachable(settings.host)}:
            check_mutual_tls(settings, host)


def split(settings: Settings, home: Path, replicas: int) -> Layout:
    """Each replica of each server is a process."""
    ports = _free_ports(home, settings)
    port, http_port = settings.port or next(ports), settings.gateway_port() or next(ports)
    planned = []
    for name in SERVERS:
        for number in range(replicas):
            is_address = name == _FRONT and number == 0
            own = replace(
                _replica(settings, ports, is_first=is_address),
                host=settings.host if name in OUTER else _LOOPBACK,
                port=port if is_address else next(ports),
                peer_port=((is_address and settings.peer_port) or next(ports)) if settings.tls_cert else 0,
                http_port=(next(ports) if number else http_port) if name == "gateway" else 0,
                stop_notice=settings.stop_notice if name in OUTER else 0,
            )
            planned.append((name, own))
    peers = ",".join(
        f"{name}={join_address(reachable(own.host), own.peer_port or own.port)}" for name, own in planned
    )
    return Layout(port, http_port, [(name, replace(own, peers=peers)) for name, own in planned])


def workers(settings: Settings, home: Path, number: int) -> Layout:
    """Each process runs every server, and the kernel spreads connections over them."""
    ports = _free_ports(home, settings)
    port, http_port = settings.port or next(ports), settings.gateway_port() or next(ports)
    shared = replace(settings, shared_port=port, http_port=http_port)
    planned = (
        replace(
            _replica(shared, ports, is_first=not index),
            port=next(ports),
            peer_port=settings.peer_port and (next(ports) if index else settings.peer_port),
        )
        for index in range(number)
    )
    return Layout(port, http_port, [(ALL, own) for own in planned])


@contextmanager
def claimed(layout: Layout) -> Iterator[None]:
    """The workers of two instances that start together would otherwise share ports, and callers."""
    with ExitStack() as claims:
        for port in (layout.port, layout.http_port):
            try:
                # A name in Linux's abstract namespace, which is free again however this process ends.
                claims.enter_context(socket.socket(socket.AF_UNIX)).bind(f"\0veery-port-{port}")
            except OSError:
                raise click.ClickException(f"another instance's workers have port {port}") from None
        yield


def _replica(settings: Settings, ports: Iterator[int], *, is_first: bool) -> Settings:
    """The first has the ports for metrics and probes that were asked for."""
    return replace(
        settings,
        metrics_port=(is_first and settings.metrics_port) or next(ports),
        probe_port=settings.probe_port if is_first else 0,
    )


def _free_ports(home: Path, settings: Settings) -> Iterator[int]:
    taken = {
        settings.port,
        settings.peer_port,
        settings.probe_port,
        settings.metrics_port,
        settings.gateway_port(),
    }
    (home / "ports").mkdir(exist_ok=True)
    for number in count():
        taken.add(port := local.remembered_port(home / "ports" / str(number), besides=taken))
        yield port
