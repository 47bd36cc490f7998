"""Reads files as `veery import` does, without its process."""

import gzip

from veery_servers.importer.formats import FORMATS, Refusal, format_of
from veery_servers.importer.kinds import KINDS
from veery_servers.importer.rows import read_rows
from veery_servers.importer.source import Source


def written(path, content):
    data = content.encode() if isinstance(content, str) else content
    path.write_bytes(gzip.compress(data) if path.suffix == ".gz" else data)
    return path


def rows_in(path, kind="tweets", form=None, encoding=Source.encoding, note=print):
    return read_rows(KINDS[kind], FORMATS[form or format_of(path)](Source(path, encoding)), note)


def parsed(path, kind="tweets", **options):
    """The values of the good rows, and the causes of the bad ones by line."""
    rows = list(rows_in(path, kind, **options))
    refusals = dict(row for row in rows if isinstance(row, Refusal))
    return [row[1] for row in rows if not isinstance(row, Refusal)], refusals
