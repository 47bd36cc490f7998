"""What a parsed query is made of."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(slots=True)
class Terms:
    """One term, or several that follow each other."""

    terms: list[str]


@dataclass(slots=True)
class Authors:
    #: Ascending.
    ids: NDArray[np.int64]


@dataclass(slots=True)
class Conversation:
    id: int


@dataclass(slots=True)
class Days:
    """Days since 1970, in UTC. `until` is exclusive."""

    since: int
    until: int


@dataclass(slots=True)
class MinLikes:
    count: int


@dataclass(slots=True)
class And:
    clauses: list["Clause"]


@dataclass(slots=True)
class Or:
    clauses: list["Clause"]


@dataclass(slots=True)
class Not:
    clause: "Clause"


Clause = Terms | Authors | Conversation | Days | MinLikes | And | Or | Not
