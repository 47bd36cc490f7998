"""SNAP's ego-Twitter graph (McAuley and Leskovec, 2012) with real posts, checked against plain SQL."""

import asyncio
import gzip
import json
import random
import re
import subprocess
import sys
from pathlib import Path

import asyncpg
import pytest

import veery.testing

ACCOUNTS, EDGES, SELF_FOLLOWS, POSTS = 81_306, 1_768_149, 14, 120_000
FANOUT_LIMIT, CACHED = 500, 800

FEED = """
SELECT id, author_id, text FROM veery.tweets
JOIN (SELECT other_id FROM veery.graph_edges WHERE user_id = $1 AND relation = 1 UNION SELECT $1) followed
    ON other_id = author_id
ORDER BY id DESC"""
FOLLOWEES = """
SELECT id, followers FROM veery.graph_edges JOIN veery.graph_nodes ON id = other_id
WHERE user_id = $1 AND relation = 1 ORDER BY followers, id"""


def run_import(instance, *arguments):
    command = [sys.executable, "-m", "veery_servers.cli", "import", "--home", instance.home, *arguments]
    return subprocess.run(command, capture_output=True, text=True, timeout=600)


def write_posts(data, path, authors, rng):
    texts = []
    for source in sorted((data / "posts").glob("*.jsonl.gz")):
        with gzip.open(source, "rb") as lines:
            texts += lines
    with path.open("w") as posts:
        for line, author in zip(rng.sample(texts, POSTS), authors, strict=True):
            second = rng.randrange(1_700_000_000, 1_702_592_000)
            print(
                json.dumps({"author": author, "text": json.loads(line)["text"], "created_at": second}),
                file=posts,
            )


def peak_megabytes(pid):
    return int(re.search(r"VmHWM:\s*(\d+) kB", Path(f"/proc/{pid}/status").read_text())[1]) * 1024 / 1e6


async def check_walks(v, db, viewers, rng):
    """Gives the length of each viewer's feed."""
    lengths = []
    for viewer in viewers:
        walk = v.iter_home(viewer, page_size=rng.choice([20, 67, 200]))
        items = [(item.id, item.author.id, item.tweet.text) async for item in walk]
        assert items == list(map(tuple, await db.fetch(FEED, viewer))), viewer
        lengths.append(len(items))
    return lengths


async def post_to(v, db, viewers):
    """Each viewer's least and most followed accounts post, so some tweets are pushed and some pulled."""
    authors = {}
    for viewer in viewers:
        followees = await db.fetch(FOLLOWEES, viewer)
        authors.update(map(tuple, followees[:3] + followees[-3:]))
    assert min(authors.values()) < FANOUT_LIMIT < max(authors.values())
    await asyncio.gather(*(v.post(author, "live") for author in [*authors, *viewers]))


@pytest.fixture
def instance(data):
    with veery.testing.local_instance(fanout_limit=FANOUT_LIMIT) as running:
        yield running


@pytest.fixture
async def db(instance):
    connection = await asyncpg.connect(
        json.loads((instance.home / "instance.json").read_text())["postgres_url"]
    )
    yield connection
    await connection.close()


@pytest.mark.skipif(sys.platform != "linux", reason="reads peak memory from /proc")
async def test_walks_equal_a_join(data, instance, db, tmp_path, record_property):
    rng = random.Random(0)
    follows = run_import(instance, "follows", data / "follows.tsv.gz", "--create-users")
    record_property("follows", follows.stdout)
    counts = f"{EDGES - SELF_FOLLOWS:,} added, 0 already there, {SELF_FOLLOWS} refused, {ACCOUNTS:,} users"
    assert follows.stdout.startswith(f"follows: {counts}"), follows.stderr
    assert (follows.returncode, follows.stderr.count(": line ")) == (1, SELF_FOLLOWS)

    nodes = await db.fetch("SELECT id, followers, following FROM veery.graph_nodes ORDER BY following, id")
    ids, followers, following = zip(*nodes, strict=True)
    assert sum(followers) == sum(following) == EDGES - SELF_FOLLOWS
    # Popular accounts post more, which makes feeds deep.
    write_posts(data, tmp_path / "posts.jsonl", rng.choices(ids, followers, k=POSTS), rng)
    tweets = run_import(instance, "tweets", tmp_path / "posts.jsonl")
    record_property("tweets", tweets.stdout)
    assert tweets.stdout.startswith(f"tweets: {POSTS:,} added, 0 already there, 0 refused"), tweets.stderr

    most_followed = ids[followers.index(max(followers))]
    viewers = [ids[0], *ids[-2:], most_followed, *rng.sample(ids[-2_000:], 6), *rng.sample(ids, 20)]
    async with instance.async_client(timeout=120) as v:
        lengths = await check_walks(v, db, viewers, rng)
        assert min(lengths) < 20
        assert sum(length > CACHED for length in lengths) >= 5
        record_property("deepest", max(lengths))
        await post_to(v, db, viewers)
        await check_walks(v, db, viewers, rng)
        await post_to(v, db, viewers)
        await v.drain()
        await check_walks(v, db, viewers + rng.sample(ids, 10), rng)
    record_property("peak_megabytes", peak_megabytes(instance.pid))
    assert peak_megabytes(instance.pid) < 600
