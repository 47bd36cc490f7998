"""uvicorn's HTTP/1.1 connection, with three faults mended.

By itself it reads headers of any length, waits for them for ever, and drops the body of a request that
offers an upgrade to HTTP/2, as those of Java's client and of `curl --http2` do.
"""

import asyncio
from typing import Any

from httptools import HttpParserUpgrade, HttpRequestParser
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

_MOST_HEAD_BYTES = 64 * 1024
_HEAD_SECONDS = 30


class _Parser(HttpRequestParser):
    """A parser stops at the end of an offer's headers, so a new one is given them without the offer."""

    def __init__(self, connection: "Connection") -> None:
        super().__init__(connection)
        self.set_dangerous_leniencies(lenient_data_after_close=True)  # as uvicorn has it
        self._connection = connection

    def offers_upgrade(self) -> bool:
        return self.should_upgrade() and self.get_method() != b"CONNECT"

    def feed_data(self, data: Any) -> None:
        parser = self
        while True:
            try:
                return HttpRequestParser.feed_data(parser, data)
            except HttpParserUpgrade as stop:
                if not parser.offers_upgrade():
                    raise
                data = parser._head_without_offer() + data[stop.args[0] :]
                parser = self._connection.parser = _Parser(self._connection)

    def _head_without_offer(self) -> bytes:
        line = b"%b %b HTTP/%b" % (self.get_method(), self._connection.url, self.get_http_version().encode())
        headers = (b"%b: %b" % each for each in self._connection.headers if each[0] != b"upgrade")
        return b"\r\n".join([line, *headers, b"", b""])


class Connection(HttpToolsProtocol):
    parser: _Parser
    # Since the parser last had anything to hand over.
    _held_bytes = 0
    _patience: asyncio.TimerHandle | None = None

    def connection_made(self, transport: Any) -> None:
        super().connection_made(transport)
        self.parser = _Parser(self)
        self._expect_request()

    def connection_lost(self, exc: Exception | None) -> None:
        self._stop_expecting()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        self._held_bytes += len(data)
        super().data_received(data)
        if self._held_bytes > _MOST_HEAD_BYTES and not self.transport.is_closing():
            self.send_400_response(f"the URL and headers are past the limit of {_MOST_HEAD_BYTES:,} bytes")
        elif not self.cycle or self.cycle.response_complete:
            self._expect_request()

    def on_headers_complete(self) -> None:
        if not self.parser.offers_upgrade():
            self._held_bytes = 0
            self._stop_expecting()
            super().on_headers_complete()

    def on_message_complete(self) -> None:
        if not self.parser.offers_upgrade():
            super().on_message_complete()

    def on_body(self, body: bytes) -> None:
        self._held_bytes = 0
        super().on_body(body)

    def _expect_request(self) -> None:
        self._patience = self._patience or self.loop.call_later(_HEAD_SECONDS, self.transport.abort)

    def _stop_expecting(self) -> None:
        if self._patience:
            self._patience.cancel()
            self._patience = None
