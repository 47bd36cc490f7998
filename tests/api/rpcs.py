"""Every RPC of the API, from its descriptors, and calls to them through bare generated stubs."""

import pkgutil
from importlib import import_module

from google.protobuf.message_factory import GetMessageClass

import veery.api
from tests.api.checking import PATIENCE

_MODULES = {
    module.DESCRIPTOR.name: module
    for found in pkgutil.walk_packages(veery.api.__path__, "veery.api.")
    if found.name.endswith("_pb2") and (module := import_module(found.name))
}

RPCS = {
    method.name: method
    for module in _MODULES.values()
    for service in module.DESCRIPTOR.services_by_name.values()
    for method in service.methods
}
PUBLIC_RPCS = {name: rpc for name, rpc in RPCS.items() if "Internal" not in rpc.containing_service.name}


def request_of(name, /, **fields):
    return GetMessageClass(RPCS[name].input_type)(**fields)


def bearer(token):
    return [("authorization", f"Bearer {token}")]


async def call(channel, name, request, metadata):
    """Gives the response, or a stream's first."""
    service = RPCS[name].containing_service
    stub = getattr(import_module(f"{_MODULES[service.file.name].__name__}_grpc"), f"{service.name}Stub")
    started = getattr(stub(channel), name)(request, metadata=metadata, timeout=PATIENCE)
    try:
        return await (started.read() if RPCS[name].server_streaming else started)
    finally:
        started.cancel()
