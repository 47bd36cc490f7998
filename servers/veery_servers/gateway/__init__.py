"""The gateway serves the public API over HTTP."""

from typing import TYPE_CHECKING

from veery_mesh import Handlers, Server, Servicer
from veery_servers.auth.gatekeeper import Gatekeeper
from veery_servers.node import Node

if TYPE_CHECKING:
    from veery_servers.gateway.listening import Listener

_CALL_SECONDS = 30.0


def start(node: Node) -> list[Servicer]:
    """It has no RPCs of its own."""
    return []


async def listen(node: Node, server: Server, gate: Gatekeeper) -> "Listener":
    # Here, so that the other servers' processes never import the framework.
    from veery_servers.gateway.api import Api
    from veery_servers.gateway.app import application
    from veery_servers.gateway.listening import Listener
    from veery_servers.gateway.routes import public_services

    handlers = Handlers()
    for service in public_services():
        handlers.forward(service, node.peers.channel, node.tracer_of("gateway"))
    api = Api(server.bridge(handlers, timeout=_CALL_SECONDS), gate)
    listener = Listener(node.settings, application(node, api, lambda: server.ready))
    await listener.start()
    node.keep_running(listener.keep_date())
    return listener
