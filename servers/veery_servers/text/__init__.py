"""The rules for a tweet's text: what is valid, what it weighs, what it links to and what mutes it."""

from ._entities import Entity, EntityKind, entities
from ._length import weighted_length
from ._muting import MutedWords, fold
from ._scripts import UNSPACED
from ._validation import InvalidText, check

__all__ = [
    "UNSPACED",
    "Entity",
    "EntityKind",
    "InvalidText",
    "MutedWords",
    "check",
    "entities",
    "fold",
    "weighted_length",
]
