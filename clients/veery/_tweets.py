"""The client's methods for tweets."""

from collections.abc import Iterable, Mapping

from veery._blocking import Blocking, blocking
from veery._connection import Connection, repeatable, request, write
from veery.api.tweetypie.v1 import tweetypie_pb2 as pb
from veery.api.types.v1.types_pb2 import Item, Tweet


class Tweets(Connection):
    async def post(
        self,
        user: int,
        text: str = "",
        *,
        reply_to: int | None = None,
        quote: int | None = None,
        media_ids: Iterable[int] | None = None,
        metadata: Mapping[str, str] | None = None,
        request_id: str | None = None,
    ) -> Tweet:
        """Posts a tweet. It is durable, and in every follower's feed, when this returns.

        `media_ids` names up to four of the user's own uploads. With them, the text may be empty.
        """
        sent = write(
            pb.PostRequest,
            request_id,
            user_id=user,
            text=text,
            reply_to_id=reply_to,
            quoted_id=quote,
            media_ids=repeatable(media_ids),
            metadata=metadata,
        )
        return (await self._tweetypie.Post(sent)).tweet

    async def edit(self, user: int, tweet: int, text: str, *, request_id: str | None = None) -> Tweet:
        """Replaces a tweet's text and keeps its id: at most 5 times, within 30 minutes of posting."""
        sent = write(pb.EditRequest, request_id, user_id=user, tweet_id=tweet, text=text)
        return (await self._tweetypie.Edit(sent)).tweet

    async def retweet(self, user: int, tweet: int, *, request_id: str | None = None) -> Tweet:
        """Retweets, and returns the retweet, which has its own id."""
        sent = write(pb.RetweetRequest, request_id, user_id=user, tweet_id=tweet)
        return (await self._tweetypie.Retweet(sent)).tweet

    async def unretweet(self, user: int, tweet: int, *, request_id: str | None = None) -> None:
        """Undoes the user's retweet of a tweet."""
        sent = write(pb.UnretweetRequest, request_id, user_id=user, tweet_id=tweet)
        await self._tweetypie.Unretweet(sent)

    async def like(self, user: int, tweet: int, *, request_id: str | None = None) -> None:
        """Likes a tweet."""
        sent = write(pb.LikeRequest, request_id, user_id=user, tweet_id=tweet)
        await self._tweetypie.Like(sent)

    async def unlike(self, user: int, tweet: int, *, request_id: str | None = None) -> None:
        """Undoes a like."""
        sent = write(pb.UnlikeRequest, request_id, user_id=user, tweet_id=tweet)
        await self._tweetypie.Unlike(sent)

    async def delete_tweet(self, user: int, tweet: int, *, request_id: str | None = None) -> None:
        """Hides the user's own tweet. It can be undeleted for 10 days."""
        sent = write(pb.DeleteTweetRequest, request_id, user_id=user, tweet_id=tweet)
        await self._tweetypie.DeleteTweet(sent)

    async def undelete_tweet(self, user: int, tweet: int, *, request_id: str | None = None) -> None:
        """Brings back a deleted tweet, with its likes and retweets."""
        sent = write(pb.UndeleteTweetRequest, request_id, user_id=user, tweet_id=tweet)
        await self._tweetypie.UndeleteTweet(sent)

    async def purge_tweet(self, user: int, tweet: int, *, request_id: str | None = None) -> None:
        """Erases the text, history, metadata and media of `user`'s tweet for good."""
        sent = write(pb.PurgeTweetRequest, request_id, user_id=user, tweet_id=tweet)
        await self._tweetypie.PurgeTweet(sent)

    async def get_tweets(self, viewer: int, ids: Iterable[int]) -> list[Tweet | None]:
        """Reads tweets in the order asked, with None for one that the viewer cannot see."""
        items = await self.get_items(viewer, ids)
        return [None if item is None else item.retweet if item.retweet.id else item.tweet for item in items]

    async def get_items(self, viewer: int, ids: Iterable[int]) -> list[Item | None]:
        """Like `get_tweets`, with each tweet's author, quote and viewer flags, as a feed has them."""
        response = await self._tweetypie.GetTweets(
            request(pb.GetTweetsRequest, viewer_id=viewer, ids=repeatable(ids))
        )
        return [item if item.id else None for item in response.items]

    async def edit_history(self, viewer: int, tweet: int) -> list[pb.TweetVersion]:
        """Reads every version of a tweet's text, oldest first."""
        sent = request(pb.GetEditHistoryRequest, viewer_id=viewer, tweet_id=tweet)
        return list((await self._tweetypie.GetEditHistory(sent)).versions)


class BlockingTweets(Blocking):
    post = blocking(Tweets.post)
    edit = blocking(Tweets.edit)
    retweet = blocking(Tweets.retweet)
    unretweet = blocking(Tweets.unretweet)
    like = blocking(Tweets.like)
    unlike = blocking(Tweets.unlike)
    delete_tweet = blocking(Tweets.delete_tweet)
    undelete_tweet = blocking(Tweets.undelete_tweet)
    purge_tweet = blocking(Tweets.purge_tweet)
    get_tweets = blocking(Tweets.get_tweets)
    get_items = blocking(Tweets.get_items)
    edit_history = blocking(Tweets.edit_history)
