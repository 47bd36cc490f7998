"""Media keeps the images and videos that tweets carry."""

from veery_mesh import Servicer
from veery_servers.node import Node


def start(node: Node) -> list[Servicer]:
    return []
