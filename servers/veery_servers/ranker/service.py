"""Ranker's public RPCs."""

import asyncio
import io
from collections.abc import AsyncIterator, Iterator

import numpy as np

from veery.api.ranker.v1 import ranker_pb2 as pb
from veery_mesh import InvalidArgument
from veery_servers.events.writer import Writer
from veery_servers.hydration import visibility
from veery_servers.hydration.hydrator import no_such_tweet
from veery_servers.inputs import limits
from veery_servers.node import Node
from veery_servers.ranker import queries
from veery_servers.ranker.draft import RankerChange
from veery_servers.ranker.reader import Reader
from veery_servers.ranker.records import Table
from veery_servers.ranker.tables import SignalRow
from veery_servers.ranker.weights import parse_weights
from veery_servers.ranking import Models, UnreadableModels
from veery_servers.settings import Settings
from veery_servers.storage.snowflake import now_ms

_KINDS = frozenset(pb.SignalKind.values()) - {pb.SIGNAL_KIND_UNSPECIFIED}
_PIECE_BYTES = 2**20


class Ranker:
    descriptor = pb.DESCRIPTOR.services_by_name["RankerService"]

    def __init__(self, node: Node, writer: Writer[RankerChange]) -> None:
        self._node = node
        self._writer = writer

    async def record_signals(self, request: pb.RecordSignalsRequest) -> pb.RecordSignalsResponse:
        await self._writer.write(request.user_id, request, self._prepare_signals(request))
        return pb.RecordSignalsResponse()

    async def set_promotion(self, request: pb.SetPromotionRequest) -> pb.SetPromotionResponse:
        await self._writer.write(0, request, self._prepare_promotion(request))
        return pb.SetPromotionResponse()

    async def list_promotions(self, _: pb.ListPromotionsRequest) -> pb.ListPromotionsResponse:
        return await queries.promotions(self._node.db)

    async def stream_training_data(
        self, _: pb.StreamTrainingDataRequest
    ) -> AsyncIterator[pb.StreamTrainingDataResponse]:
        version, models = await queries.serving_models(self._node.db)
        yield pb.StreamTrainingDataResponse(models_version=version)
        for piece in _pieces(await asyncio.to_thread(_as_served, models, self._node.settings)):
            yield pb.StreamTrainingDataResponse(models=piece)
        reader = Reader(self._node)
        history = await reader.history()
        for piece in _pieces(await asyncio.to_thread(_saved, history.tweets)):
            yield pb.StreamTrainingDataResponse(tweets=piece)
        for piece in _pieces(await asyncio.to_thread(_saved, history.signals)):
            yield pb.StreamTrainingDataResponse(signals=piece)
        async for edges in reader.follows():
            yield pb.StreamTrainingDataResponse(followers=edges.followers[:], followees=edges.followees[:])

    async def _prepare_signals(self, request: pb.RecordSignalsRequest) -> RankerChange:
        user_id, signals = request.user_id, request.signals
        limits.check_count("signals", signals, limits.MAX_IDS)
        for signal in signals:
            if signal.kind not in _KINDS:
                raise InvalidArgument(f"signals: kind {signal.kind} is no kind of signal", "BAD_FIELD")
            if signal.dwell_ms < 0 or (signal.dwell_ms and signal.kind != pb.SIGNAL_KIND_DWELL):
                raise InvalidArgument("signals: dwell_ms is negative, or is not of a dwell", "BAD_FIELD")
        await self._node.caches.active_user("user_id", user_id)
        ((viewer, candidates),) = await self._node.hydrator.hydrate(
            [user_id], [[s.tweet_id for s in signals]]
        )
        rows = [
            SignalRow(user_id, seen.tweet.id, signal.kind, seen.author.id, now_ms(), signal.dwell_ms)
            for signal, seen in zip(signals, candidates, strict=True)
            # A user often blocks first and reports afterwards.
            if seen.tweet.id and (signal.kind == pb.SIGNAL_KIND_REPORT or not visibility.unseen(viewer, seen))
        ]
        return RankerChange(lambda draft: draft.record(rows), rows)

    async def _prepare_promotion(self, request: pb.SetPromotionRequest) -> RankerChange:
        if request.seconds < 0:
            raise InvalidArgument("seconds is negative", "BAD_FIELD")
        await self._node.follower.confirm()
        tweet = await self._node.caches.tweets.get(request.tweet_id)
        if request.seconds and tweet.deleted:
            raise no_such_tweet("tweet_id", request.tweet_id)
        return RankerChange(lambda draft: draft.promote(tweet.retweet_of_id or tweet.id, request.seconds))


def _as_served(stored: bytes, settings: Settings) -> bytes:
    """With this instance's weights, which the machine that trains may not know."""
    try:
        models = Models.from_bytes(stored)
    except UnreadableModels:
        models = Models()
    return models.weighted(parse_weights(settings.for_you_weights)).to_bytes()


def _saved(rows: Table) -> bytes:
    np.save(buffer := io.BytesIO(), rows)
    return buffer.getvalue()


def _pieces(content: bytes) -> Iterator[bytes]:
    return (content[at : at + _PIECE_BYTES] for at in range(0, len(content), _PIECE_BYTES))
