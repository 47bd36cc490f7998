"""Everything that training produces, as named arrays."""

import io
import zipfile
import zlib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from veery_servers.ranking import features, logistic, masknet, phoenix
from veery_servers.ranking.actions import DEFAULT_WEIGHTS, PREDICTED, Action
from veery_servers.ranking.arrays import Floats
from veery_servers.ranking.layers import Parameters
from veery_servers.ranking.results import Source
from veery_servers.ranking.timescales import HALF_LIVES, rungs

# Models fit only the features and shapes that they were trained with. Raise the number when a feature
# changes its meaning but not its name.
_LAYOUT = zlib.crc32(
    repr((1, features.NAMES, masknet.SHAPES, phoenix.RANKER_SHAPES, phoenix.TOWER_SHAPES)).encode()
)
_USUAL_SHARES = {Action.LIKE: 0.8, Action.RETWEET: 0.15, Action.REPLY: 0.04, Action.QUOTE: 0.01}
DECAYING = (Source.GRAPHJET_FOLLOWS, Source.GRAPHJET_HISTORY, Source.POPULAR)


class UnreadableModels(ValueError):
    """The bytes are damaged, or were written for other features than this version computes."""


def _untrained_actions() -> Parameters:
    zeros = np.zeros(len(PREDICTED))
    return {
        "prior": zeros,
        "learned": zeros,
        "scale": np.array([2 * _USUAL_SHARES.get(a, 0) for a in PREDICTED]),
    }


def _weights(given: Mapping[Action, float]) -> Parameters:
    return {"actions": np.array([given.get(action, DEFAULT_WEIGHTS[action]) for action in PREDICTED], float)}


@dataclass(frozen=True, eq=False)
class Models:
    """`Models()` is what an untrained instance serves."""

    rungs: Parameters = field(
        default_factory=lambda: dict(zip(DECAYING, rungs("16h", "4h", "4h"), strict=True))
    )
    """For each source that decays, the rung of its half-life."""
    logistic: Parameters = field(default_factory=lambda: logistic.UNTRAINED)
    actions: Parameters = field(default_factory=_untrained_actions)
    """Given an engagement, an action's probability is `scale` * sigmoid(`prior` + `learned` * its head)."""
    communities: Parameters = field(default_factory=dict)
    scaling: Parameters = field(default_factory=dict)
    heavy: Parameters = field(default_factory=dict)
    phoenix: Parameters = field(default_factory=dict)
    towers: Parameters = field(default_factory=dict)
    blend: Parameters = field(default_factory=dict)
    """The shares of `heavy` and `phoenix` in the log-odds."""
    weights: Parameters = field(default_factory=lambda: _weights({}))
    """What each action is worth. The operator sets these, and training judges models by them."""

    @property
    def trained(self) -> bool:
        return bool(self.heavy)

    @property
    def worth(self) -> Floats:
        """The weight of each of `PREDICTED`."""
        return np.asarray(self.weights["actions"])

    def weighted(self, weights: Mapping[Action, float]) -> Self:
        """An action that `weights` leaves out gets its default weight."""
        return replace(self, weights=_weights(weights))

    def half_lives(self) -> dict[Source, float]:
        """In seconds."""
        return {source: float(HALF_LIVES[self.rungs[source]]) for source in DECAYING}

    def to_bytes(self) -> bytes:
        arrays = {
            f"{part}/{name}": array for part, named in vars(self).items() for name, array in named.items()
        }
        np.savez_compressed(buffer := io.BytesIO(), layout=_LAYOUT, **arrays)
        return buffer.getvalue()

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        try:
            arrays = dict(np.lib.npyio.NpzFile(io.BytesIO(data), allow_pickle=False))
        except (ValueError, EOFError, zipfile.BadZipFile, zlib.error) as fault:
            raise UnreadableModels(f"the models are damaged: {fault}") from None
        if arrays.pop("layout", None) != _LAYOUT:
            raise UnreadableModels("the models are for another version of Veery: run `veery train` again")
        parts: dict[str, dict[str, object]] = {}
        for key, array in arrays.items():
            part, name = key.split("/")
            parts.setdefault(part, {})[name] = array
        return cls(**parts)
