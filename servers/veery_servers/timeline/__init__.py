"""Timeline finds the entries of home and profile timelines."""

from veery_mesh import Servicer
from veery_servers.node import Node
from veery_servers.timeline.service import Timeline


def start(node: Node) -> list[Servicer]:
    return [Timeline(node)]
