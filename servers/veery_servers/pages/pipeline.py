"""Runs a product: source, hydrator, filters and selector, round after round until pages are full.

It works on a batch of queries, so that they share each round trip and each cache lookup.
"""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

from veery_mesh import span
from veery_servers.hydration import render
from veery_servers.hydration.candidate import Candidate
from veery_servers.hydration.hydrator import Hydrator
from veery_servers.hydration.viewer import Viewer
from veery_servers.hydration.visibility import Rule, passing
from veery_servers.pages.query import Query

# A page that has looked at this many entries is returned short, with a token.
SCAN_BUDGET = 5_000
_LARGEST_ROUND = 500
# Ids are cheap, so a source is asked for a few more than are needed, in case some are filtered out.
_SPARE_IDS = 10


class Slice(Protocol):
    @property
    def ids(self) -> Sequence[int]: ...

    @property
    def ended(self) -> bool: ...


# Gives each query the entries after its cursor: at least one, and up to the number beside it.
Source = Callable[[list[tuple[Query, int]]], Awaitable[Sequence[Slice]]]
# Picks, in order, the candidates that go on the page next.
Selector = Callable[[Query, list[Candidate]], list[Candidate]]


@dataclass(frozen=True)
class Product:
    name: str
    source: Source
    filters: Mapping[str, Rule]
    selector: Selector

    def filter(self, viewer: Viewer, candidates: list[Candidate]) -> list[Candidate]:
        return passing(viewer, candidates, self.filters.values())


async def run(product: Product, hydrator: Hydrator, queries: list[Query]) -> None:
    room = render.MOST_BYTES
    while queries := [query for query in queries if _wants_more(query)]:
        if dry := [(query, _round_size(query) + _SPARE_IDS) for query in queries if not query.pending]:
            with span("source"):
                for (query, _), found in zip(dry, await product.source(dry), strict=True):
                    query.pending, query.ended = list(found.ids), found.ended
        rounds = [query.pending[: _round_size(query)] for query in queries]
        with span("hydrate"):
            hydrated = await hydrator.hydrate([query.viewer_id for query in queries], rounds)
        with span("filter and select"):
            for query, ids, (viewer, candidates) in zip(queries, rounds, hydrated, strict=True):
                selected = product.selector(query, product.filter(viewer, candidates))
                query.items += (items := render.listed(viewer, selected))
                used = ids.index(selected[-1].entry.id) + 1 if len(query.items) == query.size else len(ids)
                if used:
                    query.cursor, query.scanned = ids[used - 1], query.scanned + used
                    del query.pending[:used]
                if (room := room - sum(map(len, items))) < 0:
                    # The other pages go out short, with their tokens.
                    return


def _wants_more(query: Query) -> bool:
    has_more = bool(query.pending) or not query.ended
    return has_more and len(query.items) < query.size and query.scanned < SCAN_BUDGET


def _round_size(query: Query) -> int:
    """What the page lacks, and more the more has been filtered out, so that rounds stay few."""
    shown = len(query.items)
    return min(query.size - shown + query.scanned - shown, _LARGEST_ROUND)
