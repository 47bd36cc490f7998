"""Sets up the situations that callers cannot bring about by themselves."""

from itertools import islice

from veery.api.events.v1.events_pb2 import Events
from veery_servers.checkpoints.store import timeline_key
from veery_servers.events import log


async def viewer_following(v, count):
    """Gives a viewer whose timeline is cached, and then the accounts that they follow."""
    viewer, *authors = [(await v.create_user(f"user{number}")).id for number in range(count + 1)]
    for author in authors:
        await v.follow(viewer, author)
    await v.home(viewer)
    return viewer, *authors


async def evict(deployment, viewer):
    assert await deployment.redis.delete(timeline_key(viewer)) == 1


async def is_cached(deployment, viewer, tweet_id):
    return tweet_id.to_bytes(8) in (await deployment.redis.get(timeline_key(viewer)) or b"")


async def log_time(deployment):
    return (await deployment.sql("SELECT clock_timestamp()"))[0][0]


async def reverse_and_replay(deployment, since):
    """Reverses the events logged since a time, for consumers that have yet to read them, and logs
    them again in that order, for those that have.
    """
    async with deployment.postgres() as postgres, postgres.transaction():
        records = await postgres.fetch(
            "SELECT * FROM log_records WHERE appended_at > $1 ORDER BY appended_at", since
        )
        events = [event for record in records for event in Events.FromString(record["events"]).events][::-1]
        assert len(records) > 1
        remaining = iter(events)
        for record in records:
            await postgres.execute(
                "UPDATE log_records SET events = $3 WHERE partition = $1 AND last_offset = $2",
                record["partition"],
                record["last_offset"],
                Events(events=islice(remaining, record["size"])).SerializeToString(),
            )
        await log.append(postgres, 0, events)
    await deployment.client.drain()
