"""Has every partition compare a range of ids with Postgres."""

from veery.api.earlybird.v1.audit_pb2 import AuditPartitionRequest, AuditPartitionResponse
from veery.api.earlybird.v1.audit_pb2_grpc import PartitionAuditInternalServiceStub
from veery.api.earlybird.v1.earlybird_pb2 import Target
from veery.api.earlybird_root.v1 import audit_pb2 as pb
from veery_servers.earlybird_root.scatter import Partitions
from veery_servers.node import Node


class IndexAudit:
    descriptor = pb.DESCRIPTOR.services_by_name["IndexAuditInternalService"]

    def __init__(self, node: Node, partitions: Partitions) -> None:
        self._peers = node.peers
        self._partitions = partitions

    async def audit_index(self, request: pb.AuditIndexRequest) -> pb.AuditIndexResponse:
        async def audit(_: object, target: Target) -> AuditPartitionResponse:
            stub = PartitionAuditInternalServiceStub(self._peers.partition("earlybird", target.partition))
            return await stub.AuditPartition(
                AuditPartitionRequest(target=target, before_id=request.before_id, repair=request.repair)
            )

        answers = await self._partitions.ask(audit, needs_all=True)
        return pb.AuditIndexResponse(
            wrong_ids=[tweet_id for answer in answers for tweet_id in answer.wrong_ids],
            next_before_id=max(answer.next_before_id for answer in answers),
        )
