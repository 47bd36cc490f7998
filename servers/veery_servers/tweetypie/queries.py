"""Tweetypie's reads. Each is one statement, so that versions and rows come from one snapshot."""

from collections.abc import Sequence
from dataclasses import fields

from veery.api.tweetypie.v1 import tweetypie_pb2 as pb
from veery_servers.storage.database import Database
from veery_servers.storage.snowflake import NEWEST
from veery_servers.tweetypie.tables import (
    ENGAGEMENTS,
    LIVE,
    WITH_COUNTS,
    WITH_EXTRAS,
    TweetRow,
    joining,
    with_text,
)

MOST_ENGAGEMENTS_LOADED = 200

_TWEETS = joining(f"""
SELECT e.fields, c.likes, c.retweets, c.replies, c.quotes, c.version,
       {", ".join(f"t.{field.name}" for field in fields(TweetRow))}
FROM tweets t {WITH_EXTRAS} {WITH_COUNTS}
WHERE t.id = ANY($1)""")

_VERSIONS = "SELECT version, text, written_ms FROM tweet_versions WHERE tweet_id = $1 ORDER BY version"

_ENGAGEMENTS = f"""
SELECT a.id, a.engagements_version, e.*
FROM authors a, LATERAL (
    SELECT array_agg(tweet_id) FILTER (WHERE liked), array_agg(tweet_id) FILTER (WHERE retweet_id > 0),
           CASE WHEN count(*) = {MOST_ENGAGEMENTS_LOADED} THEN min(tweet_id) END
    FROM (SELECT * FROM engagements WHERE user_id = a.id
          ORDER BY tweet_id DESC LIMIT {MOST_ENGAGEMENTS_LOADED}) e
) e
WHERE a.id = ANY($1) AND a.engagements_version > 0"""

_RECENT_ENTRIES = """
SELECT id, entries_version, ARRAY(
    SELECT tweet_id FROM entries WHERE author_id = a.id ORDER BY tweet_id DESC LIMIT $2
)
FROM authors a WHERE id = ANY($1)"""

# Taking $3 entries from every author would read far more than it returns. A few ($4) from each give
# a cutoff that no wanted entry is below, and only authors who are still above it are read further.
_ENTRIES = """
WITH few AS MATERIALIZED (
    SELECT e.* FROM authors a, LATERAL (
        SELECT author_id, tweet_id, row_number() OVER (ORDER BY tweet_id DESC) AS place
        FROM entries WHERE author_id = a.id AND tweet_id < $2 ORDER BY tweet_id DESC LIMIT $4::bigint
    ) e
    WHERE a.id = ANY($1) ORDER BY tweet_id DESC LIMIT $3::bigint
), cutoff AS (
    SELECT CASE WHEN count(*) = $3 THEN min(tweet_id) ELSE 0 END AS id FROM few
), wanted AS (
    SELECT tweet_id, author_id FROM few
    UNION ALL
    SELECT e.* FROM authors a, LATERAL (
        SELECT tweet_id, author_id FROM entries
        WHERE author_id = a.id AND tweet_id < $2 AND tweet_id > (SELECT id FROM cutoff)
        ORDER BY tweet_id DESC LIMIT $3 - $4 OFFSET $4
    ) e
    WHERE a.id = ANY(ARRAY(SELECT author_id FROM few WHERE place = $4))
    ORDER BY tweet_id DESC LIMIT $3
)
SELECT array_agg(tweet_id), array_agg(author_id) FROM wanted"""

_MENTIONS = (
    "SELECT tweet_id FROM mentions WHERE user_id = $1 AND tweet_id < $2 ORDER BY tweet_id DESC LIMIT $3"
)
_REPLIES = (
    "SELECT tweet_id FROM replies WHERE conversation_id = $1 AND tweet_id > $2 ORDER BY tweet_id LIMIT $3"
)


async def tweets(db: Database, ids: Sequence[int]) -> list[pb.StoredTweet]:
    found = []
    records = await db.fetch(_TWEETS[db.sharded], ids)
    for extras, likes, retweets, replies, quotes, counts_version, *core in records:
        row = TweetRow(*core)
        # A deleted tweet's content goes into no cache.
        tweet = with_text(row.outline(extras or b""), row.text) if row.state == LIVE else row.outline()
        if counts_version:
            tweet.like_count, tweet.retweet_count = likes, retweets
            tweet.reply_count, tweet.quote_count = replies, quotes
        found.append(
            pb.StoredTweet(
                tweet=tweet,
                deleted=row.state != LIVE,
                quoted_author_id=row.quoted_author_id,
                revision=row.revision,
                counts_version=counts_version,
            )
        )
    return found


async def replaced_versions(db: Database, tweet_id: int) -> list[pb.TweetVersion]:
    versions = []
    for version, text, written_ms in await db.fetch(_VERSIONS, tweet_id):
        versions.append(pb.TweetVersion(version=version, text=text))
        versions[-1].written_at.FromMilliseconds(written_ms)
    return versions


async def newest_engagements(db: Database, user_ids: Sequence[int]) -> list[pb.Engagements]:
    found = {
        user_id: pb.Engagements(version=version, liked=liked, retweeted=retweeted, floor=floor)
        for user_id, version, liked, retweeted, floor in await db.fetch(_ENGAGEMENTS, user_ids)
    }
    return [found.get(user_id) or pb.Engagements() for user_id in user_ids]


async def engagements_of(db: Database, user_id: int, tweet_ids: Sequence[int]) -> pb.Engagements:
    rows = await ENGAGEMENTS.select(db, [(user_id, tweet_id) for tweet_id in tweet_ids])
    return pb.Engagements(
        liked=[row.tweet_id for row in rows if row.liked],
        retweeted=[row.tweet_id for row in rows if row.retweet_id],
    )


async def recent_entries(db: Database, author_ids: Sequence[int], limit: int) -> list[pb.RecentEntries]:
    found = {
        author_id: pb.RecentEntries(version=version, ids=ids)
        for author_id, version, ids in await db.fetch(_RECENT_ENTRIES, author_ids, limit)
    }
    return [found.get(author_id) or pb.RecentEntries() for author_id in author_ids]


async def entries(
    db: Database, author_ids: Sequence[int], before_id: int, limit: int
) -> pb.ListEntriesResponse:
    few = min(limit, 2 + 2 * limit // max(len(author_ids), 1))
    ((ids, authors),) = await db.fetch(_ENTRIES, author_ids, before_id or NEWEST, limit, few)
    return pb.ListEntriesResponse(ids=ids, author_ids=authors)


async def mentions(db: Database, user_id: int, before_id: int, limit: int) -> list[int]:
    return [tweet_id for (tweet_id,) in await db.fetch(_MENTIONS, user_id, before_id or NEWEST, limit)]


async def replies(db: Database, conversation_id: int, after_id: int, limit: int) -> list[int]:
    return [tweet_id for (tweet_id,) in await db.fetch(_REPLIES, conversation_id, after_id, limit)]
