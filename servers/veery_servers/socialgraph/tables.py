"""SocialGraph's rows."""

from dataclasses import dataclass

from veery.api.socialgraph.v1 import socialgraph_pb2 as pb
from veery_servers.storage.table import Table

FOLLOWING = pb.RELATION_FOLLOWING
FOLLOWED_BY = pb.RELATION_FOLLOWED_BY
REQUESTING = pb.RELATION_REQUESTING
REQUESTED_BY = pb.RELATION_REQUESTED_BY
BLOCKING = pb.RELATION_BLOCKING
BLOCKED_BY = pb.RELATION_BLOCKED_BY
MUTING = pb.RELATION_MUTING
RETWEETS_OFF = pb.RELATION_RETWEETS_OFF

# User, relation, other user.
EdgeKey = tuple[int, int, int]


@dataclass(slots=True)
class NodeRow:
    id: int
    followers: int = 0
    following: int = 0
    requesting: int = 0
    blocking: int = 0
    muted_words: int = 0
    pulled: bool = False
    relations_version: int = 0
    followers_version: int = 0
    erased: bool = False


@dataclass(slots=True)
class EdgeRow:
    user_id: int
    relation: int
    other_id: int
    version: int


@dataclass(slots=True)
class WordRow:
    user_id: int
    word: str


NODES = Table("graph_nodes", NodeRow)
EDGES = Table("graph_edges", EdgeRow, key_size=3)
WORDS = Table("muted_words", WordRow, key_size=2)
