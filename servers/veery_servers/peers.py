"""The stubs by which servers reach each other, in this process or in another."""

from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from functools import partial
from importlib import import_module
from pkgutil import iter_modules

from google.protobuf.descriptor import ServiceDescriptor

from veery.api.gizmoduck.v1.gizmoduck_pb2_grpc import GizmoduckInternalServiceStub
from veery.api.gizmoduck.v1.tokens_pb2_grpc import TokenInternalServiceStub
from veery.api.socialgraph.v1.socialgraph_pb2_grpc import SocialGraphInternalServiceStub
from veery.api.timeline.v1.timeline_pb2_grpc import TimelineInternalServiceStub
from veery.api.tweetypie.v1.tweetypie_pb2_grpc import TweetypieInternalServiceStub
from veery_mesh import Channel, Cluster, Handlers, Unavailable
from veery_servers.settings import Settings


class Peers:
    def __init__(self, channel: Channel, partitions: Mapping[str, Channel] | None = None) -> None:
        self._partitions = partitions or {}
        #: For stubs that only one server uses.
        self.channel = channel
        self.gizmoduck = GizmoduckInternalServiceStub(channel)
        self.tokens = TokenInternalServiceStub(channel)
        self.socialgraph = SocialGraphInternalServiceStub(channel)
        self.tweetypie = TweetypieInternalServiceStub(channel)
        self.timeline = TimelineInternalServiceStub(channel)

    def partition(self, server: str, number: int) -> Channel:
        """To the replicas listed as `SERVER-NUMBER`, or else to the server, which then has them all."""
        return self._partitions.get(f"{server}-{number}", self.channel)


@asynccontextmanager
async def connected(settings: Settings, local: Handlers) -> AsyncIterator[Peers]:
    token, targets = settings.root_tokens()[0], settings.peer_targets()
    clusters = {target: Cluster(target, token=token, tls=settings.tls()) for target in targets.values()}

    def route(service: str) -> Cluster:
        name = service.split(".")[2]
        if name not in targets:
            raise Unavailable(f"{name} does not run here: add its address to VEERY_PEERS", "NO_PEER")
        return clusters[targets[name]]

    channel = partial(
        Channel,
        timeout=30.0,
        attempt_timeout=15.0,
        backups=0.01,
        # A watcher polls again and again, and finds its relations cached if it stays on one replica.
        affinity={"ReadNews": "user_id"},
        decides_traces=bool(settings.otlp_endpoint),
    )
    try:
        partitions = {name: channel(clusters[target]) for name, target in targets.items() if "-" in name}
        yield Peers(channel(route, local=local), partitions)
    finally:
        for cluster in clusters.values():
            await cluster.close()


def services_of(server: str) -> list[ServiceDescriptor]:
    package = import_module(f"veery.api.{server}.v1")
    protos = (module.name for module in iter_modules(package.__path__) if module.name.endswith("_pb2"))
    files = (import_module(f"{package.__name__}.{proto}").DESCRIPTOR for proto in protos)
    return [service for file in files for service in file.services_by_name.values()]
