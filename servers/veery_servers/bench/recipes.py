"""For each public RPC, a request that makes it do real work, and how to tell that it did."""

from collections.abc import Awaitable, Callable
from typing import Any, NamedTuple

from veery.api.ranker.v1.ranker_pb2 import SIGNAL_KIND_CLICK, SIGNAL_KIND_IMPRESSION
from veery.api.socialgraph.v1.socialgraph_pb2 import RELATION_FOLLOWED_BY
from veery_servers.bench.network import handle_of
from veery_servers.bench.plan import PAGE_SIZE
from veery_servers.bench.scenes import Scene, picture

Fields = dict[str, Any]
Step = Callable[[Scene], Awaitable[Any]]

BATCH_SIZE = 10


class Recipe(NamedTuple):
    fields: Callable[[Scene], Fields] = lambda _: {}
    # Whether a response is right. Without it, each call has to add to the event log instead.
    shows: Callable[[Scene, Any], object] | None = None
    # Neither is measured.
    before: Step | None = None
    after: Step | None = None
    # `before` runs once, and every call gets its result.
    shared: bool = False
    # Waits for work that goes on after the response, which is charged to the call.
    until: Step | None = None
    # Fewer calls, of one that is slow or has a limit.
    most: int = 1_000


def _pair(s: Scene) -> Fields:
    return {"user_id": s.user, "other_user_id": s.author}


def _engaging(s: Scene) -> Fields:
    return {"user_id": s.user, "tweet_id": s.tweet}


def _own_tweet(s: Scene) -> Fields:
    return {"user_id": s.author, "tweet_id": s.made}


def _word(s: Scene) -> Fields:
    return {"user_id": s.user, "word": s.name}


def _upload(s: Scene) -> Fields:
    return {"user_id": s.author, "media_id": s.made}


def _media(s: Scene) -> Fields:
    return {"viewer_id": s.user, "media_id": s.made}


def _page(s: Scene, **fields: Any) -> Fields:
    return {"viewer_id": s.user, "page_size": PAGE_SIZE} | fields


def _has_items(_: Scene, response: Any) -> bool:
    return bool(response.page.items) and not response.page.degraded


def _signals(s: Scene) -> Fields:
    seen = [{"tweet_id": tweet, "kind": SIGNAL_KIND_IMPRESSION} for tweet in s.tweets]
    return {"user_id": s.user, "signals": [*seen, {"tweet_id": s.tweet, "kind": SIGNAL_KIND_CLICK}]}


def _on_author(method: str) -> Step:
    return lambda s: getattr(s.v, method)(s.user, s.author)


def _on_tweet(method: str) -> Step:
    return lambda s: getattr(s.v, method)(s.user, s.tweet)


