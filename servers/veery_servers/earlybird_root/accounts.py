"""Searches for accounts by prefix."""

from veery.api.gizmoduck.v1.gizmoduck_pb2 import FindUsersByPrefixRequest
from veery.api.types.v1.types_pb2 import User
from veery_mesh import InvalidArgument
from veery_servers.hydration import visibility
from veery_servers.node import Node

# Of the handles, and of the names, that start with the prefix.
_CONSIDERED = 500


async def find_accounts(node: Node, viewer_id: int, prefix: str, limit: int) -> list[User]:
    await node.caches.user("viewer_id", viewer_id)
    if not prefix.strip():
        raise InvalidArgument("prefix is empty", "BAD_FIELD")
    request = FindUsersByPrefixRequest(prefix=prefix, limit=_CONSIDERED)
    ids = (await node.peers.gizmoduck.FindUsersByPrefix(request)).ids[:]
    accounts = await node.caches.users.get_many(ids)
    viewer = await node.hydrator.viewer_of(viewer_id, set(ids))
    users = [each.message() for each in accounts if not visibility.account_unlisted(viewer, each)]
    handle = prefix.strip().removeprefix("@").lower()
    return sorted(users, key=lambda user: (user.handle.lower() != handle, -user.follower_count))[:limit]
