"""Fitting each model to the examples."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import optax
from scipy.special import logsumexp

from veery_servers.ranking import logistic, masknet, phoenix
from veery_servers.ranking.actions import DEFAULT_WEIGHTS, NEGATIVE, PREDICTED
from veery_servers.ranking.arrays import Floats
from veery_servers.ranking.features import NAMES
from veery_servers.ranking.layers import Parameters, Tensor, standardise
from veery_servers.ranking.models import Models
from veery_servers.ranking.results import Source
from veery_servers.ranking.timescales import NAMES as SPANS
from veery_servers.ranking.training.descent import choice_loss, descend, engagement_loss, initial
from veery_servers.ranking.training.examples import Examples

_LEAST_PER_ACTION = 30
_TOWER_SHARPNESS = 8
_STARTING_ODDS = -6
_BLENDING_SHARE = 0.04
_SAMPLE = 4000
# The features that show each source's merit at each half-life.
_MERITS: dict[str, str] = {
    Source.GRAPHJET_FOLLOWS: "follows_any",
    Source.GRAPHJET_HISTORY: "history_overlap",
    Source.POPULAR: "heat",
}


def fit(
    models: Models, examples: Examples, random: np.random.Generator, progress: Callable[[str], None]
) -> Models:
    """Fits all but the communities. `examples` are in time order."""
    count = len(examples.welcome)
    sample = examples.take(random.permutation(count)[:_SAMPLE])
    scaling, actions = _scaling(sample), _actions(examples)
    # The rankers are weighed against each other on examples later than any that they learned from.
    split = count - max(30, int(count * _BLENDING_SHARE))
    earlier, later = examples.take(slice(split)), examples.take(slice(split, None))

    def heavy(parameters: Parameters, batch: Examples) -> Tensor:
        return masknet.masknet(parameters, standardise(scaling, batch.features))

    def transformer(parameters: Parameters, batch: Examples) -> Tensor:
        return phoenix.rank(parameters, batch.past, batch.hashes, standardise(scaling, batch.features))

    rankers, odds = {}, {}
    for name, shapes, ranker, epochs in (
        ("heavy", masknet.SHAPES, heavy, 6),
        ("phoenix", phoenix.RANKER_SHAPES, transformer, 2),
    ):
        progress(f"fitting the {name} ranker")
        start = initial(shapes, random)
        start["heads.bias"][0] = _STARTING_ODDS
        loss = _ranker_loss(ranker, actions["prior"])
        rankers[name] = descend(loss, start, earlier, random, epochs=epochs, rate=0.006, shrink=0.2)
        odds[name] = ranker(rankers[name], later)[..., 0]

    progress("fitting the two towers, RealGraph and the light ranker")
    towers = descend(
        _tower_loss, initial(phoenix.TOWER_SHAPES, random), examples, random, epochs=1, rate=0.01
    )
    return replace(
        models,
        rungs={source: _best_rung(sample, _MERITS[source], rung) for source, rung in models.rungs.items()},
        logistic=descend(_logistic_loss, logistic.UNTRAINED, examples, random, epochs=1, rate=0.03),
        actions=actions,
        scaling=scaling,
        heavy=rankers["heavy"],
        phoenix=rankers["phoenix"],
        towers=towers,
        blend=_blend(odds, later),
    )


def _ranker_loss(
    ranker: Callable[[Parameters, Examples], Tensor], prior: Floats
) -> Callable[[Parameters, Examples], Tensor]:
    def loss(parameters: Parameters, batch: Examples) -> Tensor:
        outputs = ranker(parameters, batch)
        heads = optax.sigmoid_binary_cross_entropy(outputs[:, 0, 1:] + prior, batch.actions)
        return engagement_loss(outputs[..., 0], batch) + heads.sum(axis=-1).mean()

    return loss


def _tower_loss(parameters: Parameters, batch: Examples) -> Tensor:
    viewers = phoenix.viewer_tower(parameters, batch.past)
    cosines = (phoenix.tweet_tower(parameters, batch.hashes) * viewers[:, None]).sum(axis=-1)
    return choice_loss(_TOWER_SHARPNESS * cosines, batch)


def _logistic_loss(parameters: Parameters, batch: Examples) -> Tensor:
    return sum(
        engagement_loss(model(parameters, batch.features), batch)
        for model in (logistic.realgraph, logistic.light)
    )


def _scaling(sample: Examples) -> Parameters:
    features = sample.features[sample.stands_for > 0].astype(np.float32)
    # A feature that never varied taught nothing, so it must count for nothing when it first does.
    varies = np.ptp(features, axis=0) > 0
    return {
        "mean": features.mean(axis=0),
        "scale": varies / np.maximum(features.std(axis=0), np.float32(0.1)),
    }


def _actions(examples: Examples) -> Parameters:
    count, times = len(examples.welcome), examples.actions.sum(axis=0)
    rates = (times + 0.01) / (count + 0.02)
    learned = np.minimum(times, count - times) >= _LEAST_PER_ACTION
    negative = np.isin(PREDICTED, NEGATIVE)
    worth = rates * list(DEFAULT_WEIGHTS.values())
    # Were the average tweet worth less than nothing, the likeliest to interest a viewer would rank last.
    # So complaints take away at most half of its worth, and nothing until they can be told apart.
    damping = min(1, worth[~negative].sum() / 2 / (1e-9 - worth[negative & learned].sum()))
    return {
        "prior": np.log(rates / (1 - rates)).astype(np.float32),
        "learned": learned.astype(np.float32),
        "scale": np.where(negative, learned * damping, 1),
    }


def _surprise(odds: Floats, examples: Examples) -> float:
    """`choice_loss` without JAX, which would compile it anew for each shape."""
    return float((examples.welcome * (logsumexp(odds, axis=-1, b=examples.stands_for) - odds[:, 0])).mean())


def _best_rung(sample: Examples, merit: str, usual: int) -> int:
    """The half-life under which a source's merit best foretells what was chosen."""
    surprises = {}
    for rung, span in enumerate(SPANS):
        if f"{merit}_{span}" in NAMES:
            column = sample.features[..., NAMES.index(f"{merit}_{span}")].astype(np.float32)
            if column.any():
                surprises[rung] = min(_surprise(power * column, sample) for power in (0.5, 1, 1.5))
    return min(surprises, key=surprises.__getitem__, default=usual)


def _blend(odds: dict[str, Floats], later: Examples) -> Parameters:
    # Phoenix is at its best just after training, before the ids that it learned go stale: hence the ceiling.
    mixes = ({"heavy": 1 - share, "phoenix": share} for share in (0.05, 0.1, 0.15, 0.2, 0.25))
    return min(
        mixes, key=lambda mix: _surprise(np.sum([mix[name] * odds[name] for name in mix], axis=0), later)
    )
