"""Counters, gauges and histograms that cost a plain addition, for an exporter to read.

They take no locks: a process counts on its one event loop, and a reader needs no exact instant.
"""

from bisect import bisect_left
from collections.abc import Callable
from typing import Generic, TypeVar

BUCKET_SECONDS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 10.0)


class Counter:
    __slots__ = ("value",)

    def __init__(self) -> None:
        self.value = 0.0


class Gauge:
    __slots__ = ("read",)

    def __init__(self) -> None:
        self.read: Callable[[], float] = float


class Histogram:
    __slots__ = ("counts", "total")

    def __init__(self) -> None:
        #: One for each of `BUCKET_SECONDS`, and one for longer times.
        self.counts = [0] * (len(BUCKET_SECONDS) + 1)
        self.total = 0.0

    def observe(self, seconds: float) -> None:
        self.counts[bisect_left(BUCKET_SECONDS, seconds)] += 1
        self.total += seconds


Cell = TypeVar("Cell", Counter, Gauge, Histogram)


class Metric(Generic[Cell]):
    """Label values must come from a small fixed set, as each is kept for good."""

    def __init__(self, kind: type[Cell], name: str, about: str, *labels: str) -> None:
        self.kind: type[Cell] = kind
        self.name = name
        self.about = about
        self.labels = labels
        self.cells: dict[tuple[str, ...], Cell] = {}
        ALL.append(self)

    def of(self, *values: str) -> Cell:
        if values not in self.cells:
            self.cells[values] = self.kind()
        return self.cells[values]


ALL: list[Metric[Counter] | Metric[Gauge] | Metric[Histogram]] = []
