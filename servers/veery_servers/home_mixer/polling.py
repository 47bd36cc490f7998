"""Polls of the Following feed. A poll token is a place in the event log, not a tweet id."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import suppress
from time import monotonic

from veery.api.timeline.v1.timeline_pb2 import ReadNewsRequest
from veery.api.types.v1.types_pb2 import Page
from veery_servers.events.position import Position
from veery_servers.hydration import render
from veery_servers.hydration.recent import RecentPosts
from veery_servers.inputs import limits, tokens
from veery_servers.node import Node
from veery_servers.pages.pipeline import Product

_WATCH_PAUSE_SECONDS = 0.05
# A quiet stream still gets new tokens, so that the one it would resume from does not grow old.
_HEARTBEAT_SECONDS = 20.0


def poll_token(viewer_id: int, position: Position) -> str:
    return tokens.seal(f"poll {viewer_id}", position.packed)


class Poller:
    def __init__(self, node: Node, following: Product) -> None:
        self._node = node
        self._following = following
        # A watcher reads only when an account that it follows has posted.
        self._posts = RecentPosts(node.follower, imports=False)

    async def poll(self, viewer_id: int, token: str, page_size: int) -> Page:
        page, _ = await self._read(viewer_id, _position(viewer_id, token), page_size)
        return page

    async def watch(self, viewer_id: int, token: str) -> AsyncIterator[Page]:
        """Reads only as fast as its pages are taken, so a slow reader costs no memory."""
        follower = self._node.follower
        await follower.confirm()
        position = _position(viewer_id, token) if token else follower.position
        heartbeat_at = 0.0
        while True:
            posts_seen = self._posts.count
            page, position = await self._read(viewer_id, position, 0)
            if page.items or monotonic() >= heartbeat_at:
                yield page
                heartbeat_at = monotonic() + _HEARTBEAT_SECONDS
            if not page.items:
                with suppress(TimeoutError):
                    await asyncio.wait_for(
                        self._until_posted(viewer_id, posts_seen), heartbeat_at - monotonic()
                    )

    async def _until_posted(self, viewer_id: int, posts_seen: int) -> None:
        follower, posts = self._node.follower, self._posts
        while True:
            await asyncio.sleep(_WATCH_PAUSE_SECONDS)
            while posts.count == posts_seen:
                await follower.wait_past(follower.position)
            relations = await self._node.caches.relations.get(viewer_id)
            if posts.since(posts_seen, relations) != []:
                return
            posts_seen = posts.count

    async def _read(self, viewer_id: int, position: Position, page_size: int) -> tuple[Page, Position]:
        node, limit = self._node, limits.page_size(page_size, limits.MAX_PAGE_SIZE)
        await node.caches.user("viewer_id", viewer_id)
        position = await node.follower.carry_over(position)
        # Another replica may have made the token, from further on in the log.
        await node.follower.reach(position)
        until = node.follower.position
        items: list[bytes] = []
        # An empty page means that there is no more, so it is not returned before the end.
        while not items and position != until:
            request = ReadNewsRequest(
                user_id=viewer_id, after=position.packed, until=until.packed, limit=limit
            )
            news = await node.peers.timeline.ReadNews(request)
            position = Position.unpack(news.position)
            if news.ids:
                ((viewer, candidates),) = await node.hydrator.hydrate([viewer_id], [news.ids])
                items = render.listed(viewer, self._following.filter(viewer, candidates))
        page = Page.FromString(b"".join(items))
        page.poll_token = poll_token(viewer_id, position)
        return page, position


def _position(viewer_id: int, token: str) -> Position:
    return Position.unpack(tokens.unseal(f"poll {viewer_id}", token, "poll_token"))
