"""The client's methods for feeds."""

from collections.abc import AsyncGenerator, AsyncIterable
from contextlib import aclosing

from veery._blocking import Blocking, blocking, iterating
from veery._connection import Connection, paged, request, walk
from veery.api.home_mixer.v1 import home_mixer_pb2 as pb
from veery.api.types.v1.types_pb2 import Item, Page


class Feeds(Connection):
    async def home(self, viewer: int, *, page_size: int = 20, page_token: str = "") -> Page:
        """Reads a page of the Following feed, newest first."""
        sent = paged(pb.GetHomeRequest, page_size, viewer_id=viewer, page_token=page_token)
        return (await self._home_mixer.GetHome(sent)).page

    async def user_timeline(
        self, viewer: int, author: int, *, page_size: int = 20, page_token: str = ""
    ) -> Page:
        """Reads a page of one account's entries, newest first."""
        sent = paged(
            pb.GetUserTimelineRequest, page_size, viewer_id=viewer, author_id=author, page_token=page_token
        )
        return (await self._home_mixer.GetUserTimeline(sent)).page

    async def mentions(self, viewer: int, *, page_size: int = 20, page_token: str = "") -> Page:
        """Reads a page of the tweets that mention or reply to the viewer, newest first."""
        sent = paged(pb.GetMentionsRequest, page_size, viewer_id=viewer, page_token=page_token)
        return (await self._home_mixer.GetMentions(sent)).page

    async def conversation(
        self, viewer: int, tweet: int, *, page_size: int = 20, page_token: str = ""
    ) -> Page:
        """Reads a page of the thread that a tweet belongs to, oldest first."""
        sent = paged(
            pb.GetConversationRequest, page_size, viewer_id=viewer, tweet_id=tweet, page_token=page_token
        )
        return (await self._home_mixer.GetConversation(sent)).page

    def iter_home(self, viewer: int, *, page_size: int = 100) -> AsyncGenerator[Item, None]:
        """Walks `home` to its end."""
        return walk(lambda token: self.home(viewer, page_size=page_size, page_token=token), "items")

    def iter_user_timeline(
        self, viewer: int, author: int, *, page_size: int = 100
    ) -> AsyncGenerator[Item, None]:
        """Walks `user_timeline` to its end."""
        return walk(
            lambda token: self.user_timeline(viewer, author, page_size=page_size, page_token=token), "items"
        )

    def iter_mentions(self, viewer: int, *, page_size: int = 100) -> AsyncGenerator[Item, None]:
        """Walks `mentions` to its end."""
        return walk(lambda token: self.mentions(viewer, page_size=page_size, page_token=token), "items")

    def iter_conversation(
        self, viewer: int, tweet: int, *, page_size: int = 100
    ) -> AsyncGenerator[Item, None]:
        """Walks `conversation` to its end."""
        return walk(
            lambda token: self.conversation(viewer, tweet, page_size=page_size, page_token=token), "items"
        )

    async def poll_home(self, viewer: int, poll_token: str, *, page_size: int = 200) -> Page:
        """Reads what was posted after a page's `poll_token`. Call again until a page is empty."""
        sent = paged(pb.PollHomeRequest, page_size, viewer_id=viewer, poll_token=poll_token)
        return (await self._home_mixer.PollHome(sent)).page

    async def watch_home(self, viewer: int, poll_token: str = "") -> AsyncGenerator[Page, None]:
        """Yields pages of new entries as they are posted, from `poll_token` or from now on."""

        def open_at(token: str) -> AsyncIterable[pb.WatchHomeResponse]:
            return self._home_mixer.WatchHome(
                request(pb.WatchHomeRequest, viewer_id=viewer, poll_token=token)
            )

        async with aclosing(self._resuming(open_at, poll_token, lambda last: last.page.poll_token)) as stream:
            async for response in stream:
                if response.page.items:
                    yield response.page

    async def explain(self, user: int, tweet: int, *, for_you: bool = False) -> pb.ExplainResponse:
        """Tells an operator why an entry is or is not in a user's Following feed, or their For You."""
        sent = request(pb.ExplainRequest, user_id=user, tweet_id=tweet, for_you=for_you)
        return await self._home_mixer.Explain(sent)


class BlockingFeeds(Blocking):
    home = blocking(Feeds.home)
    user_timeline = blocking(Feeds.user_timeline)
    mentions = blocking(Feeds.mentions)
    conversation = blocking(Feeds.conversation)
    iter_home = iterating(Feeds.iter_home)
    iter_user_timeline = iterating(Feeds.iter_user_timeline)
    iter_mentions = iterating(Feeds.iter_mentions)
    iter_conversation = iterating(Feeds.iter_conversation)
    poll_home = blocking(Feeds.poll_home)
    watch_home = iterating(Feeds.watch_home)
    explain = blocking(Feeds.explain)
