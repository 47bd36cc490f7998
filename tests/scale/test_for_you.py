"""`veery train` and first pages, on a real log of shares."""

import veery.testing
from benchmarks import for_you as replay
from veery_servers.cli import training


async def test_trained_first_pages_recall_far_more_than_popularity(data):
    log = replay.split(data / "engagement.tsv.gz", 0.8)
    popularity = max(replay.popularity_recall(log, minutes) for minutes in replay.HALF_LIVES_MINUTES)
    with veery.testing.local_instance() as instance:
        async with instance.async_client() as v:
            post_of = await replay.load(v, log)
            await replay.train(instance)
            version, serving, _, _ = await training.download(v)
            assert (version, serving.trained) == (1, True)
            assert await replay.served_recall(v, log, post_of) >= 1.85 * popularity
