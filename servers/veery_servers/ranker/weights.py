"""Reads the setting that says what each action is worth."""

from math import isfinite

from veery_servers.ranking import DEFAULT_WEIGHTS, Action


def parse_weights(listed: str) -> dict[Action, float]:
    """Raises a `ValueError` of one line."""
    actions = {action.name.lower(): action for action in DEFAULT_WEIGHTS}
    weights = dict(DEFAULT_WEIGHTS)
    for entry in filter(str.strip, listed.split(",")):
        name, _, number = entry.partition("=")
        try:
            weights[actions[name.strip()]] = weight = float(number)
        except (KeyError, ValueError):
            weight = float("nan")
        if not isfinite(weight):
            raise ValueError(
                f"VEERY_FOR_YOU_WEIGHTS: {entry!r} is not ACTION=NUMBER; the actions are {', '.join(actions)}"
            )
    return weights
