"""Ranker finds and scores the candidates of For You."""

from veery_mesh import Servicer
from veery_servers.node import Node


def start(node: Node) -> list[Servicer]:
    return []
