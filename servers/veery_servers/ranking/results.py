"""What retrieval and scoring return."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from veery_servers.ranking.actions import PREDICTED, Action
from veery_servers.ranking.arrays import Floats, Ids


class Source(StrEnum):
    IN_NETWORK = "in_network"
    GRAPHJET_FOLLOWS = "graphjet_follows"
    GRAPHJET_HISTORY = "graphjet_history"
    SIMCLUSTERS = "simclusters"
    PHOENIX = "phoenix"
    POPULAR = "popular"


@dataclass(frozen=True)
class Candidates:
    by_source: Mapping[Source, Ids]
    """Each source's tweets, best first. A tweet is under one source only."""

    @property
    def ids(self) -> Ids:
        """Every candidate, in the order of `by_source`."""
        return np.concatenate([np.empty(0, np.int64), *self.by_source.values()])

    @property
    def sources(self) -> list[Source]:
        """The source of each of `ids`."""
        return [source for source, ids in self.by_source.items() for _ in range(len(ids))]


@dataclass(frozen=True)
class Scores:
    """Arrays in the order of the ids that were scored."""

    ids: Ids
    authors: Ids
    """0 for a tweet that the engine does not hold."""
    score: Floats
    """The weighted sum of probabilities, kept above zero so that a multiplier never inverts an order."""
    probabilities: Floats
    """A column for each action of `DEFAULT_WEIGHTS`, in that order."""
    weights: Floats
    models: Mapping[str, Floats]
    """By model, the log-odds of an engagement that it contributed."""
    features: Floats
    """A column for each of `features.NAMES`."""

    def actions(self, index: int) -> dict[Action, tuple[float, float]]:
        """For one tweet, each action's probability and weight."""
        pairs = zip(self.probabilities[index].tolist(), self.weights.tolist(), strict=True)
        return dict(zip(PREDICTED, pairs, strict=True))

    def parts(self, index: int) -> dict[str, float]:
        """For one tweet, what each action adds to the weighted sum."""
        return {action.name.lower(): p * weight for action, (p, weight) in self.actions(index).items()}
