"""Limits on the size of requests."""

from collections.abc import Sized

from veery_mesh import InvalidArgument

MAX_PAGE_SIZE = 200
MAX_IDS = 1_000
MAX_BATCHED_READS = 100
MAX_IMPORT_ROWS = 50_000
MAX_LISTED_ROWS = 50_000


def page_size(asked: int, default: int = 20, field: str = "page_size") -> int:
    if asked < 0:
        raise InvalidArgument(f"{field} is negative", "BAD_FIELD")
    return min(asked or default, MAX_PAGE_SIZE)


def row_limit(asked: int) -> int:
    """Checks the `limit` of an internal listing."""
    if not 0 < asked <= MAX_LISTED_ROWS:
        raise InvalidArgument(f"limit must be from 1 to {MAX_LISTED_ROWS:,}", "BAD_FIELD")
    return asked


def check_count(field: str, values: Sized, limit: int) -> None:
    if len(values) > limit:
        raise InvalidArgument(
            f"{field} has {len(values):,} elements, over the limit of {limit:,}", "TOO_MANY"
        )


def check_string(field: str, value: str, limit: int) -> None:
    if len(value) > limit:
        raise InvalidArgument(f"{field} is longer than the limit of {limit:,} characters", "TOO_LONG")
    if "\0" in value:
        raise InvalidArgument(f"{field} contains a NUL", "BAD_FIELD")


def check_columns(**columns: Sized) -> None:
    """Checks the rows of an import."""
    for field, values in columns.items():
        check_count(field, values, MAX_IMPORT_ROWS)
    if len(set(map(len, columns.values()))) > 1:
        raise InvalidArgument(f"{', '.join(columns)} differ in length", "BAD_FIELD")
