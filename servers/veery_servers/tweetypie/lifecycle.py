"""A tweet's life, as changes to a draft: posted, edited, deleted, undeleted and purged."""

from collections.abc import Sequence

from veery.api.events.v1 import events_pb2 as events
from veery.api.types.v1.types_pb2 import Entity, Tweet
from veery_mesh import FailedPrecondition
from veery_servers.hydration.hydrator import no_such_tweet
from veery_servers.storage import snowflake
from veery_servers.tweetypie import tables
from veery_servers.tweetypie.draft import TweetDraft
from veery_servers.tweetypie.tables import DELETED, LIVE, PURGED, TweetRow

MAX_EDITS = 5
EDIT_MINUTES = 30
UNDELETE_DAYS = 10


def post(draft: TweetDraft, tweet: TweetRow, extras: Tweet | None = None) -> TweetRow:
    """Adds an entry. Unless it is imported, it gets its id and time here."""
    draft.check_not_erased(tweet.author_id)
    if not tweet.import_key:
        tweet.id = draft.mint()
        tweet.created_ms = snowflake.decode(tweet.id).unix_ms
    if tweet.reply_to_id:
        draft.replies.add(tables.ReplyRow(tweet.conversation_id, tweet.id))
    elif not tweet.retweet_of_id:
        tweet.conversation_id = tweet.id
    draft.tweets.add(tweet)
    if extras is not None or tweet.reply_to_id:
        _set_extras(draft, tweet, extras or Tweet(), set())
    _count_in_referred(draft, tweet, 1)
    draft.entries.add(tables.EntryRow(tweet.author_id, tweet.id))
    _tell_entries(draft, events.KIND_TWEET_POSTED, tweet)
    return tweet


def edit(draft: TweetDraft, tweet_id: int, text: str, entities: Sequence[Entity]) -> TweetRow:
    tweet, now_ms = draft.tweets[tweet_id], snowflake.now_ms()
    if tweet.state != LIVE:
        raise no_such_tweet("tweet_id", tweet_id)
    if tweet.retweet_of_id:
        raise FailedPrecondition("a retweet has no text to edit", "NOT_EDITABLE")
    if tweet.version > MAX_EDITS:
        raise FailedPrecondition(f"the tweet has had the limit of {MAX_EDITS} edits", "EDIT_LIMIT")
    if now_ms > tweet.created_ms + EDIT_MINUTES * 60_000:
        raise FailedPrecondition(f"a tweet can be edited for only {EDIT_MINUTES} minutes", "EDIT_WINDOW_OVER")
    extras = extras_of(draft, tweet_id)
    mentioned = _mentioned(tweet, extras)
    written_ms = extras.edited_at.ToMilliseconds() or tweet.created_ms
    draft.versions.add(tables.VersionRow(tweet_id, tweet.version, tweet.text, written_ms))
    del extras.entities[:]
    extras.entities.extend(entities)
    extras.edited_at.FromMilliseconds(now_ms)
    _set_extras(draft, tweet, extras, mentioned)
    tweet.text, tweet.version = text, tweet.version + 1
    return _revise(draft, tweet_id, events.KIND_TWEET_EDITED)


def delete(draft: TweetDraft, tweet_id: int) -> None:
    tweet = draft.tweets[tweet_id]
    if tweet.state == LIVE:
        tweet.state, tweet.deleted_ms = DELETED, snowflake.now_ms()
        _count_in_referred(draft, tweet, -1)
        _revise(draft, tweet_id, events.KIND_TWEET_DELETED)


def undelete(draft: TweetDraft, tweet_id: int) -> None:
    tweet = draft.tweets[tweet_id]
    if tweet.state == LIVE:
        return
    if tweet.retweet_of_id:
        raise FailedPrecondition("a retweet cannot be undeleted: retweet again", "NOT_RESTORABLE")
    if tweet.state == PURGED:
        raise FailedPrecondition("the tweet was purged", "NOT_RESTORABLE")
    if snowflake.now_ms() > tweet.deleted_ms + UNDELETE_DAYS * 86_400_000:
        raise FailedPrecondition(f"a tweet can be undeleted for only {UNDELETE_DAYS} days", "NOT_RESTORABLE")
    tweet.state, tweet.deleted_ms = LIVE, 0
    _count_in_referred(draft, tweet, 1)
    _revise(draft, tweet_id, events.KIND_TWEET_UNDELETED)


def purge(draft: TweetDraft, tweet_id: int) -> None:
    """Leaves a row of ids, so that the id is not used again and an import does not bring it back."""
    tweet = draft.tweets[tweet_id]
    if tweet.state == PURGED:
        return
    delete(draft, tweet_id)
    extras = extras_of(draft, tweet_id)
    for user_id in _mentioned(tweet, extras):
        draft.mentions.remove((user_id, tweet_id))
    for media_id in extras.media_ids:
        draft.purged_media.add(tables.AttachmentRow(media_id, tweet_id))
    for version in range(1, tweet.version):
        draft.versions.remove((tweet_id, version))
    draft.extras.remove(tweet_id)
    draft.replies.remove((tweet.conversation_id, tweet_id))
    draft.entries.remove((tweet.author_id, tweet_id))
    tweet.state, tweet.text = PURGED, ""
    _revise(draft, tweet_id, events.KIND_TWEET_PURGED)
    _tell_entries(draft, events.KIND_ENTRY_REMOVED, tweet)


def extras_of(draft: TweetDraft, tweet_id: int) -> Tweet:
    row = draft.extras.get(tweet_id)
    return Tweet.FromString(row.fields if row else b"")


def _set_extras(draft: TweetDraft, tweet: TweetRow, extras: Tweet, mentioned_before: set[int]) -> None:
    if fields := extras.SerializeToString():
        draft.extras.edit(tweet.id).fields = fields
    mentioned = _mentioned(tweet, extras)
    for user_id in mentioned_before - mentioned:
        draft.mentions.remove((user_id, tweet.id))
    for user_id in mentioned - mentioned_before:
        draft.mentions.add(tables.MentionRow(user_id, tweet.id))


def _mentioned(tweet: TweetRow, extras: Tweet) -> set[int]:
    users = {entity.user_id for entity in extras.entities} - {0}
    if tweet.reply_to_author_id not in (0, tweet.author_id):
        users.add(tweet.reply_to_author_id)
    return users


def _count_in_referred(draft: TweetDraft, tweet: TweetRow, step: int) -> None:
    if tweet.reply_to_id:
        draft.counts(tweet.reply_to_id).replies += step
    if tweet.quoted_id:
        draft.counts(tweet.quoted_id).quotes += step
    if tweet.retweet_of_id:
        draft.counts(tweet.retweet_of_id).retweets += step


def _revise(draft: TweetDraft, tweet_id: int, kind: events.Kind.ValueType) -> TweetRow:
    tweet = draft.tweets.edit(tweet_id)
    tweet.revision += 1
    draft.tell(kind, tweet.author_id, tweet_id, tweet.revision)
    return tweet


def _tell_entries(draft: TweetDraft, kind: events.Kind.ValueType, tweet: TweetRow) -> None:
    author = draft.authors.edit(tweet.author_id)
    author.entries_version += 1
    draft.tell(kind, author.id, tweet.id, author.entries_version)
