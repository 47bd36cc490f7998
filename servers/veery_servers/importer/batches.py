"""Cuts a stream of rows into batches that each fit one request."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from veery_servers.importer.formats import Refusal
from veery_servers.importer.rows import Row
from veery_servers.importer.source import UnreadableFile

# At four bytes each, with one longest row more and the numbers, a request stays under 4 MiB.
_MOST_CHARACTERS = 600_000


@dataclass
class Batch:
    lines: list[int] = field(default_factory=list)
    rows: list[list[Any]] = field(default_factory=list)
    refusals: list[Refusal] = field(default_factory=list)
    request: Any = None
    last: bool = False
    # Why the file could not be read past these rows.
    fault: UnreadableFile | None = None


def next_batch(rows: Iterator[Row | Refusal], size: int) -> Batch:
    batch, characters = Batch(), 0
    try:
        for row in islice(rows, size):
            if isinstance(row, Refusal):
                batch.refusals.append(row)
                continue
            batch.lines.append(row[0])
            batch.rows.append(row[1])
            for value in row[1]:
                if type(value) is str:
                    characters += len(value)
            if characters > _MOST_CHARACTERS:
                return batch
    except UnreadableFile as fault:
        batch.fault = fault
    batch.last = len(batch.rows) + len(batch.refusals) < size
    return batch