# `BatchX` is made of `X`'s recipe. Reads come first, while the network is as it was generated.
RECIPES = {
    "GetHome": Recipe(_page, _has_items),
    "GetUserTimeline": Recipe(lambda s: _page(s, author_id=s.author), _has_items),
    "GetTweets": Recipe(
        lambda s: {"viewer_id": s.user, "ids": [s.tweet, *s.tweets[1:]]},
        lambda s, r: [item.id for item in r.items] == [s.tweet, *s.tweets[1:]],
    ),
    "GetUser": Recipe(lambda s: {"id": s.author}, lambda s, r: r.user.handle == handle_of(s.author)),
    "Search": Recipe(lambda s: _page(s, query=" ".join(s.text.split()[:2])), _has_items),
    "SearchUsers": Recipe(
        lambda s: {"viewer_id": s.user, "prefix": handle_of(s.author)[:6]}, lambda _, r: r.users
    ),
    "GetIndexStatus": Recipe(shows=lambda _, r: r.partitions),
    "ListRelated": Recipe(
        lambda s: {"user_id": s.author, "relation": RELATION_FOLLOWED_BY},
        lambda _, r: r.users,
        _on_author("follow"),
    ),
    "Explain": Recipe(_engaging, lambda _, r: r.summary),
    "GetForYou": Recipe(_page, _has_items, most=5),
    "GetMentions": Recipe(lambda s: _page(s, viewer_id=s.author), _has_items, Scene.reply),
    "GetConversation": Recipe(lambda s: _page(s, tweet_id=s.tweet), _has_items, Scene.reply),
    "PollHome": Recipe(lambda s: _page(s, poll_token=s.made), _has_items, Scene.token_before_news),
    "WatchHome": Recipe(
        lambda s: {"viewer_id": s.user, "poll_token": s.made}, _has_items, Scene.token_before_news
    ),
    "StreamEvents": Recipe(shows=lambda _, r: r.resume_token),
    "Drain": Recipe(shows=lambda *_: True),
    "GetTrends": Recipe(shows=lambda _, r: r.trends, before=Scene.start_trend, shared=True),
    "GetEditHistory": Recipe(
        lambda s: {"viewer_id": s.user, "tweet_id": s.made},
        lambda _, r: len(r.versions) == 2,
        Scene.edited_tweet,
    ),
    "Post": Recipe(lambda s: {"user_id": s.author, "text": s.text}, lambda s, r: r.tweet.text == s.text),
    "Edit": Recipe(
        lambda s: _own_tweet(s) | {"text": s.name}, lambda _, r: r.tweet.version == 2, Scene.new_tweet
    ),
    "DeleteTweet": Recipe(_own_tweet, before=Scene.new_tweet),
    "UndeleteTweet": Recipe(_own_tweet, before=Scene.deleted_tweet),
    "PurgeTweet": Recipe(_own_tweet, before=Scene.new_tweet),
    "Like": Recipe(_engaging, before=_on_tweet("unlike")),
    "Unlike": Recipe(_engaging, before=_on_tweet("like")),
    "Retweet": Recipe(_engaging, before=_on_tweet("unretweet")),
    "Unretweet": Recipe(_engaging, before=_on_tweet("retweet")),
    "Follow": Recipe(_pair, before=_on_author("unfollow")),
    "Unfollow": Recipe(_pair, before=_on_author("follow")),
    "ApproveFollower": Recipe(
        lambda s: {"user_id": s.made, "other_user_id": s.user}, before=Scene.asked_account
    ),
    "RemoveFollower": Recipe(
        lambda s: {"user_id": s.author, "other_user_id": s.user}, before=_on_author("follow")
    ),
    "Block": Recipe(_pair, after=_on_author("unblock")),
    "Unblock": Recipe(_pair, before=_on_author("block")),
    "Mute": Recipe(_pair, after=_on_author("unmute")),
    "Unmute": Recipe(_pair, before=_on_author("mute")),
    "SetRetweets": Recipe(_pair, after=lambda s: s.v.set_retweets(s.user, s.author, True)),
    "MuteWord": Recipe(_word),
    "UnmuteWord": Recipe(_word, before=lambda s: s.v.mute_word(s.user, s.name)),
    "ListMutedWords": Recipe(
        lambda s: {"user_id": s.user}, lambda s, r: s.name in r.words, lambda s: s.v.mute_word(s.user, s.name)
    ),
    "CreateUser": Recipe(lambda s: {"handle": s.name}, lambda s, r: r.user.handle == s.name),
    "UpdateUser": Recipe(
        lambda s: {"user_id": s.author, "display_name": s.name}, lambda s, r: r.user.display_name == s.name
    ),
    "SetSuspended": Recipe(lambda s: {"user_id": s.made, "suspended": True}, before=Scene.new_user),
    "DeleteUser": Recipe(
        lambda s: {"user_id": s.made}, before=Scene.new_user, until=Scene.until_erased, most=3
    ),
    "GetErasure": Recipe(
        lambda s: {"user_id": s.made}, lambda _, r: r.erasure.done, Scene.erased_user, shared=True
    ),
    "CreateToken": Recipe(lambda s: {"user_id": s.author}, lambda _, r: r.token),
    "RevokeTokens": Recipe(lambda s: {"user_id": s.author}),
    "RotateSigningKey": Recipe(most=5),
    "StartUpload": Recipe(lambda s: {"user_id": s.author}, lambda _, r: r.media_id),
    "AppendUpload": Recipe(lambda s: _upload(s) | {"data": picture()}, lambda *_: True, Scene.started_upload),
    "FinishUpload": Recipe(_upload, lambda _, r: r.media.width == 640, Scene.sent_upload, most=3),
    "GetMedia": Recipe(_media, lambda s, r: r.media.id == s.made, Scene.posted_media, shared=True),
    "ReadMedia": Recipe(
        _media, lambda _, r: len(r.piece.data) == r.piece.size > 0, Scene.posted_media, shared=True
    ),
    "RecordSignals": Recipe(_signals),
    "SetPromotion": Recipe(
        lambda s: {"tweet_id": s.made, "seconds": 3_600},
        before=Scene.new_tweet,
        after=lambda s: s.v.unpromote(s.made),
        most=20,
    ),
    "ListPromotions": Recipe(
        shows=lambda _, r: r.promotions, before=lambda s: s.v.promote(s.tweet), shared=True
    ),
    "StreamTrainingData": Recipe(shows=lambda _, r: r.followers, most=1),
    "Reindex": Recipe(until=Scene.until_indexed, most=1),
}
