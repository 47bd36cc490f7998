"""Turns a target into addresses, and keeps them current.

A target is a comma-separated list. `HOST:PORT` is one endpoint. `dns:///NAME:PORT` is one for each
address of the name, which is looked up again as calls go by: gRPC does so only when a connection
drops, and so misses new pods.
"""

import socket
from collections.abc import Callable, Iterable
from concurrent.futures import Future
from contextlib import suppress
from threading import Lock, Thread
from time import monotonic

_DNS = "dns:///"

Lookup = Callable[[str], Iterable[str]]


def system_lookup(name: str) -> list[str]:
    return [str(found[4][0]) for found in socket.getaddrinfo(name, None, type=socket.SOCK_STREAM)]


def join_address(host: str, port: int | str) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


class Discovery:
    def __init__(self, target: str, lookup: Lookup, refresh_seconds: float) -> None:
        entries = [entry.strip() for entry in target.split(",") if entry.strip()]
        self._static = {entry: "" for entry in entries if not entry.startswith(_DNS)}
        self._found: dict[str, list[str]] = {
            each[len(_DNS) :]: [] for each in entries if each.startswith(_DNS)
        }
        for entry in self._found:
            if not entry.rpartition(":")[2].isdecimal() or ":" not in entry:
                raise ValueError(f"{_DNS}{entry} has no port")
        #: It may give more than one address.
        self.replicated = bool(self._found) or len(self._static) > 1
        self._starting = Lock()
        self._lookup = lookup
        self._refresh_seconds = refresh_seconds
        self._lookup_done: Future[None] | None = None
        #: Each address, with the name that it was found under. A change replaces the dict.
        self.addresses = self._static
        self.due_at = 0.0 if self._found else float("inf")

    def refresh(self) -> Future[None]:
        """Looks names up in a thread, unless that is under way. Calls need not wait for it."""
        with self._starting:
            self.due_at = monotonic() + self._refresh_seconds
            if self._lookup_done is None or self._lookup_done.done():
                self._lookup_done = Future()
                Thread(target=self._look_up, args=[self._lookup_done], daemon=True).start()
            return self._lookup_done

    def _look_up(self, done: Future[None]) -> None:
        addresses = dict(self._static)
        try:
            for entry in self._found:
                name, _, port = entry.rpartition(":")
                # The servers usually outlive a fault of the DNS, so the last answer stands.
                with suppress(OSError, UnicodeError):
                    self._found[entry] = list(self._lookup(name)) or self._found[entry]
                addresses.update((join_address(host, port), name) for host in self._found[entry])
            if addresses != self.addresses:
                self.addresses = addresses
        finally:
            done.set_result(None)
