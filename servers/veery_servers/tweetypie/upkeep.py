"""Purges tweets that can no longer be undeleted, and starts the chores that no one server owns."""

from functools import partial

from veery_servers.events.writer import Writer
from veery_servers.housekeeping import retention, rounds
from veery_servers.node import Node
from veery_servers.storage.database import Database
from veery_servers.tweetypie import lifecycle
from veery_servers.tweetypie.draft import TweetChange, TweetDraft
from veery_servers.tweetypie.tables import DELETED

# Their authors cannot write until the batch commits, and Fanout takes each out of its timelines.
_TWEETS_AT_ONCE = 50

_EXPIRED = f"""
SELECT id, author_id, deleted_ms FROM tweets
WHERE state = {DELETED} AND deleted_ms < {retention.NOW_MS} - $1
ORDER BY deleted_ms LIMIT {_TWEETS_AT_ONCE}"""


def keep_house(node: Node, writer: Writer[TweetChange]) -> None:
    chores = retention.chores(node) | {"deleted_tweets": partial(_purge_expired, node.db, writer)}
    for name, chore in chores.items():
        node.keep_running(rounds.repeat(name, chore, node.settings.housekeeping_interval))


async def _purge_expired(db: Database, writer: Writer[TweetChange]) -> int:
    expired = await db.fetch(_EXPIRED, lifecycle.UNDELETE_DAYS * 86_400_000)
    if not expired:
        return 0

    def apply(draft: TweetDraft) -> bytes:
        purged = 0
        for tweet_id, _, deleted_ms in expired:
            tweet = draft.tweets[tweet_id]
            # It was read without its author's lock, and may have been undeleted or purged since.
            if (tweet.state, tweet.deleted_ms) == (DELETED, deleted_ms):
                lifecycle.purge(draft, tweet_id)
                purged += 1
        return b"%d" % purged

    authors, ids = {row["author_id"] for row in expired}, [row["id"] for row in expired]
    return int(await writer.write_bulk(TweetChange(apply, authors, ids)))
