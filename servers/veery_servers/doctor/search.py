"""The search index against the tweets in Postgres. Earlybird compares them, a range of ids at a time."""

from veery.api.earlybird_root.v1.audit_pb2 import AuditIndexRequest
from veery.api.earlybird_root.v1.audit_pb2_grpc import IndexAuditInternalServiceStub
from veery_servers.doctor.visit import Visit


async def check(visit: Visit) -> int:
    stub, request = (
        IndexAuditInternalServiceStub(visit.client.channel),
        AuditIndexRequest(repair=visit.repairs),
    )
    count, told = 0, set[int]()
    while True:
        response = await stub.AuditIndex(request)
        # While tweets are posted, one partition's range can reach into the next call's.
        for tweet_id in set(response.wrong_ids) - told:
            visit.tell(f"the index is wrong about tweet {tweet_id}")
            count += 1
        if not response.next_before_id:
            return count
        told, request.before_id = set(response.wrong_ids), response.next_before_id
