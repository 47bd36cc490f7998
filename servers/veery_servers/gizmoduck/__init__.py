"""Gizmoduck keeps accounts."""

from functools import partial

from veery_mesh import Servicer
from veery_servers.events.writer import Writer
from veery_servers.gizmoduck.draft import UserDraft
from veery_servers.gizmoduck.eraser import Eraser
from veery_servers.gizmoduck.erasure import Erasures
from veery_servers.gizmoduck.internal import GizmoduckInternal
from veery_servers.gizmoduck.service import Gizmoduck
from veery_servers.gizmoduck.tokens import Tokens, TokensInternal
from veery_servers.node import Node


def start(node: Node) -> list[Servicer]:
    writer = Writer(node.db, node.follower, partial(UserDraft.load, node.minter))
    node.keep_running(Eraser(node).run())
    return [
        Erasures(node, writer),
        Gizmoduck(node, writer),
        GizmoduckInternal(node.db, writer),
        Tokens(node),
        TokensInternal(node.db),
    ]
