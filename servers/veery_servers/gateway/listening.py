"""Puts the application on a port, with uvicorn, in the event loop that the other servers run in."""

import asyncio
import socket
import ssl
import sys
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

import uvicorn
from starlette.types import ASGIApp

from veery_servers.gateway.connection import Connection
from veery_servers.settings import Settings

# Longer than load balancers keep an idle connection, or they would send on one that is closing.
_KEEP_ALIVE_SECONDS = 75
_UNREAD_SECONDS = 120
_GRACE_SECONDS = 5


class Listener:
    """uvicorn's own `serve` would take over the signals, and wake ten times a second."""

    def __init__(self, settings: Settings, app: ASGIApp) -> None:
        config = uvicorn.Config(
            app,
            http=Connection,
            ws="none",
            lifespan="off",
            log_config=None,
            # Its warnings are of malformed requests, with which anyone could fill the log.
            log_level="error",
            access_log=False,
            proxy_headers=False,
            server_header=False,
            headers=[("x-content-type-options", "nosniff")],
            timeout_keep_alive=_KEEP_ALIVE_SECONDS,
            timeout_graceful_shutdown=_GRACE_SECONDS,
        )
        config.load()
        config.ssl = _renewing_tls(settings) if settings.tls_cert else None
        self._server = uvicorn.Server(config)
        self._server.lifespan = config.lifespan_class(config)
        family = socket.getaddrinfo(settings.host, None)[0][0]
        self._socket = socket.create_server(
            (settings.host, settings.gateway_port()),
            family=family,
            dualstack_ipv6=settings.host == "::",
            reuse_port=bool(settings.shared_port),
        )
        # Or a body would wait 40 ms behind its headers, on a loop that does not set this itself.
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        if sys.platform == "linux":
            # A client that stops reading would otherwise keep its connection, and what waits to go out on it.
            self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, _UNREAD_SECONDS * 1000)
        self.port: int = self._socket.getsockname()[1]

    async def start(self) -> None:
        await self._server.on_tick(0)
        await self._server.startup([self._socket])

    async def keep_date(self) -> None:
        """Renews the `Date` header."""
        while not await self._server.on_tick(0):  # noqa: ASYNC110
            await asyncio.sleep(1)

    async def stop(self, *, notice: float) -> None:
        await asyncio.sleep(notice)
        await self._server.shutdown([self._socket])


def _renewing_tls(settings: Settings) -> ssl.SSLContext:
    """Looks at the files at each new connection, so a renewed certificate needs no restart."""
    files = settings.tls_cert, settings.tls_key

    @lru_cache(1)
    def load(*_contents: bytes) -> ssl.SSLContext:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(*files)
        return context

    def renew(connection: Any, *_: object) -> None:
        # Halfway through a renewal the files do not match, and the first certificate has to do.
        with suppress(OSError):
            connection.context = load(*(Path(file).read_bytes() for file in files))

    first = load()
    first.sni_callback = renew
    return first
