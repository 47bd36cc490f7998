"""Who posted and liked what. Rows come as one array a column, which costs far less than records."""

from typing import Any

from veery.api.tweetypie.v1 import activity_pb2 as pb
from veery.api.types.v1.types_pb2 import Tweet
from veery_servers.inputs.limits import check_columns, row_limit
from veery_servers.storage.database import Database
from veery_servers.storage.snowflake import NEWEST
from veery_servers.tweetypie.tables import ENGAGEMENTS, LIVE, WITH_EXTRAS, joining

_ENTRIES_LOOKED_AT = 20_000


def _outlines_where(condition: str) -> dict[bool, str]:
    return joining(f"""
SELECT array_agg(id) ids, array_agg(author_id) author_ids, array_agg(reply_to_id) reply_to_ids,
       array_agg(quoted_id) quoted_ids, array_agg(retweet_of_id) retweet_of_ids,
       array_agg(reply_to_author_id) reply_to_author_ids, array_agg(state <> {LIVE}) deleted,
       array_agg(fields) extras
FROM (SELECT t.*, e.fields FROM tweets t {WITH_EXTRAS} WHERE {condition}) t""")


_LIST_OUTLINES = _outlines_where(f"id < $1 AND id > $2 AND state = {LIVE} ORDER BY id DESC LIMIT $3")
_LOAD_OUTLINES = _outlines_where("id = ANY($1)")

_LIST_LIKES = """
SELECT array_agg(tweet_id) tweet_ids, array_agg(user_id) user_ids, array_agg(liked_ms) liked_ms
FROM (SELECT * FROM engagements WHERE liked AND (tweet_id, user_id) < ($1, $2) AND tweet_id > $3
      ORDER BY tweet_id DESC, user_id DESC LIMIT $4) e"""

_ENTRIES = f"""
SELECT entries_version, ARRAY(
    SELECT tweet_id FROM entries WHERE author_id = $1 AND tweet_id > $2
    ORDER BY tweet_id DESC LIMIT {_ENTRIES_LOOKED_AT}
)
FROM authors WHERE id = $1"""


class Activity:
    descriptor = pb.DESCRIPTOR.services_by_name["ActivityInternalService"]

    def __init__(self, db: Database) -> None:
        self._db = db

    async def list_outlines(self, request: pb.ListOutlinesRequest) -> pb.ListOutlinesResponse:
        bounds = request.before_id or NEWEST, request.above_id, row_limit(request.limit)
        return pb.ListOutlinesResponse(outlines=await self._outlines(_LIST_OUTLINES, *bounds))

    async def load_outlines(self, request: pb.LoadOutlinesRequest) -> pb.LoadOutlinesResponse:
        check_columns(ids=request.ids)
        return pb.LoadOutlinesResponse(outlines=await self._outlines(_LOAD_OUTLINES, request.ids[:]))

    async def list_likes(self, request: pb.ListLikesRequest) -> pb.ListLikesResponse:
        after = request.before_id or NEWEST, request.before_user_id
        (columns,) = await self._db.fetch(_LIST_LIKES, *after, request.above_id, row_limit(request.limit))
        return pb.ListLikesResponse(likes=pb.Likes(**columns))

    async def load_likes(self, request: pb.LoadLikesRequest) -> pb.LoadLikesResponse:
        check_columns(user_ids=request.user_ids, tweet_ids=request.tweet_ids)
        keys = set(zip(request.user_ids, request.tweet_ids, strict=True))
        rows = [row for row in await ENGAGEMENTS.select(self._db, keys) if row.liked]
        likes = pb.Likes(
            tweet_ids=[row.tweet_id for row in rows],
            user_ids=[row.user_id for row in rows],
            liked_ms=[row.liked_ms for row in rows],
        )
        return pb.LoadLikesResponse(likes=likes)

    async def load_answered(self, request: pb.LoadAnsweredRequest) -> pb.LoadAnsweredResponse:
        found = await self._db.fetch(_ENTRIES, request.user_id, request.above_id)
        version, ids = found[0] if found else (0, [])
        own = await self._outlines(_LOAD_OUTLINES, ids) if ids else pb.Outlines()
        return pb.LoadAnsweredResponse(version=version, tweet_ids={*own.reply_to_ids, *own.quoted_ids} - {0})

    async def _outlines(self, query: dict[bool, str], *arguments: Any) -> pb.Outlines:
        columns = dict((await self._db.fetch(query[self._db.sharded], *arguments))[0])
        extras = columns.pop("extras") or ()
        has_media = [bool(each and Tweet.FromString(each).media_ids) for each in extras]
        return pb.Outlines(**columns, has_media=has_media)
