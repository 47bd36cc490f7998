"""Postgres goes back to a backup, while Redis, the search index and the Ranker keep what came later."""

import asyncio
import re
import subprocess
from pathlib import Path

import pytest

from tests.rules.races import eventually
from tests.rules.scenes import AUTHOR, OTHER, VIEWER, cached, feed, post, staged
from veery_servers.local._programs import cache_folder, installed_programs

GUIDE = Path(__file__).parents[2] / "docs/operations.md"


async def run_from_guide(program, d, folder):
    (line,) = re.findall(rf"^{program} .*", GUIDE.read_text(), re.MULTILINE)
    variables = {"PATH": installed_programs(cache_folder()), "VEERY_POSTGRES_URL": d.postgres_url}
    await asyncio.to_thread(subprocess.run, line, shell=True, check=True, cwd=folder, env=variables)


async def surfaces(client, ids):
    """The ids that each shows, and whether all say that they are complete."""
    pages = {
        "home": await client.home(VIEWER),
        "profile": await client.user_timeline(VIEWER, AUTHOR),
        "search": await client.search(VIEWER, "tweet"),
        "for_you": await client.for_you(VIEWER),
    }
    shown = {name: {item.id for item in page.items} for name, page in pages.items()}
    shown["by_id"] = {tweet.id for tweet in await client.get_tweets(VIEWER, ids) if tweet}
    return shown, not any(page.degraded for page in pages.values())


@pytest.mark.parametrize("stopped", [False, True], ids=["servers run on", "servers are stopped"])
async def test_every_surface_goes_back_with_postgres(deploy, tmp_path, stopped):
    # Small segments, so that the lost tweets reach the index's files.
    d = await staged(deploy, search_segment_size=2)
    edited, deleted = await post(d.client, 2)
    await run_from_guide("pg_dump", d, tmp_path)
    lost = await post(d.client, 5)
    await d.client.like(OTHER, lost[0])
    await d.client.edit(AUTHOR, edited, "ghost")
    await d.client.purge_tweet(AUTHOR, deleted)
    await feed(d.client)
    await d.client.drain()
    assert set(lost) <= set(await cached(d))
    assert (await surfaces(d.client, lost))[0]["search"] == set(lost)

    if stopped:
        await d.stop()
    await run_from_guide("pg_restore", d, tmp_path)
    await d.start()
    expected = {edited, deleted, *await post(d.client)}

    async def whole():
        # A walk of For You leaves out what the last one served.
        await d.sql("DELETE FROM served_pages")
        shown, complete = await surfaces(d.client, [*lost, *expected])
        assert all(ids <= expected for ids in shown.values()), shown
        assert shown["home"] == expected
        return complete and shown == dict.fromkeys(shown, expected)

    await eventually(whole)
    assert not (await d.client.search(VIEWER, "ghost")).items
