"""SocialGraph keeps who follows, blocks and mutes whom."""

from functools import partial

from veery_mesh import Servicer
from veery_servers.events.writer import Writer
from veery_servers.node import Node
from veery_servers.socialgraph.draft import GraphDraft
from veery_servers.socialgraph.erasure import RelationErasure
from veery_servers.socialgraph.follow_graph import FollowGraph
from veery_servers.socialgraph.internal import SocialGraphInternal
from veery_servers.socialgraph.service import SocialGraph


def start(node: Node) -> list[Servicer]:
    writer = Writer(node.db, node.follower, partial(GraphDraft.load, node.settings.follow_limit))
    return [
        SocialGraph(node, writer),
        SocialGraphInternal(node, writer),
        FollowGraph(node.db),
        RelationErasure(node, writer),
    ]
