"""Each feed, as the list of its stages."""

import asyncio
from collections.abc import Sequence

from veery.api.timeline.v1.timeline_pb2 import ReadHomesRequest, ReadProfilesRequest, Slice
from veery.api.tweetypie.v1.tweetypie_pb2 import ListConversationRequest, ListMentionsRequest
from veery_servers.hydration.visibility import Rule, muted, reply_to_stranger, unseen
from veery_servers.node import Node
from veery_servers.pages.pipeline import Product
from veery_servers.pages.query import Query
from veery_servers.pages.selectors import in_order, without_repeats

_SEEN: dict[str, Rule] = {"visibility": unseen}
_WANTED = {**_SEEN, "mutes": muted}


class Products:
    def __init__(self, node: Node) -> None:
        self._follower = node.follower
        self._peers = node.peers
        self.following = Product(
            "home", self._homes, {**_WANTED, "replies": reply_to_stranger}, without_repeats
        )
        self.profile = Product("profile", self._profiles, _SEEN, in_order)
        self.mentions = Product("mentions", self._mentions, _WANTED, in_order)
        self.conversation = Product("conversation", self._conversations, _SEEN, in_order)

    async def _homes(self, wanted: list[tuple[Query, int]]) -> Sequence[Slice]:
        request = ReadHomesRequest()
        self._fill(request, wanted)
        return (await self._peers.timeline.ReadHomes(request)).slices

    async def _profiles(self, wanted: list[tuple[Query, int]]) -> Sequence[Slice]:
        request = ReadProfilesRequest()
        self._fill(request, wanted)
        return (await self._peers.timeline.ReadProfiles(request)).slices

    async def _mentions(self, wanted: list[tuple[Query, int]]) -> Sequence[Slice]:
        async def read(query: Query, limit: int) -> Slice:
            request = ListMentionsRequest(user_id=query.subject_id, before_id=query.cursor, limit=limit)
            ids = (await self._peers.tweetypie.ListMentions(request)).ids
            return Slice(ids=ids, ended=len(ids) < limit)

        return await asyncio.gather(*(read(*each) for each in wanted))

    async def _conversations(self, wanted: list[tuple[Query, int]]) -> Sequence[Slice]:
        async def read(query: Query, limit: int) -> Slice:
            request = ListConversationRequest(
                conversation_id=query.subject_id, after_id=query.cursor, limit=limit
            )
            replies = (await self._peers.tweetypie.ListConversation(request)).ids
            return Slice(
                ids=replies if query.cursor else [query.subject_id, *replies], ended=len(replies) < limit
            )

        return await asyncio.gather(*(read(*each) for each in wanted))

    def _fill(self, request: ReadHomesRequest | ReadProfilesRequest, wanted: list[tuple[Query, int]]) -> None:
        request.position = self._follower.position.packed
        for query, limit in wanted:
            request.ranges.add(user_id=query.subject_id, before_id=query.cursor, limit=limit)
