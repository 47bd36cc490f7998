import asyncio
import shutil
from contextlib import AsyncExitStack, suppress
from dataclasses import replace

import pytest

import veery
from tests.api.checking import ids, posts, refused, until
from tests.api.importing import import_tweets, import_users, start_of
from tests.deployment import free_port
from tests.search.scanning import searched, settled
from veery.api.events.v1.events_pb2 import KIND_TWEET_DELETED, KIND_TWEET_POSTED, Event
from veery_servers import process
from veery_servers.earlybird import partition
from veery_servers.earlybird.indexer import Indexer
from veery_servers.earlybird.tiers import Tiers
from veery_servers.earlybird_root import scatter
from veery_servers.events import log
from veery_servers.searching.partitioning import partition_of


def files_of(deployment, suffix):
    return sorted(deployment.settings.folder("search").glob(f"*/0/*/*{suffix}"))


@pytest.fixture
async def saved(deploy):
    """A deployment that has saved three segments and five more tweets; their author; and their ids."""
    deployment = await deploy(search_segment_size=20)
    (author,) = await import_users(deployment.client, 1)
    await settled(deployment.client)
    times = [start_of(2015) + day * 86_400_000 for day in range(65)]
    tweets = [ms << 10 for ms in times]
    await import_tweets(deployment.client, author, times, tweets)

    async def is_saved():
        with suppress(FileNotFoundError):
            return [path.read_text().count(".segment") for path in files_of(deployment, ".json")] == [3]

    await deployment.client.drain()
    await until(is_saved)
    return deployment, author, tweets[::-1]


@pytest.fixture
def read_again(monkeypatch):
    """The tweets that any index of this test run has been given since."""
    seen, put = set(), Tiers.put
    monkeypatch.setattr(
        Tiers, "put", lambda self, ids, *rest: seen.update(ids.tolist()) or put(self, ids, *rest)
    )
    return seen


async def test_a_restart_reads_only_what_was_not_sealed(saved, read_again):
    deployment, author, tweets = saved
    v = deployment.client
    await v.delete_tweet(author, deleted := tweets.pop())
    tweets[:0] = await posts(v, author, 2)
    await deployment.stop()
    read_again.clear()
    await deployment.start()
    assert await searched(v, author, f"from:{author}") == tweets
    assert read_again & {deleted, *tweets} == {deleted, *tweets[:7]}
    (status,) = await settled(v)
    assert (status.realtime_tweets, status.archived_tweets, status.sealed_segments) == (2, 64, 3)


