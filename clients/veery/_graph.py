"""The client's methods for the social graph."""

from collections.abc import AsyncGenerator

from veery._blocking import Blocking, blocking, iterating
from veery._connection import Connection, paged, request, walk, write
from veery.api.socialgraph.v1 import socialgraph_pb2 as pb
from veery.api.types.v1.types_pb2 import User

UserPage = pb.ListRelatedResponse


class Graph(Connection):
    async def follow(self, user: int, other: int, *, request_id: str | None = None) -> pb.FollowResponse:
        """Follows `other`. If they are protected it only asks to, and the result is `pending`."""
        sent = write(pb.FollowRequest, request_id, user_id=user, other_user_id=other)
        return await self._socialgraph.Follow(sent)

    async def unfollow(self, user: int, other: int, *, request_id: str | None = None) -> None:
        """Stops following `other`, or withdraws the request."""
        sent = write(pb.UnfollowRequest, request_id, user_id=user, other_user_id=other)
        await self._socialgraph.Unfollow(sent)

    async def approve_follower(self, user: int, other: int, *, request_id: str | None = None) -> None:
        """Turns `other`'s request into a follow."""
        sent = write(pb.ApproveFollowerRequest, request_id, user_id=user, other_user_id=other)
        await self._socialgraph.ApproveFollower(sent)

    async def remove_follower(self, user: int, other: int, *, request_id: str | None = None) -> None:
        """Ends `other`'s follow, or declines their request."""
        sent = write(pb.RemoveFollowerRequest, request_id, user_id=user, other_user_id=other)
        await self._socialgraph.RemoveFollower(sent)

    async def block(self, user: int, other: int, *, request_id: str | None = None) -> None:
        """Hides the two accounts from each other, and ends follows and requests both ways."""
        sent = write(pb.BlockRequest, request_id, user_id=user, other_user_id=other)
        await self._socialgraph.Block(sent)

    async def unblock(self, user: int, other: int, *, request_id: str | None = None) -> None:
        """Lifts a block. It restores nothing."""
        sent = write(pb.UnblockRequest, request_id, user_id=user, other_user_id=other)
        await self._socialgraph.Unblock(sent)

    async def mute(self, user: int, other: int, *, request_id: str | None = None) -> None:
        """Keeps `other` out of the user's feeds."""
        sent = write(pb.MuteRequest, request_id, user_id=user, other_user_id=other)
        await self._socialgraph.Mute(sent)

    async def unmute(self, user: int, other: int, *, request_id: str | None = None) -> None:
        """Lifts a mute."""
        sent = write(pb.UnmuteRequest, request_id, user_id=user, other_user_id=other)
        await self._socialgraph.Unmute(sent)

    async def set_retweets(
        self, user: int, other: int, enabled: bool, *, request_id: str | None = None
    ) -> None:
        """Turns `other`'s retweets on or off in the user's feed."""
        sent = write(pb.SetRetweetsRequest, request_id, user_id=user, other_user_id=other, enabled=enabled)
        await self._socialgraph.SetRetweets(sent)

    async def mute_word(self, user: int, word: str, *, request_id: str | None = None) -> None:
        """Keeps tweets that contain a word or phrase out of the user's feeds."""
        await self._socialgraph.MuteWord(write(pb.MuteWordRequest, request_id, user_id=user, word=word))

    async def unmute_word(self, user: int, word: str, *, request_id: str | None = None) -> None:
        """Lifts the mute of a word or phrase."""
        await self._socialgraph.UnmuteWord(write(pb.UnmuteWordRequest, request_id, user_id=user, word=word))

    async def muted_words(self, user: int) -> list[str]:
        """Lists the user's muted words, in lower case."""
        response = await self._socialgraph.ListMutedWords(request(pb.ListMutedWordsRequest, user_id=user))
        return list(response.words)

    async def followers(self, user: int, *, page_size: int = 20, page_token: str = "") -> UserPage:
        """Reads a page of the accounts that follow the user."""
        return await self._related(pb.RELATION_FOLLOWED_BY, user, page_size, page_token)

    async def following(self, user: int, *, page_size: int = 20, page_token: str = "") -> UserPage:
        """Reads a page of the accounts that the user follows."""
        return await self._related(pb.RELATION_FOLLOWING, user, page_size, page_token)

    async def follow_requests(self, user: int, *, page_size: int = 20, page_token: str = "") -> UserPage:
        """Reads a page of the accounts that wait for the user's approval."""
        return await self._related(pb.RELATION_REQUESTED_BY, user, page_size, page_token)

    async def blocks(self, user: int, *, page_size: int = 20, page_token: str = "") -> UserPage:
        """Reads a page of the accounts that the user has blocked."""
        return await self._related(pb.RELATION_BLOCKING, user, page_size, page_token)

    async def mutes(self, user: int, *, page_size: int = 20, page_token: str = "") -> UserPage:
        """Reads a page of the accounts that the user has muted."""
        return await self._related(pb.RELATION_MUTING, user, page_size, page_token)

    def iter_followers(self, user: int, *, page_size: int = 200) -> AsyncGenerator[User, None]:
        """Walks `followers` to its end."""
        return walk(lambda token: self.followers(user, page_size=page_size, page_token=token), "users")

    def iter_following(self, user: int, *, page_size: int = 200) -> AsyncGenerator[User, None]:
        """Walks `following` to its end."""
        return walk(lambda token: self.following(user, page_size=page_size, page_token=token), "users")

    def iter_follow_requests(self, user: int, *, page_size: int = 200) -> AsyncGenerator[User, None]:
        """Walks `follow_requests` to its end."""
        return walk(lambda token: self.follow_requests(user, page_size=page_size, page_token=token), "users")

    def iter_blocks(self, user: int, *, page_size: int = 200) -> AsyncGenerator[User, None]:
        """Walks `blocks` to its end."""
        return walk(lambda token: self.blocks(user, page_size=page_size, page_token=token), "users")

    def iter_mutes(self, user: int, *, page_size: int = 200) -> AsyncGenerator[User, None]:
        """Walks `mutes` to its end."""
        return walk(lambda token: self.mutes(user, page_size=page_size, page_token=token), "users")

    async def _related(self, relation: int, user: int, page_size: int, page_token: str) -> UserPage:
        sent = paged(pb.ListRelatedRequest, page_size, user_id=user, relation=relation, page_token=page_token)
        return await self._socialgraph.ListRelated(sent)


class BlockingGraph(Blocking):
    follow = blocking(Graph.follow)
    unfollow = blocking(Graph.unfollow)
    approve_follower = blocking(Graph.approve_follower)
    remove_follower = blocking(Graph.remove_follower)
    block = blocking(Graph.block)
    unblock = blocking(Graph.unblock)
    mute = blocking(Graph.mute)
    unmute = blocking(Graph.unmute)
    set_retweets = blocking(Graph.set_retweets)
    mute_word = blocking(Graph.mute_word)
    unmute_word = blocking(Graph.unmute_word)
    muted_words = blocking(Graph.muted_words)
    followers = blocking(Graph.followers)
    following = blocking(Graph.following)
    follow_requests = blocking(Graph.follow_requests)
    blocks = blocking(Graph.blocks)
    mutes = blocking(Graph.mutes)
    iter_followers = iterating(Graph.iter_followers)
    iter_following = iterating(Graph.iter_following)
    iter_follow_requests = iterating(Graph.iter_follow_requests)
    iter_blocks = iterating(Graph.iter_blocks)
    iter_mutes = iterating(Graph.iter_mutes)
