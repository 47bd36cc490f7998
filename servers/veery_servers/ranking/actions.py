"""What a user can do with a tweet, and what each action is worth."""

from collections.abc import Mapping
from enum import IntEnum
from types import MappingProxyType
from typing import Any


class Action(IntEnum):
    """The numbers are stored, and never change."""

    LIKE = 1
    RETWEET = 2
    REPLY = 3
    QUOTE = 4
    IMPRESSION = 5
    CLICK = 6
    DWELL = 7  # its value is in seconds
    SHOW_LESS = 8
    REPORT = 9
    PROFILE_CLICK = 10
    VIDEO_VIEW = 11
    REPLY_ANSWERED = 12  # the tweet's author engaged with the user's reply


# Twitter's weights of 5 April 2023. They have none for a quote, which counts as a retweet here.
DEFAULT_WEIGHTS: Mapping[Action, float] = MappingProxyType(
    {
        Action.LIKE: 0.5,
        Action.RETWEET: 1.0,
        Action.REPLY: 13.5,
        Action.QUOTE: 1.0,
        Action.CLICK: 11.0,
        Action.DWELL: 10.0,
        Action.PROFILE_CLICK: 12.0,
        Action.VIDEO_VIEW: 0.005,
        Action.REPLY_ANSWERED: 75.0,
        Action.SHOW_LESS: -74.0,
        Action.REPORT: -369.0,
    }
)
# The actions that the rankers predict, in the order of their outputs.
PREDICTED = tuple(DEFAULT_WEIGHTS)
NEGATIVE = (Action.SHOW_LESS, Action.REPORT)
# Only what others can see anyway is ever given as social proof.
PUBLIC = (Action.LIKE, Action.RETWEET, Action.REPLY, Action.QUOTE)
# In the engagement graph, writing a tweet is its first engagement.
WROTE = 0
LONG_DWELL_SECONDS = 120


def is_glance(action: Any, value: Any) -> Any:
    """Whether a signal says no more than that the user saw the tweet. Takes numbers or arrays."""
    return (action == Action.IMPRESSION) | ((action == Action.DWELL) & (value < LONG_DWELL_SECONDS))
