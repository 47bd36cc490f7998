"""A large batch of follows takes a shorter way than a small one, to the same end."""

import random

from veery.api.gizmoduck.v1.gizmoduck_pb2 import ImportUsersRequest
from veery.api.socialgraph.v1.socialgraph_pb2 import ImportFollowsRequest
from veery_servers.peers import Peers

USERS = range(1, 61)
EDGES = "SELECT user_id, relation, other_id FROM graph_edges ORDER BY 1, 2, 3"
NODES = "SELECT id, followers, following, requesting FROM graph_nodes ORDER BY id"
MISDATED = """
SELECT FROM graph_edges JOIN graph_nodes ON id = CASE relation WHEN 1 THEN user_id ELSE other_id END
WHERE relation IN (1, 2) AND version NOT BETWEEN 1 AND relations_version"""


async def outcome(site, batch_rows):
    v, peers, rng = site.client, Peers(site.client.channel), random.Random(1)
    protected = [user <= 20 for user in USERS]
    await peers.gizmoduck.ImportUsers(ImportUsersRequest(ids=USERS, handles=[""] * 60, protected=protected))
    pairs = [(rng.choice(USERS), rng.choice(USERS)) for _ in range(700)]
    for at, (user, other) in enumerate(pairs[:18]):
        if user != other:
            await (v.follow if at < 12 else v.block)(*((user, other) if at % 3 else (other, user)))
    # As if its deletion had come after the import found it there.
    await site.sql("UPDATE graph_nodes SET erased = true WHERE id = $1", pairs[0][0])
    added, causes = 0, {}
    for at in range(0, len(pairs), batch_rows):
        followers, followees = zip(*pairs[at : at + batch_rows], strict=True)
        request = ImportFollowsRequest(followers=followers, followees=followees)
        report = (await peers.socialgraph.ImportFollows(request)).report
        added += report.added
        causes |= {at + row: failure.reason for row, failure in report.failures.items()}
    assert not await site.sql(MISDATED)
    return added, causes, list(map(tuple, await site.sql(EDGES))), list(map(tuple, await site.sql(NODES)))


async def test_the_rules_hold_in_bulk(deploy):
    small, large = [await outcome(await deploy(follow_limit=14), rows) for rows in (100, 700)]
    assert set(small[1].values()) == {"BLOCKED", "FOLLOW_LIMIT", "SELF_RELATION"}
    assert large == small
