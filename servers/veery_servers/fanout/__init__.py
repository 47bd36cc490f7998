"""Fanout hands the event log on: to cached timelines, and to other services."""

from veery_mesh import Servicer
from veery_servers.fanout.service import Fanout
from veery_servers.fanout.worker import Worker
from veery_servers.node import Node


def start(node: Node) -> list[Servicer]:
    worker = Worker(node)
    node.keep_running(worker.run())
    return [Fanout(node, worker)]
