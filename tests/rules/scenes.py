"""The cast and the props of the tests of rules and faults."""

from tests.deployment import ON_DRAIN, TOGETHER
from veery.api.tweetypie.v1.tweetypie_pb2 import ImportTweetsRequest
from veery_servers.checkpoints.store import BUCKETS, WHOLE

VIEWER, AUTHOR, OTHER = 1, 2, 3
# Its timeline is in the viewer's bucket.
NEIGHBOUR = VIEWER + BUCKETS

# Every write then moves the same offset.
ONE_PARTITION = "DELETE FROM log_heads WHERE partition > 0"
TRIM_LOG = "DELETE FROM log_records"


def apart(name):
    """A layout in which one server has a process to itself."""
    return [(name,), tuple(each for each in TOGETHER[0] if each != name)]


async def staged(deploy, layout=TOGETHER, *, prepared_by=None, **settings):
    """A Veery in which the viewer follows the author, and Fanout delivers only on `drain`."""
    deployment = await deploy(layout, **{"fanout_interval": ON_DRAIN, **settings})
    if prepared_by:
        await run_while_stopped(deployment, prepared_by)
    for user in (VIEWER, AUTHOR, OTHER, NEIGHBOUR):
        await deployment.client.create_user(f"user{user}", id=user)
    await deployment.client.follow(VIEWER, AUTHOR)
    return deployment


async def run_while_stopped(deployment, statement):
    await deployment.stop()
    await deployment.sql(statement)
    await deployment.start()


async def feed(client, viewer=VIEWER, page_size=100):
    return [item.id async for item in client.iter_home(viewer, page_size=page_size)]


async def post(client, count=1, author=AUTHOR):
    """Gives the new ids, newest first, as a feed has them."""
    return [(await client.post(author, f"tweet {number}")).id for number in range(count)][::-1]


async def import_tweet(deployment, tweet_id):
    request = ImportTweetsRequest(authors=[AUTHOR], texts=["old"], created_ms=[1], ids=[tweet_id])
    await deployment.node().peers.tweetypie.ImportTweets(request)
    return [tweet_id]


async def cached(deployment, viewer=VIEWER):
    """The ids in the viewer's cached timeline, newest first, or None if it has none that counts."""
    node = deployment.node("timeline")
    (checkpoint,) = await node.checkpoints.read([viewer], [WHOLE], node.follower.position)
    return checkpoint and checkpoint.entries[-2::-2].tolist()


async def snapshot(redis):
    """Gives a function that takes Redis back to what it holds now."""
    saved = {key: await redis.get(key) for key in await redis.keys()}

    async def roll_back():
        await redis.pipeline().flushdb().mset(saved).execute()

    return roll_back
