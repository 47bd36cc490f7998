"""Looks through every store for what an account left."""

from pathlib import Path

from tests.api.checking import until

_TABLES = "SELECT tablename FROM pg_tables WHERE schemaname = 'veery'"


async def erased(v, user):
    async def is_done():
        return (await v.erasure(user)).done

    await until(is_done, 120)


async def holders_of(marker, postgres, redis, folder):
    """The tables, keys and files that have these lower-case letters."""
    found = []
    for (table,) in await postgres.fetch(_TABLES):
        query = f"SELECT FROM veery.{table} t WHERE lower(t::text) ~ $1 LIMIT 1"
        if await postgres.fetch(query, f"{marker}|{marker.encode().hex()}"):
            found.append(table)
    found += [
        key async for key in redis.scan_iter() if marker.encode() in key + (await redis.get(key) or b"")
    ]
    return found + _files_with(marker.encode(), Path(folder))


def _files_with(content, folder):
    found = []
    for path in folder.rglob("*"):
        try:
            found += [path] * (content in path.read_bytes())
        except (IsADirectoryError, FileNotFoundError):
            continue
    return found
