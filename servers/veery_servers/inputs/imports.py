"""Applies the rows of an import one by one, so that a bad row costs only itself."""

from collections.abc import Callable, Iterable
from typing import Any

from veery.api.types.v1.types_pb2 import ImportReport
from veery_mesh import Error


def report_on(rows: Iterable[tuple[Any, ...]], add: Callable[..., bool]) -> bytes:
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
    return report.SerializeToString()
