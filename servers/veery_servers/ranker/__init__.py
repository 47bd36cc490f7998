"""Ranker keeps signals and models, and finds and scores the candidates of For You."""

from veery_mesh import Servicer
from veery_servers.events.writer import Writer
from veery_servers.housekeeping.rounds import repeat
from veery_servers.node import Node
from veery_servers.ranker.draft import RankerDraft
from veery_servers.ranker.erasure import SignalErasure
from veery_servers.ranker.expiry import expire_some
from veery_servers.ranker.internal import RankerInternal
from veery_servers.ranker.live import LiveEngine
from veery_servers.ranker.service import Ranker


def start(node: Node) -> list[Servicer]:
    writer, engine = Writer(node.db, node.follower, RankerDraft.load), LiveEngine(node)
    node.keep_running(engine.run())
    node.keep_running(repeat("signals", lambda: expire_some(node), node.settings.housekeeping_interval))
    return [Ranker(node, writer), RankerInternal(node, writer, engine), SignalErasure(node)]
