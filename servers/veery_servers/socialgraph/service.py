"""SocialGraph's public RPCs."""

from collections.abc import Callable
from typing import Any

from veery.api.socialgraph.v1 import socialgraph_pb2 as pb
from veery_mesh import InvalidArgument
from veery_servers import text
from veery_servers.events.writer import Writer
from veery_servers.inputs import limits, tokens
from veery_servers.node import Node
from veery_servers.socialgraph import queries
from veery_servers.socialgraph.draft import GraphChange, GraphDraft
from veery_servers.socialgraph.tables import BLOCKED_BY, BLOCKING, MUTING, REQUESTING, RETWEETS_OFF

_LONGEST_MUTED_WORD = 100
_LISTED = set(pb.Relation.values()) - {pb.RELATION_UNSPECIFIED, BLOCKED_BY}


class SocialGraph:
    descriptor = pb.DESCRIPTOR.services_by_name["SocialGraphService"]

    def __init__(self, node: Node, writer: Writer[GraphChange]) -> None:
        self._node = node
        self._caches = node.caches
        self._writer = writer

    async def follow(self, request: pb.FollowRequest) -> pb.FollowResponse:
        user, other = request.user_id, request.other_user_id

        async def prepare() -> GraphChange:
            await self._caches.active_user("user_id", user)
            followee = await self._caches.user("other_user_id", other)

            def apply(draft: GraphDraft) -> bytes:
                draft.follow(user, other, followee.versions[0] if followee.protected else 0)
                return pb.FollowResponse(pending=draft.has(user, REQUESTING, other)).SerializeToString()

            return GraphChange(apply, [(user, other)])

        response = pb.FollowResponse.FromString(await self._writer.write(user, request, prepare()))
        if response.pending:
            # The account may have turned public just too early to see this request.
            await self._node.peers.socialgraph.SettleRequests(pb.SettleRequestsRequest(user_id=other))
        return response

    async def unfollow(self, request: pb.UnfollowRequest) -> pb.UnfollowResponse:
        await self._change(request, GraphDraft.unfollow)
        return pb.UnfollowResponse()

    async def approve_follower(self, request: pb.ApproveFollowerRequest) -> pb.ApproveFollowerResponse:
        await self._change(request, GraphDraft.approve)
        return pb.ApproveFollowerResponse()

    async def remove_follower(self, request: pb.RemoveFollowerRequest) -> pb.RemoveFollowerResponse:
        await self._change(request, lambda draft, user, other: draft.unfollow(other, user))
        return pb.RemoveFollowerResponse()

    async def block(self, request: pb.BlockRequest) -> pb.BlockResponse:
        await self._change(request, GraphDraft.block, not_self="block")
        return pb.BlockResponse()

    async def unblock(self, request: pb.UnblockRequest) -> pb.UnblockResponse:
        await self._change(request, _setting(BLOCKING, False))
        return pb.UnblockResponse()

    async def mute(self, request: pb.MuteRequest) -> pb.MuteResponse:
        await self._change(request, _setting(MUTING, True), not_self="mute")
        return pb.MuteResponse()

    async def unmute(self, request: pb.UnmuteRequest) -> pb.UnmuteResponse:
        await self._change(request, _setting(MUTING, False))
        return pb.UnmuteResponse()

    async def set_retweets(self, request: pb.SetRetweetsRequest) -> pb.SetRetweetsResponse:
        not_self = "" if request.enabled else "turn off the retweets of"
        await self._change(request, _setting(RETWEETS_OFF, not request.enabled), not_self=not_self)
        return pb.SetRetweetsResponse()

    async def mute_word(self, request: pb.MuteWordRequest) -> pb.MuteWordResponse:
        await self._set_word(request, True)
        return pb.MuteWordResponse()

    async def unmute_word(self, request: pb.UnmuteWordRequest) -> pb.UnmuteWordResponse:
        await self._set_word(request, False)
        return pb.UnmuteWordResponse()

    async def list_muted_words(self, request: pb.ListMutedWordsRequest) -> pb.ListMutedWordsResponse:
        await self._caches.user("user_id", request.user_id)
        return pb.ListMutedWordsResponse(words=await queries.muted_words(self._node.db, request.user_id))

    async def list_related(self, request: pb.ListRelatedRequest) -> pb.ListRelatedResponse:
        if request.relation not in _LISTED:
            raise InvalidArgument("relation is not one that can be listed", "BAD_FIELD")
        size, query, after_id = (
            limits.page_size(request.page_size),
            f"{request.relation} {request.user_id}",
            0,
        )
        if request.page_token:
            after_id = int.from_bytes(tokens.unseal(query, request.page_token, "page_token")[:8], signed=True)
        await self._caches.user("user_id", request.user_id)
        ids = await queries.related(self._node.db, request.user_id, request.relation, after_id, size + 1)
        users = await self._caches.users.get_many(ids[:size])
        token = tokens.seal(query, ids[size - 1].to_bytes(8)) if len(ids) > size else ""
        # A deleted account's edges stay for a moment.
        return pb.ListRelatedResponse(users=[u.message() for u in users if u.id], next_page_token=token)

    async def _change(
        self, request: Any, change: Callable[[GraphDraft, int, int], None], *, not_self: str = ""
    ) -> None:
        user, other = request.user_id, request.other_user_id

        async def prepare() -> GraphChange:
            await self._caches.user("user_id", user)
            await self._caches.user("other_user_id", other)
            if not_self and user == other:
                raise InvalidArgument(f"user {user} cannot {not_self} themselves", "SELF_RELATION")
            return GraphChange(lambda draft: change(draft, user, other), [(user, other)])

        await self._writer.write(user, request, prepare())

    async def _set_word(self, request: pb.MuteWordRequest | pb.UnmuteWordRequest, muted: bool) -> None:
        user = request.user_id

        async def prepare() -> GraphChange:
            limits.check_string("word", request.word, _LONGEST_MUTED_WORD)
            if not (word := text.fold(request.word)):
                raise InvalidArgument("word is empty", "BAD_FIELD")
            limits.check_string("word", word, _LONGEST_MUTED_WORD)
            await self._caches.user("user_id", user)
            return GraphChange(
                lambda draft: draft.set_word(user, word, muted), [(user, user)], [(user, word)]
            )

        await self._writer.write(user, request, prepare())


def _setting(relation: int, present: bool) -> Callable[[GraphDraft, int, int], None]:
    return lambda draft, user, other: draft.set(user, relation, other, present)
