"""Makes a walk's order: sources, then the Ranker, then scorers, then network balance."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from veery.api.home_mixer.v1.walks_pb2 import StoredPicks
from veery.api.ranker.v1.ranker_pb2 import Found, RankRequest, RankResponse
from veery.api.ranker.v1.ranker_pb2_grpc import RankerInternalServiceStub
from veery.api.types.v1.ranking_pb2 import Score
from veery_servers.home_mixer.for_you.context import Context, Pool
from veery_servers.home_mixer.for_you.patience import Patience
from veery_servers.home_mixer.for_you.scorers import network_balance
from veery_servers.home_mixer.for_you.stages import IN_NETWORK, Scorer, Source, Stages
from veery_servers.inputs.limits import MAX_IDS
from veery_servers.storage.snowflake import decode

_HOUR_MS = 3_600_000


class Ranking(NamedTuple):
    picks: StoredPicks
    suggested_user_ids: Sequence[int]
    #: Of the tweet that was to be explained.
    score: Score | None


async def rank(
    context: Context, stages: Stages, patience: Patience, *, suggest: bool = False, explained_id: int = 0
) -> Ranking:
    attempts = [
        patience.attempt(context, name, _find(context, name, s)) for name, s in stages.sources.items()
    ]
    request = RankRequest(
        position=context.node.follower.position.packed,
        user_id=context.viewer_id,
        found=filter(None, await asyncio.gather(*attempts)),
        excluded_ids=[*context.served, *context.seen, *context.answered],
        explained_id=explained_id,
        suggest=suggest,
    )
    ranked = await patience.attempt(context, "ranker", _ask_ranker(context, request))
    ranked = ranked or await _by_age(context, request)
    context.degraded |= ranked.degraded

    ids, authors = np.array(ranked.ids[:], np.int64), np.array(ranked.author_ids[:], np.int64)
    pool = Pool(ids, authors, context.relations.includes_each(authors), np.array(ranked.scores[:]))
    score = ranked.score if ranked.HasField("score") else None
    for name, scorer in stages.scorers.items():
        if (factors := await patience.attempt(context, name, _factors(context, pool, scorer))) is not None:
            pool = replace(pool, scores=pool.scores * factors)
            if score:
                score.factors.add(scorer=name, value=factors[ids == explained_id][0])
    if score:
        score.total = pool.scores[ids == explained_id][0]
    order = network_balance(pool)
    sources = np.array(ranked.sources[:], np.int64)[order]
    picks = StoredPicks(ids=ids[order].tolist(), sources=sources.tolist(), source_names=ranked.source_names)
    return Ranking(picks, ranked.suggested_user_ids, score)


async def _find(context: Context, name: str, source: Source) -> Found:
    return Found(source=name, ids=list(islice(await source(context), MAX_IDS)), in_network=name in IN_NETWORK)


async def _ask_ranker(context: Context, request: RankRequest) -> RankResponse:
    return await RankerInternalServiceStub(context.node.peers.channel).Rank(request)


async def _factors(context: Context, pool: Pool, scorer: Scorer) -> NDArray[np.float64]:
    factors = np.broadcast_to(np.asarray(await scorer(context, pool), np.float64), pool.scores.shape)
    if not (np.isfinite(factors) & (factors >= 0)).all():
        raise ValueError("a scorer's factors must be finite, and none negative")
    return factors


async def _by_age(context: Context, request: RankRequest) -> RankResponse:
    """Stands in for the Ranker: what the sources found, the newer the better."""
    sources: dict[int, int] = {}
    for number, found in enumerate(request.found):
        sources |= dict.fromkeys(set(found.ids).difference(sources, request.excluded_ids), number)
    return RankResponse(
        ids=sources,
        author_ids=[tweet.author_id for tweet in await context.node.caches.tweets.get_many(list(sources))],
        scores=[1 / (1 + abs(context.now_ms - decode(each).unix_ms) / _HOUR_MS) for each in sources],
        sources=sources.values(),
        source_names=[found.source for found in request.found],
    )
