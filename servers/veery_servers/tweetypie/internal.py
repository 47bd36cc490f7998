"""Tweetypie's internal RPCs."""

import asyncio

from veery.api.tweetypie.v1 import tweetypie_pb2 as pb
from veery_servers.events.writer import Writer
from veery_servers.inputs.imports import report_of
from veery_servers.inputs.limits import row_limit
from veery_servers.node import Node
from veery_servers.tweetypie import imports, queries
from veery_servers.tweetypie.draft import TweetChange
from veery_servers.tweetypie.scan import scan


class TweetypieInternal:
    descriptor = pb.DESCRIPTOR.services_by_name["TweetypieInternalService"]

    def __init__(self, node: Node, writer: Writer[TweetChange]) -> None:
        self._node = node
        self._db = node.db
        self._writer = writer
        self._importing = asyncio.Lock()

    async def load_tweets(self, request: pb.LoadTweetsRequest) -> pb.LoadTweetsResponse:
        return pb.LoadTweetsResponse(tweets=await queries.tweets(self._db, list(request.ids)))

    async def scan_tweets(self, request: pb.ScanTweetsRequest) -> pb.ScanTweetsResponse:
        return await scan(self._db, request)

    async def load_engagements(self, request: pb.LoadEngagementsRequest) -> pb.LoadEngagementsResponse:
        found = await queries.newest_engagements(self._db, list(request.user_ids))
        return pb.LoadEngagementsResponse(engagements=found)

    async def load_engagements_of(self, request: pb.LoadEngagementsOfRequest) -> pb.LoadEngagementsOfResponse:
        found = await queries.engagements_of(self._db, request.user_id, request.tweet_ids)
        return pb.LoadEngagementsOfResponse(engagements=found)

    async def load_recent_entries(self, request: pb.LoadRecentEntriesRequest) -> pb.LoadRecentEntriesResponse:
        found = await queries.recent_entries(self._db, list(request.author_ids), row_limit(request.limit))
        return pb.LoadRecentEntriesResponse(entries=found)

    async def list_entries(self, request: pb.ListEntriesRequest) -> pb.ListEntriesResponse:
        return await queries.entries(
            self._db, list(request.author_ids), request.before_id, row_limit(request.limit)
        )

    async def list_mentions(self, request: pb.ListMentionsRequest) -> pb.ListMentionsResponse:
        ids = await queries.mentions(self._db, request.user_id, request.before_id, row_limit(request.limit))
        return pb.ListMentionsResponse(ids=ids)

    async def list_conversation(self, request: pb.ListConversationRequest) -> pb.ListConversationResponse:
        ids = await queries.replies(
            self._db, request.conversation_id, request.after_id, row_limit(request.limit)
        )
        return pb.ListConversationResponse(ids=ids)

    async def import_tweets(self, request: pb.ImportTweetsRequest) -> pb.ImportTweetsResponse:
        # Two imports at once could each find the same id free.
        async with self._importing:
            change = await imports.prepare_tweets(self._node, request)
            return pb.ImportTweetsResponse(report=await report_of(self._writer.write_bulk(change)))

    async def import_likes(self, request: pb.ImportLikesRequest) -> pb.ImportLikesResponse:
        change = await imports.prepare_likes(self._node, request)
        return pb.ImportLikesResponse(report=await report_of(self._writer.write_bulk(change)))
