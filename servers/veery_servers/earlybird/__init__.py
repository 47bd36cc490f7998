"""Earlybird keeps partitions of the search index."""

from veery_mesh import Servicer
from veery_servers.earlybird.audit import Audit
from veery_servers.earlybird.partition import Partition
from veery_servers.earlybird.postings import Unpacked
from veery_servers.earlybird.service import Earlybird
from veery_servers.node import Node


def start(node: Node) -> list[Servicer]:
    settings = node.settings
    numbers = (
        range(settings.search_partitions) if settings.search_partition < 0 else [settings.search_partition]
    )
    unpacked = Unpacked(settings.search_cache_megabytes * 2**20)
    partitions = {number: Partition(node, number, unpacked) for number in numbers}
    for partition in partitions.values():
        node.keep_running(partition.run())
    return [Earlybird(node, partitions), Audit(node, partitions)]
