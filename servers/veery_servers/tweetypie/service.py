"""Tweetypie's public RPCs."""

from collections.abc import Callable
from typing import Any

from veery.api.tweetypie.v1 import tweetypie_pb2 as pb
from veery.api.types.v1.types_pb2 import Item, Tweet
from veery_mesh import FailedPrecondition, PermissionDenied
from veery_servers.events.writer import Writer
from veery_servers.hydration import render
from veery_servers.hydration.records import TweetRecord
from veery_servers.node import Node
from veery_servers.storage.snowflake import now_ms
from veery_servers.tweetypie import content, engagement, lifecycle
from veery_servers.tweetypie.attachments import Attachments, check_unused
from veery_servers.tweetypie.draft import TweetChange, TweetDraft
from veery_servers.tweetypie.reads import TweetReads
from veery_servers.tweetypie.tables import AttachmentRow, TweetRow, with_text

# What a tweet's row does not tell: its counts, and whether its author may still see what it quotes.
_AS_SHOWN = ("like_count", "retweet_count", "reply_count", "quote_count", "quoted_id")


class Tweetypie(TweetReads):
    descriptor = pb.DESCRIPTOR.services_by_name["TweetypieService"]

    def __init__(self, node: Node, writer: Writer[TweetChange]) -> None:
        super().__init__(node)
        self._writer = writer
        self.attachments = Attachments(node)
        node.keep_running(self.attachments.keep_erasing())

    async def post(self, request: pb.PostRequest) -> pb.PostResponse:
        outline = await self._writer.write(request.user_id, request, self._prepare_post(request))
        tweet = with_text(Tweet.FromString(outline), request.text)
        if request.metadata:
            tweet.metadata.update(request.metadata)
        if request.media_ids:
            tweet.media.extend((await self._own(request.user_id, tweet.id)).message().media)
        return pb.PostResponse(tweet=tweet)

    async def edit(self, request: pb.EditRequest) -> pb.EditResponse:
        user_id, tweet_id = request.user_id, request.tweet_id

        async def prepare() -> TweetChange:
            await self._node.caches.active_user("user_id", user_id)
            has_media = bool((await self._own(user_id, tweet_id)).message().media_ids)
            content.check_text(request.text, self._node.settings.text_limit, has_media=has_media)
            (entities,) = await content.entities_of([request.text], self._node.peers)
            ((author, (candidate,)),) = await self._node.hydrator.hydrate([user_id], [[tweet_id]])
            shown = Item.FromString(render.item(author, candidate)).tweet

            def apply(draft: TweetDraft) -> bytes:
                tweet = _outline(draft, lifecycle.edit(draft, tweet_id, request.text, entities))
                for field in _AS_SHOWN:
                    setattr(tweet, field, getattr(shown, field))
                return tweet.SerializeToString()

            return TweetChange(apply, [user_id], [tweet_id])

        tweet = Tweet.FromString(await self._writer.write(user_id, request, prepare()))
        stored = (await self._own(user_id, tweet_id)).message()
        tweet.MergeFrom(Tweet(metadata=stored.metadata, media=stored.media))
        return pb.EditResponse(tweet=with_text(tweet, request.text))

    async def delete_tweet(self, request: pb.DeleteTweetRequest) -> pb.DeleteTweetResponse:
        await self._change_own(request, lifecycle.delete, undoes_retweet=True)
        return pb.DeleteTweetResponse()

    async def undelete_tweet(self, request: pb.UndeleteTweetRequest) -> pb.UndeleteTweetResponse:
        await self._change_own(request, lifecycle.undelete, undoes_retweet=False)
        return pb.UndeleteTweetResponse()

    async def purge_tweet(self, request: pb.PurgeTweetRequest) -> pb.PurgeTweetResponse:
        media_ids: list[int] = []

        def purge(draft: TweetDraft, tweet_id: int) -> None:
            media_ids[:] = lifecycle.extras_of(draft, tweet_id).media_ids
            lifecycle.purge(draft, tweet_id)

        await self._change_own(request, purge, undoes_retweet=True)
        await self.attachments.erase_purged(media_ids)
        return pb.PurgeTweetResponse()

    async def retweet(self, request: pb.RetweetRequest) -> pb.RetweetResponse:
        def apply(draft: TweetDraft, user_id: int, tweet_id: int) -> bytes:
            return _outline(draft, engagement.retweet(draft, user_id, tweet_id)).SerializeToString()

        return pb.RetweetResponse(
            tweet=Tweet.FromString(await self._engage(request, apply, public_only=True))
        )

    async def unretweet(self, request: pb.UnretweetRequest) -> pb.UnretweetResponse:
        await self._disengage(request, engagement.unretweet)
        return pb.UnretweetResponse()

    async def like(self, request: pb.LikeRequest) -> pb.LikeResponse:
        def apply(draft: TweetDraft, user_id: int, tweet_id: int) -> None:
            engagement.set_liked(draft, user_id, tweet_id, True, now_ms())

        await self._engage(request, apply, public_only=False)
        return pb.LikeResponse()

    async def unlike(self, request: pb.UnlikeRequest) -> pb.UnlikeResponse:
        def apply(draft: TweetDraft, user_id: int, tweet_id: int) -> None:
            engagement.set_liked(draft, user_id, tweet_id, False)

        await self._disengage(request, apply)
        return pb.UnlikeResponse()

    async def _prepare_post(self, request: pb.PostRequest) -> TweetChange:
        node, user_id, media_ids = self._node, request.user_id, tuple(request.media_ids)
        content.check_text(request.text, node.settings.text_limit, has_media=bool(media_ids))
        content.check_metadata(request.metadata)
        await node.caches.active_user("user_id", user_id)
        row = TweetRow(0, user_id, text=request.text)
        if request.reply_to_id:
            parent = (await node.hydrator.visible(user_id, "reply_to_id", request.reply_to_id)).tweet
            row.reply_to_id, row.reply_to_author_id = parent.id, parent.author_id
            row.conversation_id = parent.message().conversation_id
        if request.quoted_id:
            quoted = (await node.hydrator.visible(user_id, "quoted_id", request.quoted_id)).tweet
            row.quoted_id, row.quoted_author_id = quoted.id, quoted.author_id
        (entities,) = await content.entities_of([request.text], node.peers)
        extras = None
        if entities or request.metadata or media_ids:
            # Descriptions never change, so they are stored with the tweet and reads need not ask Media.
            media = await self.attachments.uploads(user_id, media_ids) if media_ids else ()
            extras = Tweet(entities=entities, metadata=request.metadata, media_ids=media_ids, media=media)

        def apply(draft: TweetDraft) -> bytes:
            check_unused(draft, media_ids)
            lifecycle.post(draft, row, extras)
            for media_id in media_ids:
                draft.attachments.add(AttachmentRow(media_id, row.id))
            return _outline(draft, row).SerializeToString()

        return TweetChange(apply, [user_id], referred=(row.reply_to_id, row.quoted_id), media=media_ids)

    async def _own(self, user_id: int, tweet_id: int) -> TweetRecord:
        await self._node.caches.user("user_id", user_id)
        tweet = await self._node.caches.tweets.get(tweet_id)
        if tweet.author_id != user_id:
            await self._node.hydrator.visible(user_id, "tweet_id", tweet_id)
            raise PermissionDenied(f"tweet {tweet_id} is not user {user_id}'s", "NOT_AUTHOR")
        return tweet

    async def _change_own(
        self, request: Any, change: Callable[[TweetDraft, int], None], *, undoes_retweet: bool
    ) -> None:
        user_id, tweet_id = request.user_id, request.tweet_id

        async def prepare() -> TweetChange:
            tweet = (await self._own(user_id, tweet_id)).message()
            original = tweet.retweet_of_id

            def apply(draft: TweetDraft) -> None:
                if original and undoes_retweet:
                    engagement.unretweet(draft, user_id, original, only=tweet_id)
                change(draft, tweet_id)

            referred = tweet.reply_to_id, tweet.quoted_id, original
            return TweetChange(
                apply, [user_id], [tweet_id], [(user_id, original)] if original else [], referred
            )

        await self._writer.write(user_id, request, prepare())

    async def _engage(
        self, request: Any, change: Callable[[TweetDraft, int, int], bytes | None], *, public_only: bool
    ) -> bytes:
        async def prepare() -> TweetChange:
            await self._node.caches.active_user("user_id", request.user_id)
            seen = await self._node.hydrator.visible(request.user_id, "tweet_id", request.tweet_id)
            if public_only and seen.author.protected:
                raise FailedPrecondition("a protected account's tweets cannot be retweeted", "PROTECTED")
            return _engaging(change, request.user_id, seen.tweet.id)

        return await self._writer.write(request.user_id, request, prepare())

    async def _disengage(self, request: Any, change: Callable[[TweetDraft, int, int], None]) -> None:
        """Undoing is always allowed, and tells nothing of whether the tweet exists."""

        async def prepare() -> TweetChange:
            await self._node.caches.user("user_id", request.user_id)
            tweet = await self._node.caches.tweets.get(request.tweet_id)
            return _engaging(change, request.user_id, tweet.retweet_of_id or tweet.id)

        await self._writer.write(request.user_id, request, prepare())


def _engaging(
    change: Callable[[TweetDraft, int, int], bytes | None], user_id: int, tweet_id: int
) -> TweetChange:
    return TweetChange(
        lambda draft: change(draft, user_id, tweet_id), [user_id], (), [(user_id, tweet_id)], [tweet_id]
    )


def _outline(draft: TweetDraft, row: TweetRow) -> Tweet:
    """The tweet without what its author wrote, which a replayed request brings again."""
    extras = draft.extras.get(row.id)
    tweet = row.outline(extras.fields if extras else b"")
    tweet.ClearField("metadata")
    tweet.ClearField("media")
    return tweet
