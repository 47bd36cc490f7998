"""What an archive holds, whichever service wrote it."""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from veery_servers.importer.formats import Records, Refusal

# A row's values by the name of their column.
Cells = dict[str, Any]
# What comes of reading a record as if it had the usual shape.
MISSHAPEN = (AttributeError, IndexError, KeyError, RecursionError, TypeError, ValueError)


class Owner(NamedTuple):
    external_id: str
    handle: str
    display_name: str
    # Empty if the account is public.
    why_protected: str


class Part(NamedTuple):
    kind: str
    file: str
    # Accounts in them go by external id.
    records: Records


class LeftOut(Exception):
    """Says what a record is and why such ones are not imported, unless it has been counted already."""


@dataclass
class Contents:
    owner: Owner
    external_tweets: bool
    parts: list[Part] = field(default_factory=list)
    left_out: Counter[str] = field(default_factory=Counter)

    def add(self, kind: str, file: str, records: Iterable[Any], read: Callable[[Any], Cells]) -> None:
        self.parts.append(Part(kind, file, self._read(records, read)))

    def pass_over(self, names: Iterable[str], unread: dict[str, str]) -> None:
        """`unread` says what is in the files whose names match each pattern."""
        self.left_out.update(
            f"files of {what}"
            for name in names
            for pattern, what in unread.items()
            if re.fullmatch(pattern, name)
        )

    def _read(self, records: Iterable[Any], read: Callable[[Any], Cells]) -> Records:
        for number, record in enumerate(records, 1):
            try:
                cells = read(record)
            except LeftOut as why:
                self.left_out.update(why.args)
            except MISSHAPEN:
                yield Refusal(number, "it lacks a field that such records have, or has one of another type")
            else:
                yield number, tuple(cells), ["" if cell is None else str(cell) for cell in cells.values()]
