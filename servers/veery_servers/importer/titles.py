"""Passes over a title, or any other lines, above a table's header."""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, islice, repeat

from veery_servers.importer.values import shown

_MOST_LINES_ABOVE = 30
_DELIMITER = re.compile(r"[,;\t|]")


def without_title(
    lines: Iterator[str], is_header: Callable[[Sequence[str]], bool], note: Callable[[str], None]
) -> Iterator[str]:
    """They become blank lines, so that the rest keep their numbers."""
    above: list[str] = []
    for line in islice(lines, _MOST_LINES_ABOVE):
        if is_header(_DELIMITER.split(line)):
            if written := [each.strip() for each in above if _DELIMITER.sub("", each).strip()]:
                note(f"lines above the header are not imported: {len(written)}, from {shown(written[0])}")
            return chain(repeat("\n", len(above)), [line], lines)
        above.append(line)
    return chain(above, lines)
