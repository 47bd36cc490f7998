"""Imports of tweets and likes. They are history, so they may refer to tweets that are now hidden."""

from collections.abc import Sequence

from veery.api.tweetypie.v1 import tweetypie_pb2 as pb
from veery.api.types.v1.types_pb2 import Entity, Tweet
from veery_mesh import AlreadyExists, Error, InvalidArgument
from veery_servers.hydration.caches import no_such_user
from veery_servers.inputs import limits
from veery_servers.inputs.imports import LONGEST_IMPORTED_TEXT, report_on, unknown_users
from veery_servers.node import Node
from veery_servers.storage.snowflake import first_id_at, now_ms
from veery_servers.tweetypie import content, engagement, lifecycle
from veery_servers.tweetypie.draft import TweetChange, TweetDraft
from veery_servers.tweetypie.placing import Arrival, Name, Placer, ids_of, name_in, no_such_name, stored_name
from veery_servers.tweetypie.tables import PURGED, NameRow, TweetRow

# A tweet from the future would sit at the top of every feed until then.
_CLOCK_SKEW_MS = 2_000

_ORIGINALS = f"""
SELECT id, CASE retweet_of_id WHEN 0 THEN id ELSE retweet_of_id END FROM tweets
WHERE id = ANY($1) AND state <> {PURGED}"""


async def prepare_tweets(node: Node, request: pb.ImportTweetsRequest) -> TweetChange:
    await node.reads.give_way()
    arrivals = _arrivals(request)
    unknown = await unknown_users(node.peers.gizmoduck, request, set(request.authors[:]))
    latest_ms = now_ms() + _CLOCK_SKEW_MS
    for arrival in arrivals:
        try:
            _check(arrival, unknown, latest_ms)
        except Error as refusal:
            arrival.refusal = refusal
    await Placer(node.db, request).place([each for each in arrivals if not each.refusal])
    texts = ["" if each.refusal else each.tweet.text for each in arrivals]
    entities = await content.entities_of(texts, node.peers)
    await node.reads.give_way()

    def apply(draft: TweetDraft) -> bytes:
        # Rows of this request that others refer to, and that turn out to be refused.
        lost: set[int] = set()

        def add(arrival: Arrival, found: Sequence[Entity]) -> bool:
            if arrival.refusal:
                raise arrival.refusal
            try:
                for target in arrival.targets:
                    if id(target) in lost:
                        raise InvalidArgument("it refers to a row that was refused", "TWEET_NOT_FOUND")
                return _add(draft, arrival, found)
            except Error:
                lost.add(id(arrival.tweet))
                raise

        return report_on(zip(arrivals, entities, strict=True), add, dry_run=request.dry_run)

    rows = [each.tweet for each in arrivals if not each.refusal]
    linked = [each.tweet for each in arrivals if each.links and not each.refusal]
    return TweetChange(
        apply,
        users={row.author_id for row in rows},
        tweets=[row.id for row in rows],
        engagements=[(row.author_id, row.retweet_of_id) for row in linked if row.retweet_of_id],
        referred={key for row in linked for key in (row.reply_to_id, row.quoted_id, row.retweet_of_id)},
        imported=True,
        names=[stored_name(each.external_id) for each in arrivals if each.external_id],
    )


async def prepare_likes(node: Node, request: pb.ImportLikesRequest) -> TweetChange:
    names: Sequence[Name] = request.external_tweets or request.tweets
    limits.check_columns(users=request.users, tweets=names, created_ms=request.created_ms)
    unknown = await unknown_users(node.peers.gizmoduck, request, set(request.users[:]))
    named = await ids_of(node.db, request.external_tweets)
    ids = [named.get(name, 0) for name in request.external_tweets] or request.tweets[:]
    originals: dict[int, int] = dict(map(tuple, await node.db.fetch(_ORIGINALS, list(set(ids)))))
    rows = list(zip(request.users, ids, names, request.created_ms, strict=True))
    latest_ms = now_ms() + _CLOCK_SKEW_MS

    def apply(draft: TweetDraft) -> bytes:
        def add(user_id: int, tweet_id: int, name: Name, created_ms: int) -> bool:
            _check_time(created_ms, latest_ms)
            if user_id in unknown:
                raise no_such_user("user", user_id)
            if tweet_id not in originals:
                raise no_such_name("tweet", name)
            return engagement.set_liked(draft, user_id, originals[tweet_id], True, created_ms)

        return report_on(rows, add, dry_run=request.dry_run)

    keys = [(user_id, originals[tweet_id]) for user_id, tweet_id, *_ in rows if tweet_id in originals]
    return TweetChange(apply, request.users, (), keys, originals.values(), imported=True)


