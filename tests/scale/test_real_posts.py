import asyncio
import gzip
import json
import random

from tests.api.importing import import_users, start_of
from tests.search.scanning import Known, import_known, query, scanned, searched, settled
from veery_servers.storage.snowflake import first_id_at


async def test_results_on_real_posts_equal_a_scan(deploy, data):
    deployment, dice = await deploy(search_segment_size=40_000), random.Random(11)
    v = deployment.client
    viewer, *authors = await import_users(v, 2_000)
    for author in (followed := set(authors[:50])):
        await v.follow(viewer, author)
    texts = []
    for path in sorted((data / "posts").glob("*.jsonl.gz")):
        with gzip.open(path, "rt", encoding="utf-8") as lines:
            texts += [
                text for line in lines if (text := json.loads(line)["text"]).strip() and "\0" not in text
            ]
    assert len(texts) > 286_000
    times = dice.sample(range(start_of(2020), start_of(2021)), len(texts))
    tweets = [Known(first_id_at(ms), dice.choice(authors), ms, t) for ms, t in zip(times, texts, strict=True)]
    await import_known(v, tweets)
    for tweet in dice.sample(tweets, 20):
        tweet.deleted = True
        await v.delete_tweet(tweet.author, tweet.id)
    tweets.sort(key=lambda tweet: -tweet.id)
    cases = [query(dice, tweets, followed) for _ in range(300)]
    expected = await asyncio.to_thread(lambda: [scanned(tweets, matches, 150) for _, matches in cases])
    assert sum(map(bool, expected)) > 200
    for partitions in (1, 1, 3, 3):
        await deployment.restart(search_partitions=partitions)
        assert all(each.sealed_segments for each in await settled(v, patience=300))
        for (text, _), ids in zip(cases, expected, strict=True):
            assert await searched(v, viewer, text, 150, 60) == ids, text
