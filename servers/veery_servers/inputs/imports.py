"""Applies the rows of an import one by one, so that a bad row costs only itself."""

from collections.abc import Awaitable, Callable, Iterable
from typing import Any

from veery.api.gizmoduck.v1.gizmoduck_pb2 import FindUnknownUsersRequest
from veery.api.types.v1.types_pb2 import ImportReport
from veery_mesh import Error

LONGEST_IMPORTED_TEXT = 100_000


class _Rehearsed(Exception):
    """Carries a dry run's report out of its transaction, which is rolled back on the way."""


def report_on(rows: Iterable[tuple[Any, ...]], add: Callable[..., bool], *, dry_run: bool = False) -> bytes:
    """`add` takes a row's values and tells whether it was new. Returns a serialised `ImportReport`."""
    report = ImportReport()
    added = unchanged = 0
    for index, row in enumerate(rows):
        try:
            if add(*row):
                added += 1
            else:
                unchanged += 1
        except Error as refusal:
            refusal.describe_in(report.failures[index])
    report.added, report.unchanged = added, unchanged
    if dry_run:
        raise _Rehearsed(report.SerializeToString())
    return report.SerializeToString()


async def report_of(write: Awaitable[bytes]) -> ImportReport:
    """For the write of a change that ends in `report_on`."""
    try:
        return ImportReport.FromString(await write)
    except _Rehearsed as rehearsal:
        return ImportReport.FromString(rehearsal.args[0])


async def unknown_users(gizmoduck: Any, request: Any, ids: set[int]) -> set[int]:
    if request.dry_run and request.assume_users:
        return set()
    return set((await gizmoduck.FindUnknownUsers(FindUnknownUsersRequest(ids=ids))).ids)
