"""Imports of tweets and likes.

An imported tweet without an id of its own gets one from its time, with low bits from a hash of its
row. If another tweet has that id, it tries the next of a fixed series. So a second import of the
row walks the same series, and finds itself.
"""

import hashlib
from collections.abc import Iterable

from veery.api.gizmoduck.v1.gizmoduck_pb2 import FindUnknownUsersRequest
from veery.api.tweetypie.v1 import tweetypie_pb2 as pb
from veery.api.types.v1.types_pb2 import Tweet
from veery_mesh import AlreadyExists, InvalidArgument, NotFound
from veery_servers.hydration.caches import no_such_user
from veery_servers.inputs import limits
from veery_servers.inputs.imports import report_on
from veery_servers.node import Node
from veery_servers.storage.database import Database
from veery_servers.storage.snowflake import TIME_SHIFT, decode, first_id_at, now_ms
from veery_servers.tweetypie import content, engagement, lifecycle
from veery_servers.tweetypie.draft import TweetChange, TweetDraft
from veery_servers.tweetypie.tables import PURGED, TweetRow

LONGEST_IMPORTED_TEXT = 100_000
# A tweet from the future would sit at the top of every feed until then.
_CLOCK_SKEW_MS = 2_000
# Times before the Snowflake epoch take the ids of its first 82 minutes.
_OLD_TIME_SHIFT = 4
_ATTEMPTS_PER_ROOM = 4

_IMPORT_KEYS = "SELECT id, import_key FROM tweets WHERE id = ANY($1)"
_ORIGINALS = f"""
SELECT id, CASE retweet_of_id WHEN 0 THEN id ELSE retweet_of_id END FROM tweets
WHERE id = ANY($1) AND state <> {PURGED}"""


async def prepare_tweets(node: Node, request: pb.ImportTweetsRequest) -> TweetChange:
    limits.check_columns(
        authors=request.authors, texts=request.texts, created_ms=request.created_ms, ids=request.ids
    )
    unknown = await _unknown_users(node, request.authors)
    rows = list(map(TweetRow, request.ids, request.authors, request.created_ms, request.texts))
    refusals = {}
    for index, row in enumerate(rows):
        try:
            _check(row, unknown)
        except (InvalidArgument, NotFound) as refusal:
            refusals[index] = refusal
        else:
            row.import_key = _hash(f"{row.author_id} {row.created_ms} {row.text}") or 1
    accepted = [row for row in rows if row.import_key]
    await _assign_ids(node.db, accepted)
    entities = await content.entities_of([row.text if row.import_key else "" for row in rows], node.peers)

    def apply(draft: TweetDraft) -> bytes:
        def add(index: int, row: TweetRow) -> bool:
            if index in refusals:
                raise refusals[index]
            if existing := draft.tweets.get(row.id):
                if existing.import_key != row.import_key and not _is_same(existing, row):
                    raise AlreadyExists(f"id {row.id} belongs to another tweet", "ID_TAKEN")
                return False
            lifecycle.post(draft, row, Tweet(entities=entities[index]) if entities[index] else None)
            return True

        return report_on(enumerate(rows), add)

    return TweetChange(
        apply, {row.author_id for row in accepted}, [row.id for row in accepted], imported=True
    )


async def prepare_likes(node: Node, request: pb.ImportLikesRequest) -> TweetChange:
    limits.check_columns(users=request.users, tweets=request.tweets, created_ms=request.created_ms)
    unknown = await _unknown_users(node, request.users)
    originals: dict[int, int] = dict(map(tuple, await node.db.fetch(_ORIGINALS, list(set(request.tweets)))))
    rows = list(zip(request.users, request.tweets, request.created_ms, strict=True))

    def apply(draft: TweetDraft) -> bytes:
        def add(user_id: int, tweet_id: int, created_ms: int) -> bool:
            _check_time("created_at", created_ms)
            if user_id in unknown:
                raise no_such_user("user", user_id)
            if tweet_id not in originals:
                raise NotFound(f"tweet: there is no tweet {tweet_id}", "TWEET_NOT_FOUND")
            return engagement.set_liked(draft, user_id, originals[tweet_id], True, created_ms)

        return report_on(rows, add)

    keys = [(user_id, originals[tweet_id]) for user_id, tweet_id, _ in rows if tweet_id in originals]
    return TweetChange(apply, request.users, (), keys, originals.values(), imported=True)


async def _unknown_users(node: Node, ids: Iterable[int]) -> set[int]:
    return set((await node.peers.gizmoduck.FindUnknownUsers(FindUnknownUsersRequest(ids=set(ids)))).ids)


def _check(row: TweetRow, unknown_users: set[int]) -> None:
    if not row.text.strip():
        raise InvalidArgument("text is empty", "BAD_TEXT")
    limits.check_string("text", row.text, LONGEST_IMPORTED_TEXT)
    _check_time("created_at", row.created_ms)
    if row.id < 0:
        raise InvalidArgument("id must be positive", "BAD_FIELD")
    _check_time("the time in id", decode(row.id).unix_ms)
    if row.author_id in unknown_users:
        raise no_such_user("author", row.author_id)


def _check_time(field: str, unix_ms: int) -> None:
    if unix_ms > now_ms() + _CLOCK_SKEW_MS:
        raise InvalidArgument(f"{field} is in the future", "BAD_TIME")
    if unix_ms < 0:
        raise InvalidArgument(f"{field} is before 1970", "BAD_TIME")


def _is_same(existing: TweetRow, row: TweetRow) -> bool:
    text_has_changed = existing.version > 1 or existing.state == PURGED
    return existing.author_id == row.author_id and (text_has_changed or existing.text == row.text)


async def _assign_ids(db: Database, rows: list[TweetRow]) -> None:
    holders = {row.id: row.import_key for row in rows if row.id}
    waiting, attempt = [row for row in rows if not row.id], 0
    while waiting:
        for row in waiting:
            row.id = _id_for(row, attempt)
        holders.update(map(tuple, await db.fetch(_IMPORT_KEYS, [row.id for row in waiting])))
        waiting = [row for row in waiting if holders.setdefault(row.id, row.import_key) != row.import_key]
        attempt += 1


def _id_for(row: TweetRow, attempt: int) -> int:
    first, room = first_id_at(row.created_ms), 1 << TIME_SHIFT
    if first < (old := 1 + (row.created_ms << _OLD_TIME_SHIFT)):
        first, room = old, 1 << _OLD_TIME_SHIFT
    # When one millisecond is crowded, as it is if times are only dates, ids spill into the next ones.
    # The room grows slowly, so that it fills up before a tweet is put among later ones.
    room <<= attempt // _ATTEMPTS_PER_ROOM
    return first + (_hash(f"{row.import_key} {attempt}") if attempt else row.import_key) % room


def _hash(text: str) -> int:
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=8).digest(), signed=True)
