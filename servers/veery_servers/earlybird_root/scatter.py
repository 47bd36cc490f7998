"""Asks every partition, and decides how long to wait for the last."""

import asyncio
from collections.abc import Awaitable, Callable
from math import ceil
from typing import Any, TypeVar

from veery.api.earlybird.v1.earlybird_pb2 import Target
from veery.api.earlybird.v1.earlybird_pb2_grpc import EarlybirdInternalServiceStub
from veery_mesh import Error, FailedPrecondition, InvalidArgument, Unavailable
from veery_servers.node import Node

T = TypeVar("T")

# Once enough have answered, the rest get this long; or far less, if they missed the last call too.
_GRACE_SECONDS = 2.0
_SUSPECT_SECONDS = 0.1


class Partitions:
    def __init__(self, node: Node) -> None:
        self._follower = node.follower
        self.count = count = node.settings.search_partitions
        self._needed = max(ceil(count * node.settings.search_min_share - 1e-9), 1)
        self._stubs = [
            EarlybirdInternalServiceStub(node.peers.partition("earlybird", n)) for n in range(count)
        ]
        self._suspects: set[int] = set()

    async def ask(self, call: Callable[[Any, Target], Awaitable[T]], *, needs_all: bool = False) -> list[T]:
        """The answers of those that answered, as of the process's place in the log or later."""
        position = self._follower.position.packed

        async def ask_one(number: int) -> T:
            return await call(
                self._stubs[number], Target(partition=number, partitions=self.count, position=position)
            )

        if self.count == 1:
            return [await ask_one(0)]
        needed = self.count if needs_all else self._needed
        calls = {asyncio.ensure_future(ask_one(number)): number for number in range(self.count)}
        try:
            waiting = set(calls)
            while waiting and sum(map(_has_answered, calls)) < needed <= sum(map(_may_answer, calls)):
                _, waiting = await asyncio.wait(waiting, return_when=asyncio.FIRST_COMPLETED)
            if waiting and sum(map(_has_answered, calls)) >= needed:
                suspected = {calls[each] for each in waiting} <= self._suspects
                await asyncio.wait(waiting, timeout=_SUSPECT_SECONDS if suspected else _GRACE_SECONDS)
            self._suspects = {number for each, number in calls.items() if not _has_answered(each)}
            answers = [each.result() for each in calls if _has_answered(each)]
            for fault, number in [
                (each.exception(), number) for each, number in calls.items() if each.done()
            ]:
                if fault and (
                    isinstance(fault, InvalidArgument | FailedPrecondition) or not isinstance(fault, Error)
                ):
                    raise fault
                if fault and len(answers) < needed:
                    message = f"{len(answers)} of {self.count} search partitions answered, and {needed} must"
                    raise Unavailable(f"{message}; partition {number}: {fault}", "PARTITIONS_MISSING")
            return answers
        finally:
            for each in calls:
                each.cancel()


def _has_answered(call: asyncio.Future[Any]) -> bool:
    return call.done() and not call.exception()


def _may_answer(call: asyncio.Future[Any]) -> bool:
    return not call.done() or not call.exception()
