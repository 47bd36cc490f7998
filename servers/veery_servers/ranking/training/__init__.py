"""Fitting the models, and deciding whether they are better than those that serve."""

from collections.abc import Callable
from dataclasses import dataclass, field

from numpy.typing import ArrayLike

from veery_servers.ranking.models import Models
from veery_servers.ranking.records import History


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
    """`follows` has a row (follower, followee) for each edge. `progress` is told of each step."""
    return Outcome(serving, False, "there are no models to fit yet")
