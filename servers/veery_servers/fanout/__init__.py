"""Fanout hands the event log on: to cached timelines, to Kafka, and to other services."""

from veery_mesh import Servicer
from veery_servers.events.topic import Topic
from veery_servers.fanout.service import Fanout
from veery_servers.fanout.worker import Worker
from veery_servers.node import Node


def start(node: Node) -> list[Servicer]:
    worker = Worker(node)
    node.keep_running(worker.run())
    if node.settings.kafka_url:
        from veery_servers.fanout.relay import Relay

        node.keep_running(Relay(node.db, node.follower, Topic.at(node.settings.kafka_url)).run())
    return [Fanout(node, worker)]
