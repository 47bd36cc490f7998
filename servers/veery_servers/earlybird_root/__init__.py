"""Earlybird-root answers searches and trends from the partitions of the index."""

from veery_mesh import Servicer
from veery_servers.earlybird_root.audit import IndexAudit
from veery_servers.earlybird_root.scatter import Partitions
from veery_servers.earlybird_root.service import EarlybirdRootInternal, Search
from veery_servers.node import Node


def start(node: Node) -> list[Servicer]:
    partitions = Partitions(node)
    return [Search(node, partitions), EarlybirdRootInternal(node, partitions), IndexAudit(node, partitions)]
