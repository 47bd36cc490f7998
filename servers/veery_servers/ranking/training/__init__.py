"""Fitting the models, and deciding whether they are better than those that serve."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from veery_servers.ranking.models import Models
from veery_servers.ranking.records import History
from veery_servers.ranking.training.examples import collect
from veery_servers.ranking.training.holdout import gains
from veery_servers.ranking.training.reactions import reactions_in, requests_before
from veery_servers.ranking.training.replay import Follows, Replay

# These bound training's time and memory, whatever the size of the history.
_MOST_TWEETS = 200_000
_MOST_SIGNALS = 1_000_000
_MOST_EXAMPLES = 40_000
_MOST_CHECKS = 600
_LEAST_EXAMPLES = 300
_LEAST_CHECKS = 100
_HELD_SHARE = 0.03


@dataclass(frozen=True)
class Outcome:
    models: Models
    better: bool
    """Whether to put `models` to use."""
    reason: str
    """Why, in a line for the operator."""
    report: dict[str, float] = field(default_factory=dict)
    """Counts, and how the new and the serving models did on the latest slice of time."""


def train(
    history: History,
    follows: ArrayLike,
    serving: Models,
    *,
    seed: int = 0,
    progress: Callable[[str], None] = lambda step: None,
) -> Outcome:
    """`follows` has a row (follower, followee) for each edge. `progress` is told of each step.

    Both the new and the serving models are judged by the weights of `serving`.
    """
    random = np.random.default_rng(seed)
    history = history.latest(_MOST_TWEETS, _MOST_SIGNALS)
    reactions = reactions_in(history)
    split = max(0, len(reactions) - max(_LEAST_CHECKS, int(len(reactions) * _HELD_SHARE)))
    requests = requests_before(reactions[:split], _MOST_EXAMPLES, random)
    checks = requests_before(reactions[split:], _MOST_CHECKS, random)
    if len(requests) < _LEAST_EXAMPLES:
        needed = _LEAST_EXAMPLES + _LEAST_CHECKS
        reason = f"{len(reactions):,} engagements are too few to learn from; it takes {needed}"
        return Outcome(serving, False, reason, {"engagements": len(reactions)})

    from veery_servers.ranking.training.communities import find_communities
    from veery_servers.ranking.training.fitting import fit

    progress("finding communities")
    edges = np.asarray(follows, np.int64).reshape(-1, 2)
    graph = Follows(edges)
    models = Models(communities=find_communities(edges, random), weights=serving.weights)
    progress(f"replaying {len(requests):,} engagements")
    models = fit(models, collect(Replay(history, graph, models), requests, random), random, progress)

    progress(f"checking on {len(checks):,} later engagements")
    new, old = (gains(Replay(history, graph, each), checks, serving.worth) for each in (models, serving))
    better = bool((new - old).mean() > (new - old).std() / np.sqrt(len(checks)))
    verdict = "better than" if better else "not clearly better than"
    report = {
        "engagements": len(reactions),
        "examples": len(requests),
        "checks": len(checks),
        "communities": int(models.communities["known_for"].max()) if models.communities else 0,
        "ndcg": float(new.mean()),
        "serving_ndcg": float(old.mean()),
        **{f"{source}_half_life": seconds for source, seconds in models.half_lives().items()},
    }
    reason = f"NDCG on later engagements is {new.mean():.3f}, {verdict} the serving models' {old.mean():.3f}"
    return Outcome(models, better, reason, report)
