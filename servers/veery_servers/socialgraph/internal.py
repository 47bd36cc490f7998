"""SocialGraph's internal RPCs."""

import asyncio
from collections.abc import Callable
from functools import partial
from typing import Any

from veery.api.socialgraph.v1 import socialgraph_pb2 as pb
from veery.api.types.v1.types_pb2 import ImportReport
from veery_mesh import InvalidArgument
from veery_servers.events.writer import Writer
from veery_servers.hydration.caches import no_such_user
from veery_servers.inputs import limits
from veery_servers.inputs.imports import report_of, report_on, unknown_users
from veery_servers.node import Node
from veery_servers.socialgraph import queries
from veery_servers.socialgraph.draft import GraphChange, GraphDraft
from veery_servers.socialgraph.tables import BLOCKING, MUTING, NODES, REQUESTED_BY, NodeRow

_APPROVED_AT_ONCE = 1_000
# A larger transaction is cheaper for each row, but keeps this process from its reads for longer.
_IMPORTED_BETWEEN_READS = 8_000
_WORTH_ADDING_AT_ONCE = 500


class SocialGraphInternal:
    descriptor = pb.DESCRIPTOR.services_by_name["SocialGraphInternalService"]

    def __init__(self, node: Node, writer: Writer[GraphChange]) -> None:
        self._node = node
        self._db = node.db
        self._writer = writer
        self._settling = asyncio.Lock()

    async def load_relations(self, request: pb.LoadRelationsRequest) -> pb.LoadRelationsResponse:
        return pb.LoadRelationsResponse(relations=await queries.relations(self._db, list(request.user_ids)))

    async def load_restrictions(self, request: pb.LoadRestrictionsRequest) -> pb.LoadRestrictionsResponse:
        found = await queries.restrictions(self._db, request.user_id, list(request.other_user_ids))
        return pb.LoadRestrictionsResponse(restrictions=found)

    async def load_counts(self, request: pb.LoadCountsRequest) -> pb.LoadCountsResponse:
        found = {node.id: node for node in await NODES.select(self._db, request.user_ids)}
        response = pb.LoadCountsResponse()
        for user_id in request.user_ids:
            node = found.get(user_id) or NodeRow(user_id)
            response.counts.add(
                followers=node.followers,
                following=node.following,
                followers_version=node.followers_version,
                relations_version=node.relations_version,
            )
        return response

    async def load_audiences(self, request: pb.LoadAudiencesRequest) -> pb.LoadAudiencesResponse:
        found = await queries.audiences(self._db, list(request.author_ids), request.fanout_limit)
        return pb.LoadAudiencesResponse(audiences=found)

    async def list_pulled(self, request: pb.ListPulledRequest) -> pb.ListPulledResponse:
        return pb.ListPulledResponse(
            author_ids=await queries.pulled(self._db, request.after_id, limits.row_limit(request.limit))
        )

    async def mark_pulled(self, request: pb.MarkPulledRequest) -> pb.MarkPulledResponse:
        def apply(draft: GraphDraft) -> None:
            for author in request.author_ids:
                draft.mark_pulled(author)

        await self._writer.write_bulk(GraphChange(apply, [(author, author) for author in request.author_ids]))
        return pb.MarkPulledResponse()

    async def settle_requests(self, request: pb.SettleRequestsRequest) -> pb.SettleRequestsResponse:
        user = await self._node.caches.user("user_id", request.user_id)
        waiting = [] if user.protected else [0]
        while waiting:
            # Each follow that raced the change calls this, and together they would fill the writer's queue.
            async with self._settling:
                waiting = await queries.related(
                    self._db, user.id, REQUESTED_BY, waiting[-1], _APPROVED_AT_ONCE
                )
                if waiting:
                    await self._writer.write_bulk(_approving(user.id, waiting, user.versions[0]))
        return pb.SettleRequestsResponse()

    async def import_follows(self, request: pb.ImportFollowsRequest) -> pb.ImportFollowsResponse:
        report = await self._import(
            request, GraphDraft.follow, follower=request.followers[:], followee=request.followees[:]
        )
        return pb.ImportFollowsResponse(report=report)

    async def import_restrictions(
        self, request: pb.ImportRestrictionsRequest
    ) -> pb.ImportRestrictionsResponse:
        if request.users and request.relation not in (BLOCKING, MUTING):
            raise InvalidArgument("relation must be RELATION_BLOCKING or RELATION_MUTING", "BAD_FIELD")
        restrict = partial(_restrict, request.relation)
        report = await self._import(request, restrict, user=request.users[:], other=request.others[:])
        return pb.ImportRestrictionsResponse(report=report)

    async def _import(
        self, request: Any, relate: Callable[[GraphDraft, int, int], bool], **columns: list[int]
    ) -> ImportReport:
        limits.check_columns(**{f"{name}s": ids for name, ids in columns.items()})
        whole, reads, count = ImportReport(), self._node.reads, len(next(iter(columns.values())))
        # Parts of a dry run would not see each other.
        size = (
            _IMPORTED_BETWEEN_READS if reads.are_recent() and not request.dry_run else limits.MAX_IMPORT_ROWS
        )
        for at in range(0, count, size):
            await reads.give_way()
            part = {name: ids[at : at + size] for name, ids in columns.items()}
            report = await self._import_at_once(request, relate, part)
            whole.added += report.added
            whole.unchanged += report.unchanged
            for index, failure in report.failures.items():
                whole.failures[at + index].CopyFrom(failure)
        return whole

    async def _import_at_once(
        self, request: Any, relate: Callable[[GraphDraft, int, int], bool], columns: dict[str, list[int]]
    ) -> ImportReport:
        (first, users), (second, others) = columns.items()
        pairs = list(zip(users, others, strict=True))
        only_following = relate is GraphDraft.follow
        unknown = await unknown_users(self._node.peers.gizmoduck, request, {*users, *others})

        def apply(draft: GraphDraft) -> bytes:
            left = None
            if only_following and not unknown and len(pairs) >= _WORTH_ADDING_AT_ONCE:
                left = draft.follow_strangers(pairs)

            def add(user: int, other: int) -> bool:
                if left is not None and (user, other) not in left:
                    return True
                if user in unknown:
                    raise no_such_user(first, user)
                if other in unknown:
                    raise no_such_user(second, other)
                return relate(draft, user, other)

            return report_on(pairs, add, dry_run=request.dry_run)

        change = GraphChange(apply, pairs, imported=True, only_following=only_following)
        return await report_of(self._writer.write_bulk(change))


def _restrict(relation: int, draft: GraphDraft, user: int, other: int) -> bool:
    if user == other:
        verb = "block" if relation == BLOCKING else "mute"
        raise InvalidArgument(f"user {user} cannot {verb} themselves", "SELF_RELATION")
    if draft.has(user, relation, other):
        return False
    if relation == BLOCKING:
        draft.block(user, other)
    else:
        draft.set(user, relation, other, True)
    return True


def _approving(user_id: int, followers: list[int], public_at: int) -> GraphChange:
    def apply(draft: GraphDraft) -> None:
        for follower in followers:
            draft.approve_if_older(user_id, follower, public_at)

    return GraphChange(apply, [(user_id, follower) for follower in followers])