def flip_a_bit(path):
    with path.open("r+b") as file:
        file.seek(path.stat().st_size // 2)
        byte = file.read(1)[0]
        file.seek(-1, 1)
        file.write(bytes([byte ^ 1]))


@pytest.mark.parametrize(
    ("suffix", "damage", "lost"),
    [
        (".segment", flip_a_bit, 25),
        (".segment", lambda path: path.unlink(), 25),
        (".marks", lambda path: path.write_bytes(b""), 25),
        (".json", flip_a_bit, 65),
        (".json", lambda path: shutil.rmtree(path.parents[2]), 65),
    ],
    ids=["a bit of a segment", "a segment", "marks", "the manifest", "everything"],
)
async def test_what_is_damaged_is_rebuilt_at_a_start(saved, read_again, suffix, damage, lost):
    deployment, author, tweets = saved
    await deployment.stop()
    damage(files_of(deployment, suffix)[0])
    read_again.clear()
    await deployment.start()
    await settled(deployment.client)
    assert await searched(deployment.client, author, f"from:{author}") == tweets
    assert len(read_again & set(tweets)) == lost


async def test_what_is_damaged_while_it_serves_is_rebuilt(saved, monkeypatch):
    deployment, author, tweets = saved
    monkeypatch.setattr(partition, "_UPKEEP_SECONDS", 0.3)
    await deployment.restart()
    await settled(deployment.client)
    for path in (damaged := files_of(deployment, ".segment")):
        flip_a_bit(path)

    async def is_replaced():
        return not set(damaged) & set(files_of(deployment, ".segment"))

    await until(is_replaced)
    await settled(deployment.client)
    assert await searched(deployment.client, author, f"from:{author}") == tweets


async def test_a_page_is_degraded_while_its_range_is_being_rebuilt(saved, monkeypatch):
    deployment, author, tweets = saved
    v = deployment.client
    await deployment.stop()
    files_of(deployment, ".segment")[0].unlink()
    with monkeypatch.context() as patch:
        patch.setattr(partition, "_GAP_PATIENCE_SECONDS", 0)
        patch.setattr(Indexer, "mend", lambda _: asyncio.sleep(0.05))
        await deployment.start()
        await v.post(author, "new")
        page = await v.search(author, f"from:{author}", page_size=200)
        assert (len(page.items), page.degraded) == (46, True)
    await settled(v)
    assert (await searched(v, author, f"from:{author}"))[1:] == tweets


async def test_reindex_reads_postgres_again_while_searches_go_on(saved):
    deployment, author, tweets = saved
    v, old = deployment.client, files_of(deployment, ".segment")
    await deployment.sql("UPDATE tweets SET text = 'mended' WHERE id = $1", tweets[30])
    assert await searched(v, author, "mended") == []
    await v.reindex()
    while (await v.index_status()).partitions[0].rebuilding:
        tweets[:0] = await posts(v, author, 1)
        assert await searched(v, author, f"from:{author}") == tweets
    assert len(await searched(v, author, "mended")) == 1
    assert await searched(v, author, f"from:{author}") == tweets

    async def is_removed():
        return not any(path.exists() for path in old)

    await until(is_removed)


async def test_an_index_is_rebuilt_once_the_log_has_been_trimmed_past_it(saved):
    deployment, author, tweets = saved
    await deployment.stop()
    await deployment.start(data_folder=(folder := deployment.settings.data_folder) + "/elsewhere")
    await deployment.client.delete_tweet(author, tweets.pop())
    tweets[:0] = await posts(deployment.client, author, 1)
    await deployment.stop()
    await deployment.sql("DELETE FROM log_records")
    await deployment.start(data_folder=folder)
    await settled(deployment.client)
    assert await searched(deployment.client, author, f"from:{author}") == tweets
    assert sum(each.archived_tweets for each in await settled(deployment.client)) == 64


async def test_a_post_that_is_replayed_after_its_delete_stays_deleted(saved):
    deployment, author, tweets = saved
    await deployment.client.delete_tweet(author, tweets[-1])
    replayed = [
        (KIND_TWEET_DELETED, tweets[-1]),
        (KIND_TWEET_POSTED, tweets[-1]),
        (KIND_TWEET_POSTED, tweets[9]),
    ]
    async with deployment.node().db.transaction() as transaction:
        events = [Event(kind=kind, user_id=author, tweet_id=tweet, version=1) for kind, tweet in replayed]
        await log.append(transaction, 0, events)
    await posts(deployment.client, author, 1)
    assert (await searched(deployment.client, author, f"from:{author}"))[1:] == tweets[:-1]
    assert (await settled(deployment.client))[0].archived_tweets == 64


async def test_a_folder_that_cannot_be_used_fails_searches_and_nothing_else(deploy, tmp_path):
    (taken := tmp_path / "file").touch()
    deployment = await deploy()
    await deployment.restart(data_folder=str(taken))
    v = deployment.client
    (author,) = await import_users(v, 1)
    tweets = await posts(v, author, 1)
    with refused(veery.Unavailable, "search index", reason="INDEX_UNAVAILABLE"):
        await v.search(author, "tweet")
    taken.unlink()

    async def finds():
        with suppress(veery.Unavailable):
            return await searched(v, author, "tweet") == tweets

    await until(finds)


async def test_a_missing_partition_degrades_a_page_and_too_many_fail_it(deploy, monkeypatch):
    monkeypatch.setattr(scatter, "_GRACE_SECONDS", 0.1)
    deployment, ports = await deploy(search_partitions=3), [free_port() for _ in range(4)]
    # The last partition has two replicas.
    places = list(zip([0, 1, 2, 2], ports, strict=True))
    peers = ",".join([deployment.settings.peers, *(f"earlybird-{n}=127.0.0.1:{port}" for n, port in places)])
    await deployment.restart(peers=peers)
    v = deployment.client
    authors = await import_users(v, 6)
    tweets = [await v.post(author, "plum") for author in authors]

    def outside(*missing):
        return [each.id for each in tweets[::-1] if partition_of(each.author_id, 3) not in missing]

    async def gives(missing):
        page = await v.search(authors[0], "plum")
        assert page.degraded or ids(page.items) == outside()
        return (ids(page.items), page.degraded) == (outside(*missing), bool(missing))

    async with AsyncExitStack() as every:
        replicas = [await every.enter_async_context(AsyncExitStack()) for _ in places]
        for stack, (number, port) in zip(replicas, places, strict=True):
            settings = replace(deployment.settings, port=port, search_partition=number)
            await stack.enter_async_context(process.running(settings, ["earlybird"]))
        await until(lambda: gives([]))
        await replicas[3].aclose()
        await until(lambda: gives([]))
        await replicas[0].aclose()
        await until(lambda: gives([0]))
        await replicas[1].aclose()
        with pytest.raises((veery.Unavailable, veery.DeadlineExceeded)):
            await deployment.connect(timeout=1).search(authors[0], "plum")


async def test_relevance_goes_on_when_partitions_stop_early(saved):
    deployment, author, tweets = saved
    await deployment.restart(search_budget=0)
    for fan in await import_users(deployment.client, 9):
        await deployment.client.like(fan, tweets[-1])
    assert (await searched(deployment.client, author, f"from:{author}", order="relevance"))[0] == tweets[-1]


@pytest.mark.parametrize("staleness", [0, 600])
async def test_an_index_that_cannot_catch_up_serves_only_if_staleness_is_allowed(
    deploy, monkeypatch, staleness
):
    v = (await deploy(max_staleness=staleness)).client
    (author,) = await import_users(v, 1)
    tweets = await posts(v, author, 1)
    assert await searched(v, author, "tweet") == tweets

    async def away(_):
        raise veery.Unavailable("Postgres is unavailable", "POSTGRES_UNAVAILABLE")

    monkeypatch.setattr(Indexer, "_apply_next", away)
    await posts(v, author, 1)
    if staleness:
        page = await v.search(author, "tweet")
        assert (ids(page.items), page.degraded) == (tweets, True)
    else:
        with refused(veery.Unavailable, "Postgres"):
            await v.search(author, "tweet")
