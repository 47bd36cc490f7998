"""A TCP proxy on loopback that can delay, strand or move the connections to a store."""

import asyncio
import contextlib
import random
from urllib.parse import urlsplit


class Proxy:
    """Stands before the store at `url`. Its own `url` leads there through it."""

    def __init__(self, url):
        self.target = url
        self.longest_delay = 0.0
        self.bytes_a_second = None
        self._random = random.Random(0)
        self._flowing = asyncio.Event()
        self._flowing.set()
        self._links = set()

    async def __aenter__(self):
        self._server = await asyncio.start_server(self._link, "127.0.0.1", 0)
        target, port = urlsplit(self.target), self._server.sockets[0].getsockname()[1]
        self.url = target._replace(netloc=f"{target.netloc.rpartition(':')[0]}:{port}").geturl()
        return self

    async def __aexit__(self, *_):
        self._server.close()
        for link in self._links:
            link.cancel()
        await asyncio.gather(*self._links)

    def strand_connections(self):
        """Open connections never answer again and new ones work, as after a failover."""
        self._flowing.clear()
        self._flowing = asyncio.Event()
        self._flowing.set()

    async def _link(self, from_client, to_client):
        self._links.add(asyncio.current_task())
        flowing = self._flowing
        with contextlib.suppress(OSError, asyncio.CancelledError), contextlib.closing(to_client):
            from_store, to_store = await asyncio.open_connection("127.0.0.1", urlsplit(self.target).port)
            await asyncio.gather(
                self._pass(from_client, to_store, flowing), self._pass(from_store, to_client, flowing)
            )
        self._links.discard(asyncio.current_task())

    async def _pass(self, reader, writer, flowing):
        with contextlib.suppress(OSError), contextlib.closing(writer):
            while data := await reader.read(65_536):
                if self.longest_delay:
                    await asyncio.sleep(self._random.uniform(0, self.longest_delay))
                if self.bytes_a_second:
                    await asyncio.sleep(len(data) / self.bytes_a_second)
                await flowing.wait()
                writer.write(data)
                await writer.drain()
