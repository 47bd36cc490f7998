"""The standard health service. grpcio's own stops telling a service's watchers once one of them leaves."""

import asyncio
from collections.abc import AsyncIterator
from typing import Any

from grpc_health.v1.health_pb2 import DESCRIPTOR, HealthCheckRequest, HealthCheckResponse

from veery_mesh._errors import NotFound


class Health:
    descriptor: Any = DESCRIPTOR.services_by_name["Health"]

    def __init__(self) -> None:
        self._serving: dict[str, bool] = {}
        self._changed = asyncio.Event()

    def set(self, services: list[str], serving: bool) -> None:
        if any(self._serving.get(service) != serving for service in services):
            self._serving.update(dict.fromkeys(services, serving))
            self._changed.set()
            self._changed = asyncio.Event()

    async def check(self, request: HealthCheckRequest) -> HealthCheckResponse:
        if request.service not in self._serving:
            raise NotFound("this server has no such service")
        return self._status(request.service)

    async def watch(self, request: HealthCheckRequest) -> AsyncIterator[HealthCheckResponse]:
        told = None
        while True:
            changed, status = self._changed, self._status(request.service)
            if status != told:
                yield (told := status)
            await changed.wait()

    def _status(self, service: str) -> HealthCheckResponse:
        statuses = {True: "SERVING", False: "NOT_SERVING", None: "SERVICE_UNKNOWN"}
        return HealthCheckResponse(status=statuses[self._serving.get(service)])
