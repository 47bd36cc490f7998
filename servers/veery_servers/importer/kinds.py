"""What can be imported: each kind's columns, and the RPC that takes them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from veery.api.gizmoduck.v1.gizmoduck_pb2 import ImportUsersRequest
from veery.api.socialgraph.v1.socialgraph_pb2 import ImportFollowsRequest
from veery.api.tweetypie.v1.tweetypie_pb2 import ImportLikesRequest, ImportTweetsRequest
from veery_servers.importer import values
from veery_servers.peers import Peers


@dataclass(frozen=True)
class Column:
    name: str
    # The request's field.
    field: str
    read: Callable[[str], Any]
    required: bool = True
    is_account: bool = False


@dataclass(frozen=True)
class Kind:
    columns: tuple[Column, ...]
    request: Callable[..., Any]
    rpc: Callable[[Peers], Any]
    # A batch is one transaction, and live writes by its accounts wait for it.
    batch_rows: int


def _account(name: str) -> Column:
    return Column(name, f"{name}s", values.identifier, is_account=True)


_CREATED_AT = Column("created_at", "created_ms", values.unix_ms)

KINDS = {
    "users": Kind(
        (
            Column("id", "ids", values.identifier),
            Column("handle", "handles", values.handle),
            Column("display_name", "display_names", values.optional_name, required=False),
            Column("external_id", "external_ids", values.optional_name, required=False),
            Column("protected", "protected", values.flag, required=False),
        ),
        ImportUsersRequest,
        lambda peers: peers.gizmoduck.ImportUsers,
        batch_rows=5_000,
    ),
    "follows": Kind(
        (_account("follower"), _account("followee")),
        ImportFollowsRequest,
        lambda peers: peers.socialgraph.ImportFollows,
        batch_rows=50_000,
    ),
    "tweets": Kind(
        (
            _account("author"),
            Column("text", "texts", values.text),
            _CREATED_AT,
            Column("id", "ids", values.optional_identifier, required=False),
        ),
        ImportTweetsRequest,
        lambda peers: peers.tweetypie.ImportTweets,
        batch_rows=5_000,
    ),
    "likes": Kind(
        (_account("user"), Column("tweet", "tweets", values.identifier), _CREATED_AT),
        ImportLikesRequest,
        lambda peers: peers.tweetypie.ImportLikes,
        batch_rows=5_000,
    ),
}
