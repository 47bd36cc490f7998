"""From features to a score: the models' log-odds, each action's probability, and their weighted sum."""

import numpy as np

from veery_servers.ranking import logistic, phoenix
from veery_servers.ranking.actions import PREDICTED
from veery_servers.ranking.arrays import Floats, Ids
from veery_servers.ranking.features import Features
from veery_servers.ranking.layers import sigmoid, standardise
from veery_servers.ranking.masknet import masknet
from veery_servers.ranking.models import Models
from veery_servers.ranking.results import Scores

_FLOOR = 1e-12


def untrained_odds(features: Floats) -> dict[str, Floats]:
    return {
        "light": logistic.light(logistic.UNTRAINED, features),
        "walks": features @ logistic.UNTRAINED_WALKS,
    }


def score(models: Models, features: Features, ids: Ids) -> Scores:
    catalogue = features.viewer.graph.catalogue
    rows = catalogue.rows(ids)
    authors = catalogue.tweets["author"][rows]
    raw = features.full(ids, rows)
    heads = np.zeros((len(ids), len(PREDICTED)))
    if models.trained:
        inputs = standardise(models.scaling, raw)
        past = phoenix.past_of(features.viewer)
        outputs = {
            "heavy": masknet(models.heavy, inputs),
            "phoenix": phoenix.rank(models.phoenix, past, phoenix.hashes(ids, authors), inputs),
        }
        odds = {name: models.blend[name] * output[:, 0] for name, output in outputs.items()}
        heads += sum(output[:, 1:] for output in outputs.values()) / len(outputs)
    else:
        odds = untrained_odds(raw)
    actions, weights = models.actions, models.worth
    shares = actions["scale"] * sigmoid(actions["prior"] + actions["learned"] * heads)
    probabilities = sigmoid(np.sum(list(odds.values()), axis=0, dtype=float))[:, None] * shares
    total = probabilities @ weights
    # Negative sums keep their order in the sliver under the lowest positive one.
    positive = np.where(total >= 0, total + _FLOOR, _FLOOR / (1 + np.abs(total)))
    return Scores(ids, authors, positive, probabilities, weights, odds, raw)
