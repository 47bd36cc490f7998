"""What the stages of one request are given."""

from collections.abc import Mapping
from collections.abc import Set as AbstractSet
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from veery.api.types.v1.types_pb2 import Tweet
from veery_servers.hydration.viewer import Relations
from veery_servers.node import Node
from veery_servers.settings import Settings
from veery_servers.storage.snowflake import first_id_at

DAY_MS = 86_400_000
# The names of what puts a tweet on a page without having ranked it.
RECENT, THREAD, PROMOTED = "recent", "thread", "promoted"


def age_floor(settings: Settings, now_ms: int) -> int:
    return first_id_at(now_ms - round(settings.for_you_days * DAY_MS))


@dataclass(kw_only=True)
class Context:
    node: Node
    viewer_id: int
    relations: Relations
    now_ms: int
    #: Tweets with this id or a lower one are past the age limit.
    age_floor: int
    #: Tweets that the viewer was served; has replied to or quoted; has a signal on.
    served: AbstractSet[int]
    answered: AbstractSet[int] = frozenset()
    seen: AbstractSet[int] = frozenset()
    #: By author: when the viewer last asked for less of them.
    disliked_ms: Mapping[int, int]
    promoted: tuple[int, ...] = ()
    degraded: bool = False

    @property
    def followed(self) -> list[int]:
        authors = self.relations.authors
        return authors[authors != self.viewer_id].tolist()  # type: ignore[no-any-return]

    async def tweets(self, ids: NDArray[np.int64]) -> list[Tweet]:
        """Whether or not the viewer may see them. A deleted one has no text."""
        return [record.message() for record in await self.node.caches.tweets.get_many(ids.tolist())]


@dataclass(frozen=True)
class Pool:
    """The candidates, as columns."""

    ids: NDArray[np.int64]
    author_ids: NDArray[np.int64]
    in_network: NDArray[np.bool_]
    #: As the scorers before have left them. None is negative.
    scores: NDArray[np.float64]


class Pick(NamedTuple):
    tweet_id: int
    source: str