def _arrivals(request: pb.ImportTweetsRequest) -> list[Arrival]:
    external_ids = request.external_ids or [""] * len(request.ids)
    limits.check_columns(
        authors=request.authors,
        texts=request.texts,
        created_ms=request.created_ms,
        ids=request.ids,
        external_ids=external_ids,
    )
    rows = map(TweetRow, request.ids[:], request.authors[:], request.created_ms[:], request.texts[:])
    arrivals = list(map(Arrival, rows, external_ids))
    for links in request.links:
        if not 0 <= links.row < len(arrivals):
            raise InvalidArgument(f"links: there is no row {links.row}", "BAD_FIELD")
        arrivals[links.row].links = links
    return arrivals


def _check(arrival: Arrival, unknown: set[int], latest_ms: int) -> None:
    row, links = arrival.tweet, arrival.links
    if links and name_in(links.retweet_of):
        if len(arrival.wanted()) > 1 or links.reply_to_author:
            raise InvalidArgument("a retweet cannot also be a reply or a quote", "BAD_FIELD")
    elif not row.text.strip():
        raise InvalidArgument("text is empty", "BAD_TEXT")
    limits.check_string("text", row.text, LONGEST_IMPORTED_TEXT)
    _check_time(row.created_ms, latest_ms)
    if row.id:
        _check_id("id", row.id, latest_ms)
    if links:
        # It may be kept without its tweet, and ids that are minted later come after it.
        _check_id("reply_to", links.reply_to.id, latest_ms)
        if (row.id or None) in (wanted := arrival.wanted()) or arrival.external_id in wanted:
            raise InvalidArgument("a tweet cannot refer to itself", "BAD_FIELD")
    if row.author_id in unknown:
        raise no_such_user("author", row.author_id)


def _check_id(field: str, tweet_id: int, latest_ms: int) -> None:
    if tweet_id < 0:
        raise InvalidArgument(f"{field} must be positive", "BAD_FIELD")
    if tweet_id >= first_id_at(latest_ms + 1):
        raise InvalidArgument(f"the time in {field} is in the future", "BAD_TIME")


def _check_time(unix_ms: int, latest_ms: int) -> None:
    if unix_ms > latest_ms:
        raise InvalidArgument("created_at is in the future", "BAD_TIME")
    if unix_ms < 0:
        raise InvalidArgument("created_at is before 1970", "BAD_TIME")


def _add(draft: TweetDraft, arrival: Arrival, entities: Sequence[Entity]) -> bool:
    """Tells whether it was new."""
    row = arrival.tweet
    if stored := draft.tweets.get(row.id):
        if stored.import_key != row.import_key and not _is_same(stored, row):
            taken = "its external id" if arrival.external_id else f"id {row.id}"
            raise AlreadyExists(f"{taken} belongs to another tweet", "ID_TAKEN")
        added = False
    elif row.retweet_of_id:
        # An account has one retweet of a tweet, so this may give an earlier one.
        stored = engagement.retweet(draft, row.author_id, row.retweet_of_id, row)
        added = stored is row
    else:
        stored, added = lifecycle.post(draft, row, Tweet(entities=entities) if entities else None), True
    if arrival.external_id and (name := stored_name(arrival.external_id)) not in draft.names:
        draft.names.add(NameRow(name, stored.id))
    return added


def _is_same(existing: TweetRow, row: TweetRow) -> bool:
    text_has_changed = existing.version > 1 or existing.state == PURGED
    same_entry = (existing.author_id, existing.retweet_of_id) == (row.author_id, row.retweet_of_id)
    return same_entry and (text_has_changed or existing.text == row.text)
