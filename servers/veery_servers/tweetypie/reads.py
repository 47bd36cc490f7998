"""Tweetypie's public reads."""

from veery.api.tweetypie.v1 import tweetypie_pb2 as pb
from veery_mesh import Error, InvalidArgument, NotFound, ResourceExhausted, batch_response, serialised
from veery_servers.hydration import render, visibility
from veery_servers.inputs import limits
from veery_servers.node import Node
from veery_servers.tweetypie import queries


class TweetReads:
    def __init__(self, node: Node) -> None:
        self._node = node

    async def batch_get_tweets(self, batch: pb.BatchGetTweetsRequest) -> pb.BatchGetTweetsResponse:
        limits.check_count("requests", batch.requests, limits.MAX_BATCHED_READS)
        refusals = [await self._refusal(request) for request in batch.requests]
        hydrated = await self._node.hydrator.hydrate(
            [request.viewer_id for request in batch.requests],
            [
                () if refusal else request.ids
                for request, refusal in zip(batch.requests, refusals, strict=True)
            ],
        )
        results: list[pb.GetTweetsResponse | Error] = []
        room = render.MOST_BYTES
        for refusal, (viewer, candidates) in zip(refusals, hydrated, strict=True):
            size = sum(map(render.size, candidates))
            if size > render.MOST_BYTES:
                results.append(InvalidArgument("ids: these tweets are over the limit of 32 MiB", "TOO_MANY"))
            elif size > room:
                results.append(ResourceExhausted("the batch's response is full", "OVERLOADED"))
            else:
                room -= size
                items = [b"" if visibility.unseen(viewer, c) else render.item(viewer, c) for c in candidates]
                results.append(refusal or serialised(pb.GetTweetsResponse, render.repeated(items)))
        return batch_response(pb.BatchGetTweetsResponse, results)

    async def get_edit_history(self, request: pb.GetEditHistoryRequest) -> pb.GetEditHistoryResponse:
        await self._node.caches.user("viewer_id", request.viewer_id)
        tweet = (
            await self._node.hydrator.visible(request.viewer_id, "tweet_id", request.tweet_id)
        ).tweet.message()
        replaced = await queries.replaced_versions(self._node.db, tweet.id)
        written_at = tweet.edited_at if tweet.HasField("edited_at") else tweet.created_at
        current = pb.TweetVersion(version=tweet.version, text=tweet.text, written_at=written_at)
        return pb.GetEditHistoryResponse(versions=[*replaced[: tweet.version - 1], current])

    async def _refusal(self, request: pb.GetTweetsRequest) -> Error | None:
        try:
            limits.check_count("ids", request.ids, limits.MAX_IDS)
            await self._node.caches.user("viewer_id", request.viewer_id)
        except (InvalidArgument, NotFound) as refusal:
            return refusal
        return None
