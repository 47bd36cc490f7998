"""Cached timelines against the entries in Postgres.

Entries are read first, and a timeline only once Fanout has delivered all of them. What it then lacks is
a fault unless it has been purged, or its author unfollowed or pulled, by the time of a last look.
"""

from collections.abc import Collection
from functools import partial
from itertools import pairwise

from veery.api.events.v1.events_pb2 import Event
from veery_servers.checkpoints.store import WHOLE, Checkpoint
from veery_servers.doctor.graph import revise_node
from veery_servers.doctor.visit import Visit
from veery_servers.events import log
from veery_servers.events.position import Position
from veery_servers.socialgraph import queries as graph
from veery_servers.socialgraph.tables import NODES
from veery_servers.storage.rows import Rows
from veery_servers.storage.transaction import Transaction
from veery_servers.tweetypie import queries as tweets
from veery_servers.tweetypie.tables import PURGED, TWEETS

# Postgres is asked for this many entries more than a timeline has.
_BEYOND = 100

_USERS = "SELECT id FROM users WHERE id > $1 ORDER BY id LIMIT 100"

# Ids and their authors.
_Entries = set[tuple[int, int]]


async def check(visit: Visit) -> int:
    count, users = 0, [0]
    while users := [user for (user,) in await visit.db.fetch(_USERS, users[-1])]:
        cached = await _read(visit, users, (await log.bounds(visit.db)).heads)
        if not cached:
            continue
        expected = {user: await _newest(visit, user, len(each.entries) // 2) for user, each in cached.items()}
        heads = (await log.bounds(visit.db)).heads
        await visit.wait_out_lease()
        await visit.client.drain()
        for user, checkpoint in (await _read(visit, list(cached), heads)).items():
            # With a fan-out limit of 0, nothing is delivered and no timeline is read.
            is_level = Position.unpack(checkpoint.position).covers(heads)
            if is_level and (fault := await _fault_of(visit, user, checkpoint, expected[user])):
                visit.tell(f"the timeline of user {user} {fault}")
                count += 1
                if visit.repairs:
                    await visit.checkpoints.forget(user)
                    await visit.mend(partial(_void_first_pages, user))
    return count


async def _void_first_pages(user: int, transaction: Transaction) -> list[Event]:
    """Servers remember the top of a timeline for as long as its user's relations keep their version."""
    nodes = Rows(transaction, NODES)
    await nodes.load([user], lock=True)
    events = revise_node(nodes.edit(user))
    await nodes.save()
    return events


async def _read(visit: Visit, users: list[int], like: Position) -> dict[int, Checkpoint]:
    found = await visit.checkpoints.read(users, [WHOLE] * len(users), like, renew=False)
    return {user: each for user, each in zip(users, found, strict=True) if each}


async def _newest(visit: Visit, user: int, count: int) -> _Entries:
    (relations,) = await graph.relations(visit.db, [user])
    authors = await _pushed(visit, [user, *relations.following])
    found = await tweets.entries(visit.db, list(authors), 0, count + _BEYOND)
    return set(zip(found.ids, found.author_ids, strict=True))


async def _fault_of(visit: Visit, user: int, checkpoint: Checkpoint, expected: _Entries) -> str | None:
    ids, authors = checkpoint.entries[::2].tolist(), checkpoint.entries[1::2].tolist()
    if any(earlier >= later for earlier, later in pairwise(ids)):
        return "is out of order"
    stored = set(zip(ids, authors, strict=True))
    lacking = {entry for entry in expected - stored if entry[0] > checkpoint.floor}
    rows = await TWEETS.select(visit.db, [id_ for id_, _ in lacking | (stored - expected)])
    if unknown := stored - expected - {(row.id, row.author_id) for row in rows}:
        return f"has an entry {max(unknown)[0]} that was never posted"
    if not lacking:
        return None
    (relations,) = await graph.relations(visit.db, [user])
    follows = zip(relations.following, relations.followed_at, strict=True)
    # Readers pull the accounts that they have followed since the timeline was built.
    pushed = await _pushed(visit, [user, *(each for each, at in follows if at <= checkpoint.follow_version)])
    for row in rows:
        if (row.id, row.author_id) in lacking and row.author_id in pushed and row.state != PURGED:
            return f"lacks entry {row.id}"
    return None


async def _pushed(visit: Visit, authors: Collection[int]) -> set[int]:
    return set(authors) - {node.id for node in await NODES.select(visit.db, authors) if node.pulled}
