"""Readers in every bucket, who all follow one author."""

import asyncio
import contextlib

from tests.rules.races import eventually
from tests.rules.scenes import AUTHOR, cached, feed, post
from veery import Unavailable
from veery_servers.checkpoints.store import BUCKETS

READERS = range(100, 100 + BUCKETS + 10)


class Crowd:
    def __init__(self, deployment):
        self.deployment, self._client = deployment, deployment.client
        self.posted = []

    async def gather(self):
        async def join(user):
            await self._client.create_user(f"user{user}", id=user)
            await self._client.follow(user, AUTHOR)

        await self._client.create_user("author", id=AUTHOR)
        await asyncio.gather(*map(join, READERS))
        await self.post_and_read()
        await self.wait_until_cached()
        return self

    async def post(self):
        self.posted = await post(self._client) + self.posted

    async def post_and_read(self):
        await self.post()
        pages = await asyncio.gather(*(self._client.home(user) for user in READERS))
        assert [[item.id for item in page.items] for page in pages] == [self.posted[:20]] * len(READERS)

    @contextlib.asynccontextmanager
    async def busy(self):
        """Posts and reads throughout the block, and checks each page."""
        done = False

        async def keep_on():
            while not done:
                await self.post_and_read()
                await asyncio.sleep(0.05)

        async with asyncio.TaskGroup() as group:
            group.create_task(keep_on())
            yield
            done = True

    async def is_cached(self, readers=READERS):
        return all([await cached(self.deployment, user) == self.posted for user in readers])

    async def wait_until_cached(self):
        async def check():
            for walked in await asyncio.gather(*(feed(self._client, user) for user in READERS)):
                assert walked == self.posted
            with contextlib.suppress(Unavailable):
                await self._client.drain()
                return await self.is_cached()

        await eventually(check)
