"""Likes and retweets, as changes to a draft. `tweet_id` is always an original's."""

from veery.api.events.v1 import events_pb2 as events
from veery_servers.tweetypie import lifecycle
from veery_servers.tweetypie.draft import TweetDraft
from veery_servers.tweetypie.tables import EngagementRow, TweetRow


def set_liked(draft: TweetDraft, user_id: int, tweet_id: int, liked: bool, at_ms: int = 0) -> bool:
    """Tells whether anything changed."""
    if _current(draft, user_id, tweet_id).liked == liked:
        return False
    if liked:
        draft.check_not_erased(user_id)
    engagement = draft.engagements.edit((user_id, tweet_id))
    engagement.liked, engagement.liked_ms = liked, at_ms
    draft.counts(tweet_id).likes += 1 if liked else -1
    _changed(draft, engagement, events.KIND_LIKED if liked else events.KIND_UNLIKED)
    return True


def retweet(draft: TweetDraft, user_id: int, tweet_id: int, imported: TweetRow | None = None) -> TweetRow:
    draft.check_not_erased(user_id)
    engagement = draft.engagements.edit((user_id, tweet_id))
    if not engagement.retweet_id:
        entry = imported or TweetRow(0, user_id, retweet_of_id=tweet_id)
        engagement.retweet_id = lifecycle.post(draft, entry).id
        _changed(draft, engagement, events.KIND_RETWEETED)
    return draft.tweets[engagement.retweet_id]


def unretweet(draft: TweetDraft, user_id: int, tweet_id: int, *, only: int = 0) -> None:
    """With `only`, leaves alone a retweet that has another id: the user has retweeted again since."""
    retweet_id = _current(draft, user_id, tweet_id).retweet_id
    if retweet_id and only in (0, retweet_id):
        lifecycle.delete(draft, retweet_id)
        engagement = draft.engagements.edit((user_id, tweet_id))
        engagement.retweet_id = 0
        _changed(draft, engagement, events.KIND_UNRETWEETED)


def _current(draft: TweetDraft, user_id: int, tweet_id: int) -> EngagementRow:
    return draft.engagements.get((user_id, tweet_id)) or EngagementRow(user_id, tweet_id)


def _changed(draft: TweetDraft, engagement: EngagementRow, kind: events.Kind.ValueType) -> None:
    if not engagement.liked and not engagement.retweet_id:
        draft.engagements.remove((engagement.user_id, engagement.tweet_id))
    user = draft.authors.edit(engagement.user_id)
    user.engagements_version += 1
    draft.tell(kind, user.id, engagement.tweet_id, user.engagements_version)
