"""Whom and what each measured call is about, and the steps that recipes prepare it with."""

import asyncio
import io
import random
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import count, cycle
from typing import Any

from PIL import Image

import veery
from veery.api.media.v1.media_pb2 import AppendUploadRequest, StartUploadRequest
from veery.api.media.v1.media_pb2_grpc import MediaServiceStub
from veery_servers.bench.network import Network, Post, some_text

_POLL_SECONDS = 0.05


@dataclass
class Scene:
    v: veery.AsyncClient
    # Another one for each call of a row.
    user: int
    # Never the user. They wrote `tweet`, and they act wherever one account is enough.
    author: int
    tweet: int
    # Other tweets, for a batch.
    tweets: list[int]
    text: str
    # Used by no other call.
    name: str
    # What the recipe's `before` gave.
    made: Any = None

    async def new_user(self, *, protected: bool = False) -> int:
        return (await self.v.create_user(self.name, protected=protected)).id

    async def asked_account(self) -> int:
        account = await self.new_user(protected=True)
        await self.v.follow(self.user, account)
        return account

    async def erased_user(self) -> int:
        self.made = await self.new_user()
        await self.v.delete_user(self.made)
        await self.until_erased()
        return int(self.made)

    async def until_erased(self) -> None:
        while not (await self.v.erasure(self.made)).done:  # noqa: ASYNC110
            await asyncio.sleep(_POLL_SECONDS)

    async def until_indexed(self) -> None:
        while any(each.rebuilding for each in (await self.v.index_status()).partitions):  # noqa: ASYNC110
            await asyncio.sleep(_POLL_SECONDS)

    async def new_tweet(self) -> int:
        return (await self.v.post(self.author, self.text)).id

    async def deleted_tweet(self) -> int:
        await self.v.delete_tweet(self.author, tweet := await self.new_tweet())
        return tweet

    async def edited_tweet(self) -> int:
        return (await self.v.edit(self.author, await self.new_tweet(), self.name)).id

    async def reply(self) -> None:
        await self.v.post(self.user, self.text, reply_to=self.tweet)

    async def token_before_news(self) -> str:
        token = (await self.v.home(self.user)).poll_token
        await self.v.post(self.user, self.text)
        return token

    async def start_trend(self) -> None:
        for user in range(1, 9):
            await self.v.post(user, f"#{self.name}")

    async def started_upload(self) -> int:
        request = StartUploadRequest(user_id=self.author, request_id=f"start {self.name}")
        return int((await self._media().StartUpload(request)).media_id)

    async def sent_upload(self) -> int:
        media_id = await self.started_upload()
        await self._media().AppendUpload(
            AppendUploadRequest(user_id=self.author, media_id=media_id, data=picture())
        )
        return media_id

    async def posted_media(self) -> int:
        media = await self.v.upload_media(self.author, picture())
        await self.v.post(self.author, media_ids=[media.id])
        return media.id

    def _media(self) -> Any:
        return MediaServiceStub(self.v.channel)


@cache
def picture() -> bytes:
    Image.effect_noise((640, 480), 8).convert("RGB").save(file := io.BytesIO(), "JPEG")
    return file.getvalue()


def scenes(v: veery.AsyncClient, network: Network, seed: int, heavy: Post | None) -> Iterator[Scene]:
    rng = random.Random(seed)
    users = rng.sample(list(network.followees), len(network.followees))
    for number, user in zip(count(), cycle(users)):
        post = heavy or rng.choice(network.posts)
        if post.author != user:
            tweets = [each.id for each in rng.choices(network.posts, k=20)]
            yield Scene(v, user, post.author, post.id, tweets, some_text(rng), f"bench{number}")
