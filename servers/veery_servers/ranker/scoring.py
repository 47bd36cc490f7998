"""Answers a request to rank, in the engine's thread."""

from math import ceil

import numpy as np
from numpy.typing import NDArray

from veery.api.ranker.v1 import ranker_pb2 as pb
from veery.api.types.v1.ranking_pb2 import Score
from veery_servers.ordered import among
from veery_servers.ranking import Scores, Source, View
from veery_servers.settings import Settings

Ids = NDArray[np.int64]

# Some will turn out to be protected, blocked or muted.
_SUGGESTED = 20
# Each half of the sources is asked for as many more as are excluded: in all, up to this many times
# the candidates wanted.
_MOST_SPARE = 3


def rank(view: View, request: pb.RankRequest, settings: Settings) -> pb.RankResponse:
    by_source = _candidates(view, request, settings)
    if request.explained_id:
        by_source["recent"] = np.array([request.explained_id])
    ids = np.concatenate(list(by_source.values()))
    sources = np.repeat(np.arange(len(by_source)), list(map(len, by_source.values())))
    ids, first = np.unique(ids, return_index=True)
    scores, sources = view.score(ids), sources[first]
    return pb.RankResponse(
        ids=ids.tolist(),
        author_ids=scores.authors.tolist(),
        scores=scores.score.tolist(),
        sources=sources.tolist(),
        source_names=by_source,
        suggested_user_ids=view.who_to_follow(_SUGGESTED) if request.suggest else (),
        score=_parts(scores, int(ids.searchsorted(request.explained_id))) if request.explained_id else None,
    )


def _candidates(view: View, request: pb.RankRequest, settings: Settings) -> dict[str, Ids]:
    """By source. A tweet that several have found is credited to the first."""
    excluded, wanted = np.sort(np.array(request.excluded_ids[:], np.int64)), settings.for_you_candidates

    def without_excluded(ids: Ids) -> Ids:
        return ids[~among(excluded, ids)]

    found = {each.source: without_excluded(np.array(each.ids[:], np.int64)) for each in request.found}
    inside = {
        each.source: found.pop(each.source)
        for each in request.found
        if each.in_network and each.source in found
    }
    retrieved = view.retrieve(
        # The engine has caught up, so an entry that it lacks is a retweet, or is deleted.
        view.held(np.concatenate([excluded[:0], *inside.values()])),
        max_age=settings.for_you_days * 86_400,
        count=wanted + min(2 * len(excluded), _MOST_SPARE * wanted),
    )
    own = {source: without_excluded(ids) for source, ids in retrieved.by_source.items()}
    in_network, outside = own.pop(Source.IN_NETWORK), sum(map(len, own.values()))
    chosen = np.sort(in_network[: max(wanted // 2, wanted - outside)])
    room = min(wanted - len(chosen), outside)
    own = {source: ids[: ceil(len(ids) * room / max(outside, 1))] for source, ids in own.items()}
    found |= {name: ids[among(chosen, ids)] for name, ids in inside.items()}
    return found | {source.value: ids for source, ids in own.items()}


def _parts(scores: Scores, index: int) -> Score:
    score = Score(
        predicted=scores.score[index], models={name: odds[index] for name, odds in scores.models.items()}
    )
    for action, (probability, weight) in scores.actions(index).items():
        score.parts.add(name=action.name.lower(), value=probability, weight=weight)
    return score
