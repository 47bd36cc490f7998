"""Finds accounts by the start of their handle, or of a word of their name."""

from veery_servers.gizmoduck.tables import NameRow, handle_name
from veery_servers.searching.analysis import words
from veery_servers.storage.database import Database
from veery_servers.storage.table import Table

_MOST_ENDINGS = 8
_LONGEST_ENDING = 100

ENDINGS = Table("name_endings", NameRow, key_size=2)

_STARTING = """
SELECT user_id FROM {} WHERE name >= $1 AND name < $1 || U&'\\+10FFFF' ORDER BY name LIMIT $2"""


def endings(display_name: str) -> set[str]:
    """The folded name from each of its first words on, and from each of its first terms."""
    written, terms = display_name.split(), words(display_name)
    starts = [words(" ".join(written[at:])) for at in range(min(len(written), _MOST_ENDINGS))]
    return set(map(_joined, starts + [terms[at:] for at in range(min(len(terms), _MOST_ENDINGS))])) - {""}


async def find(db: Database, prefix: str, limit: int) -> list[int]:
    """Up to `limit` by handle and then as many by name, each in alphabetical order."""
    starts = {
        "user_names": handle_name(prefix.strip().removeprefix("@")),
        "name_endings": _joined(words(prefix)),
    }
    found = []
    for table, start in starts.items():
        if start:
            found += [user_id for (user_id,) in await db.fetch(_STARTING.format(table), start, limit)]
    return list(dict.fromkeys(found))


def _joined(found: list[str]) -> str:
    return " ".join(found)[:_LONGEST_ENDING]
