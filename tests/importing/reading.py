"""Reads files as `veery import` does, without its process."""

import gzip

from veery_servers.importer.formats import Refusal, format_of
from veery_servers.importer.kinds import kind_named
from veery_servers.importer.rows import read_file
from veery_servers.importer.source import Source


def written(path, content):
    data = content.encode() if isinstance(content, str) else content
    path.write_bytes(gzip.compress(data) if path.suffix == ".gz" else data)
    return path


def rows_in(path, kind="tweets", form=None, encoding=Source.encoding, note=print, **external):
    return read_file(kind_named(kind, **external), Source(path, encoding), form or format_of(path), note)


def parsed(path, kind="tweets", **options):
    """The values of the good rows, and the causes of the bad ones by line. Tweets end at their id."""
    rows = list(rows_in(path, kind, **options))
    refusals = dict(row for row in rows if isinstance(row, Refusal))
    return [
        row[1][: 4 if kind == "tweets" else None] for row in rows if not isinstance(row, Refusal)
    ], refusals


async def tweets_of(v, author):
    return [item.tweet async for item in v.iter_user_timeline(author, author, page_size=200)]
