"""SocialGraph's reads. Each is one statement, so that versions and edges come from one snapshot."""

from collections.abc import Sequence

from veery.api.socialgraph.v1 import socialgraph_pb2 as pb
from veery_servers.socialgraph.tables import (
    BLOCKED_BY,
    BLOCKING,
    FOLLOWED_BY,
    FOLLOWING,
    MUTING,
    RETWEETS_OFF,
)
from veery_servers.storage.database import Database

MOST_RESTRICTIONS_LOADED = 1_000

_RESTRICTIONS = f"({BLOCKING}, {BLOCKED_BY}, {MUTING}, {RETWEETS_OFF})"

_RELATIONS = f"""
SELECT n.id, n.relations_version, f.ids, f.versions, r.ids, r.relations,
       ARRAY(SELECT word FROM muted_words WHERE user_id = n.id AND n.muted_words > 0 ORDER BY word)
FROM graph_nodes n,
LATERAL (
    SELECT array_agg(other_id) ids, array_agg(version) versions
    FROM (SELECT * FROM graph_edges WHERE user_id = n.id AND relation = {FOLLOWING} ORDER BY other_id) e
) f,
LATERAL (
    SELECT array_agg(other_id) ids, array_agg(relation) relations
    FROM (SELECT * FROM graph_edges WHERE user_id = n.id AND relation IN {_RESTRICTIONS}
          LIMIT {MOST_RESTRICTIONS_LOADED + 1}) e
) r
WHERE n.id = ANY($1)"""

_RESTRICTIONS_OF = f"""
SELECT other_id, relation FROM graph_edges
WHERE user_id = $1 AND relation IN {_RESTRICTIONS} AND other_id = ANY($2)"""

_AUDIENCES = f"""
SELECT id, followers_version, pulled OR followers > $2, ARRAY(
    SELECT other_id FROM graph_edges
    WHERE user_id = n.id AND relation = {FOLLOWED_BY} AND NOT n.pulled AND n.followers <= $2
)
FROM graph_nodes n WHERE id = ANY($1)"""

_RELATED = """
SELECT other_id FROM graph_edges WHERE user_id = $1 AND relation = $2 AND other_id > $3
ORDER BY other_id LIMIT $4"""

_PULLED = "SELECT id FROM graph_nodes WHERE pulled AND id > $1 ORDER BY id LIMIT $2"
_WORDS = "SELECT word FROM muted_words WHERE user_id = $1 ORDER BY word"


async def relations(db: Database, user_ids: Sequence[int]) -> list[pb.StoredRelations]:
    found = {}
    for user_id, version, following, followed_at, others, kinds, words in await db.fetch(
        _RELATIONS, user_ids
    ):
        stored = pb.StoredRelations(
            version=version, following=following, followed_at=followed_at, muted_words=words
        )
        stored.many_restrictions = len(others or ()) > MOST_RESTRICTIONS_LOADED
        if others and not stored.many_restrictions:
            stored.restrictions.extend(map(_restriction, others, kinds))
        found[user_id] = stored
    return [found.get(user_id) or pb.StoredRelations() for user_id in user_ids]


async def restrictions(db: Database, user_id: int, other_ids: Sequence[int]) -> list[pb.Restriction]:
    return [_restriction(*row) for row in await db.fetch(_RESTRICTIONS_OF, user_id, other_ids)]


async def audiences(db: Database, author_ids: Sequence[int], fanout_limit: int) -> list[pb.Audience]:
    found = {
        author_id: pb.Audience(version=version, pulled=pulled, followers=followers)
        for author_id, version, pulled, followers in await db.fetch(_AUDIENCES, author_ids, fanout_limit)
    }
    return [found.get(author_id) or pb.Audience() for author_id in author_ids]


async def related(db: Database, user_id: int, relation: int, after_id: int, limit: int) -> list[int]:
    return [other_id for (other_id,) in await db.fetch(_RELATED, user_id, relation, after_id, limit)]


async def pulled(db: Database, after_id: int, limit: int) -> list[int]:
    return [author_id for (author_id,) in await db.fetch(_PULLED, after_id, limit)]


async def muted_words(db: Database, user_id: int) -> list[str]:
    return [word for (word,) in await db.fetch(_WORDS, user_id)]


def _restriction(other_id: int, relation: pb.Relation.ValueType) -> pb.Restriction:
    return pb.Restriction(other_user_id=other_id, relation=relation)
