"""The graph: each edge against its mirror, and requests against their accounts' protection."""

from functools import partial

from veery.api.events.v1.events_pb2 import KIND_FOLLOWERS_CHANGED, KIND_RELATIONS_CHANGED, Event
from veery.api.socialgraph.v1.socialgraph_pb2 import Relation, SettleRequestsRequest
from veery_servers.doctor.visit import Visit, lasting
from veery_servers.peers import Peers
from veery_servers.socialgraph.draft import MIRRORS
from veery_servers.socialgraph.tables import EDGES, NODES, REQUESTED_BY, EdgeKey, EdgeRow, NodeRow
from veery_servers.storage.long_transaction import long_transaction
from veery_servers.storage.rows import Rows
from veery_servers.storage.transaction import Transaction

_FOUND_AT_ONCE = 200_000
_MENDED_AT_ONCE = 250

_MIRRORED = " ".join(f"WHEN {mirror} THEN {relation}" for relation, mirror in MIRRORS.items())
_ONE_SIDED = f"""
SELECT * FROM (
    SELECT user_id, relation::int, other_id FROM graph_edges WHERE relation IN {tuple(MIRRORS)}
    UNION ALL SELECT other_id, CASE relation {_MIRRORED} END, user_id FROM graph_edges
    WHERE relation IN {tuple(MIRRORS.values())}
) ends WHERE (user_id, relation, other_id) > ($1, $2, $3)
GROUP BY 1, 2, 3 HAVING count(*) = 1 ORDER BY 1, 2, 3 LIMIT {_FOUND_AT_ONCE}"""

_ASKED = f"SELECT array_agg(DISTINCT user_id) FROM graph_edges WHERE relation = {REQUESTED_BY}"
_PUBLIC = "SELECT id, version FROM users WHERE id = ANY($1) AND NOT protected AND handle <> ''"


async def check_mirrors(visit: Visit) -> int:
    """The actor's edge is right, since the rules decide by it."""
    count, after = 0, (0, 0, 0)
    while True:
        suspects = await visit.scan(_ONE_SIDED, *after)
        for at in range(0, len(suspects), _MENDED_AT_ONCE):
            faults: list[EdgeKey] = []
            await visit.mend(partial(_mirror, suspects[at : at + _MENDED_AT_ONCE], faults, visit.repairs))
            for user, relation, other in faults:
                name = Relation.Name(Relation.ValueType(relation)).removeprefix("RELATION_").lower()
                visit.tell(f"user {user} {name} user {other} is stored at one end only")
            count += len(faults)
        if len(suspects) < _FOUND_AT_ONCE:
            return count
        after = suspects[-1]


async def check_requests(visit: Visit) -> int:
    """A crash can come between an account's turning public and the approval of those who wait."""

    async def look() -> list[tuple[int, int]]:
        async with long_transaction(visit.settings.postgres_url, snapshot=True) as connection:
            return list(map(tuple, await connection.fetch(_PUBLIC, await connection.fetchval(_ASKED))))

    faults = await lasting(await look(), look)
    for user_id, _ in faults:
        visit.tell(f"user {user_id} is public, and has requests waiting")
        if visit.repairs:
            await Peers(visit.client.channel).socialgraph.SettleRequests(
                SettleRequestsRequest(user_id=user_id)
            )
    return len(faults)


def revise_node(node: NodeRow) -> list[Event]:
    node.relations_version += 1
    node.followers_version += 1
    return [
        Event(kind=KIND_RELATIONS_CHANGED, user_id=node.id, version=node.relations_version),
        Event(kind=KIND_FOLLOWERS_CHANGED, user_id=node.id, version=node.followers_version),
    ]


async def _mirror(
    suspects: list[EdgeKey], faults: list[EdgeKey], repairs: bool, transaction: Transaction
) -> list[Event]:
    """Looks at the suspects again under their accounts' locks, and puts those that are wrong in `faults`."""
    nodes, edges = Rows(transaction, NODES), Rows(transaction, EDGES)
    mirrors = {
        (user, relation, other): (other, MIRRORS[relation], user) for user, relation, other in suspects
    }
    await nodes.load({each for user, _, other in suspects for each in (user, other)}, lock=True)
    await edges.load([*mirrors, *mirrors.values()])
    faults[:] = [key for key, mirror in mirrors.items() if (key in edges) != (mirror in edges)]
    if not repairs:
        return []
    for key in faults:
        if key in edges:
            edges.add(EdgeRow(*mirrors[key], edges[key].version))
        else:
            edges.remove(mirrors[key])
    events = [event for holder in {key[2] for key in faults} for event in revise_node(nodes.edit(holder))]
    await nodes.save()
    await edges.save()
    return events
