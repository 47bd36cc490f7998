"""Purges a deleted account's tweets and retweets, and takes back its likes."""

from veery.api.tweetypie.v1 import erasure_pb2 as pb
from veery_servers.events.writer import Writer
from veery_servers.node import Node
from veery_servers.storage.erasing import delete_some
from veery_servers.tweetypie import engagement, lifecycle
from veery_servers.tweetypie.draft import TweetChange, TweetDraft
from veery_servers.tweetypie.tables import TWEETS

# Nobody can like or answer the tweets that they refer to until the batch commits.
_AT_ONCE = 500

_ENTRIES = "SELECT tweet_id FROM entries WHERE author_id = $1 ORDER BY tweet_id DESC LIMIT $2"
_LIKES = "SELECT tweet_id FROM engagements WHERE user_id = $1 AND liked LIMIT $2"


class TweetErasure:
    descriptor = pb.DESCRIPTOR.services_by_name["TweetypieErasureInternalService"]

    def __init__(self, node: Node, writer: Writer[TweetChange]) -> None:
        self._node = node
        self._db = node.db
        self._writer = writer

    async def erase_tweets(self, request: pb.EraseTweetsRequest) -> pb.EraseTweetsResponse:
        user_id = request.user_id
        await self._node.caches.check_deleted(user_id)

        def mark(draft: TweetDraft) -> None:
            draft.authors.edit(user_id).erased = True

        await self._writer.write_bulk(TweetChange(mark, [user_id]))
        return pb.EraseTweetsResponse(
            erased=await self._purge_some(user_id)
            or await self._unlike_some(user_id)
            or await delete_some(self._db, "mentions", "tweet_id", user_id)
        )

    async def _purge_some(self, user_id: int) -> int:
        ids = [tweet_id for (tweet_id,) in await self._db.fetch(_ENTRIES, user_id, _AT_ONCE)]
        # What a tweet refers to never changes, so it needs no lock.
        tweets = await TWEETS.select(self._db, ids)

        def apply(draft: TweetDraft) -> None:
            for tweet in tweets:
                if tweet.retweet_of_id:
                    engagement.unretweet(draft, user_id, tweet.retweet_of_id, only=tweet.id)
                lifecycle.purge(draft, tweet.id)
            # An entry that damage had left without its tweet would otherwise be found for ever.
            for tweet_id in ids:
                draft.entries.remove((user_id, tweet_id))

        if ids:
            retweeted = [(user_id, tweet.retweet_of_id) for tweet in tweets if tweet.retweet_of_id]
            referred = {each for t in tweets for each in (t.reply_to_id, t.quoted_id, t.retweet_of_id)}
            await self._writer.write_bulk(TweetChange(apply, [user_id], ids, retweeted, referred))
        return len(ids)

    async def _unlike_some(self, user_id: int) -> int:
        ids = [tweet_id for (tweet_id,) in await self._db.fetch(_LIKES, user_id, _AT_ONCE)]

        def apply(draft: TweetDraft) -> None:
            for tweet_id in ids:
                engagement.set_liked(draft, user_id, tweet_id, False)

        if ids:
            await self._writer.write_bulk(
                TweetChange(apply, [user_id], (), [(user_id, each) for each in ids], ids)
            )
        return len(ids)
