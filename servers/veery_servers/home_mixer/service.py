"""Home-Mixer's RPCs."""

from collections.abc import AsyncIterator, Callable, Sequence
from typing import Any

from google.protobuf.message import Message

from veery.api.home_mixer.v1 import home_mixer_pb2 as pb
from veery_mesh import Error, InvalidArgument, batch_response
from veery_servers.home_mixer.explain import explain
from veery_servers.home_mixer.for_you.explain import explain_for_you
from veery_servers.home_mixer.for_you.product import ForYou
from veery_servers.home_mixer.polling import Poller, poll_token
from veery_servers.home_mixer.products import Products
from veery_servers.hydration.caches import no_such_user
from veery_servers.inputs import limits
from veery_servers.node import Node
from veery_servers.pages import pipeline
from veery_servers.pages.query import Query


class HomeMixer:
    descriptor = pb.DESCRIPTOR.services_by_name["HomeMixerService"]

    def __init__(self, node: Node) -> None:
        self._node = node
        self._products = Products(node)
        self._poller = Poller(node, self._products.following)
        self._for_you = ForYou(node)

    async def batch_get_home(self, batch: pb.BatchGetHomeRequest) -> pb.BatchGetHomeResponse:
        with self._node.reads:
            degraded = await self._node.follower.confirm_or_degrade()
            # A first page will have everything up to here, so polls can start from here.
            position = self._node.follower.position
            product = self._products.following
            queries = await self._queries(
                product, batch.requests, [each.viewer_id for each in batch.requests]
            )
            responses = await self._responses(
                product,
                queries,
                lambda query: query.response(
                    pb.GetHomeResponse, degraded=degraded, poll_token=poll_token(query.viewer_id, position)
                ),
            )
        return batch_response(pb.BatchGetHomeResponse, responses)

    async def get_for_you(self, request: pb.GetForYouRequest) -> pb.GetForYouResponse:
        await self._node.caches.user("viewer_id", request.viewer_id)
        return pb.GetForYouResponse(page=await self._for_you.page(request))

    async def batch_get_user_timeline(
        self, batch: pb.BatchGetUserTimelineRequest
    ) -> pb.BatchGetUserTimelineResponse:
        degraded = await self._node.follower.confirm_or_degrade()
        product, author_ids = self._products.profile, [each.author_id for each in batch.requests]
        queries = await self._queries(product, batch.requests, author_ids)
        authors = await self._node.caches.users.get_many(author_ids)
        for index, (query, author) in enumerate(zip(queries, authors, strict=True)):
            if isinstance(query, Query):
                if not author.id:
                    queries[index] = no_such_user("author_id", query.subject_id)
                else:
                    # Scanning would find nothing, and its page tokens would give away hidden ids.
                    query.ended = not await self._node.hydrator.can_see_account(query.viewer_id, author)
        responses = await self._responses(
            product, queries, lambda query: query.response(pb.GetUserTimelineResponse, degraded=degraded)
        )
        return batch_response(pb.BatchGetUserTimelineResponse, responses)

    async def get_mentions(self, request: pb.GetMentionsRequest) -> pb.GetMentionsResponse:
        await self._node.caches.user("viewer_id", request.viewer_id)
        query = await self._filled(self._products.mentions, request, request.viewer_id)
        return query.response(pb.GetMentionsResponse)

    async def get_conversation(self, request: pb.GetConversationRequest) -> pb.GetConversationResponse:
        await self._node.caches.user("viewer_id", request.viewer_id)
        if request.page_token:
            # A walk that has begun goes on, even if the tweet that it began from is deleted.
            tweets = self._node.caches.tweets
            tweet = await tweets.get((await tweets.get(request.tweet_id)).retweet_of_id or request.tweet_id)
        else:
            tweet = (await self._node.hydrator.visible(request.viewer_id, "tweet_id", request.tweet_id)).tweet
        query = await self._filled(self._products.conversation, request, tweet.message().conversation_id)
        return query.response(pb.GetConversationResponse)

    async def poll_home(self, request: pb.PollHomeRequest) -> pb.PollHomeResponse:
        return pb.PollHomeResponse(
            page=await self._poller.poll(request.viewer_id, request.poll_token, request.page_size)
        )

    async def watch_home(self, request: pb.WatchHomeRequest) -> AsyncIterator[pb.WatchHomeResponse]:
        async for page in self._poller.watch(request.viewer_id, request.poll_token):
            yield pb.WatchHomeResponse(page=page)

    async def explain(self, request: pb.ExplainRequest) -> pb.ExplainResponse:
        await self._node.caches.user("user_id", request.user_id)
        if request.for_you:
            return await explain_for_you(self._for_you, request.user_id, request.tweet_id)
        return await explain(self._node, self._products.following, request.user_id, request.tweet_id)

    async def _queries(
        self, product: pipeline.Product, requests: Sequence[Any], subject_ids: list[int]
    ) -> list[Query | Error]:
        limits.check_count("requests", requests, limits.MAX_BATCHED_READS)
        viewers = await self._node.caches.users.get_many([request.viewer_id for request in requests])
        queries: list[Query | Error] = []
        for request, viewer, subject_id in zip(requests, viewers, subject_ids, strict=True):
            if not viewer.id:
                queries.append(no_such_user("viewer_id", request.viewer_id))
                continue
            try:
                queries.append(self._query(product, request, subject_id))
            except InvalidArgument as refusal:
                queries.append(refusal)
        return queries

    def _query(self, product: pipeline.Product, request: Any, subject_id: int) -> Query:
        size, token = request.page_size, request.page_token
        return Query(product.name, request.viewer_id, subject_id, size, token, self._node.cipher)

    async def _responses(
        self, product: pipeline.Product, queries: list[Query | Error], respond: Callable[[Query], Message]
    ) -> list[Message | Error]:
        await pipeline.run(
            product, self._node.hydrator, [each for each in queries if isinstance(each, Query)]
        )
        return [each if isinstance(each, Error) else respond(each) for each in queries]

    async def _filled(self, product: pipeline.Product, request: Any, subject_id: int) -> Query:
        query = self._query(product, request, subject_id)
        await pipeline.run(product, self._node.hydrator, [query])
        return query
