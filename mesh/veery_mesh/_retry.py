"""Retries, for methods whose proto declares an idempotency level."""

import copy
import random
from dataclasses import dataclass
from time import monotonic
from typing import Any

import grpc
import tenacity

from veery_mesh._cluster import Cluster
from veery_mesh._deadline import time_left
from veery_mesh._errors import NEVER, Error
from veery_mesh._method import Method, Service
from veery_mesh._stats import RETRIES, RETRIES_DENIED
from veery_mesh._tracing import span

# While the call has time left, DEADLINE_EXCEEDED is that of one attempt.
_TRANSIENT_CODES = (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.DEADLINE_EXCEEDED)
_TRANSIENT_REASONS = ("OVERLOADED", "SLOW_READER")
# An attempt with less time than this would hide the cause behind DEADLINE_EXCEEDED.
_SHORTEST_ATTEMPT = 0.05


def _is_transient(error: Error) -> bool:
    return error.code in _TRANSIENT_CODES or error.reason in _TRANSIENT_REASONS


@dataclass(frozen=True, kw_only=True)
class RetryPolicy:
    """A server that cannot be reached is tried until the deadline, since it may be restarting.

    That puts no load on it, so it costs no budget. A failure that a server did answer with gets at
    most `answered_attempts`, each paid for, so that callers learn the cause and do not add to it.
    """

    answered_attempts: int = 3
    first_pause: float = 0.02
    longest_pause: float = 1.0

    def allows(self, error: Error, answered: int) -> bool:
        if error.disconnected:
            return True
        return _is_transient(error) and answered < self.answered_attempts and (error.retry_after or 0) >= 0

    def pause(self, error: Error, attempts: int) -> float:
        if error.retry_after is not None:
            return error.retry_after * random.uniform(1, 1.2)
        return random.uniform(0, min(self.first_pause * 2 ** min(attempts - 1, 32), self.longest_pause))


def with_retries(service: Service, cluster: Cluster, method: Method, policy: RetryPolicy) -> Service:
    budget, name = cluster.budget, method.short_name

    async def sleep(seconds: float) -> None:
        RETRIES.of(name).value += 1
        with span("retry pause"):
            await cluster.sleep(seconds)

    async def retry(request: Any, error: Error) -> Any:
        answered, pause, denied = 0, 0.0, False

        def worth_retrying(state: tenacity.RetryCallState) -> bool:
            nonlocal answered, pause, denied
            failure = state.outcome and state.outcome.exception()
            if not isinstance(failure, Error):
                return False
            answered += not failure.disconnected
            pause = policy.pause(failure, state.attempt_number)
            if not policy.allows(failure, answered) or pause + _SHORTEST_ATTEMPT > time_left():
                return False
            if failure.disconnected or budget.withdraw(monotonic()):
                return True
            RETRIES_DENIED.of(name).value += 1
            denied = True
            return False

        attempts = 0
        try:
            async for attempt in tenacity.AsyncRetrying(
                retry=worth_retrying, wait=lambda _: pause, sleep=sleep
            ):
                with attempt:
                    attempts += 1
                    if attempts == 1:
                        raise error
                    return await service(request)
        except Error as last:
            # The calls of a failed batch share one exception.
            final = copy.copy(last)
            final.attempts = attempts
            if (denied or answered > 1) and _is_transient(last):
                # Passed on by a server, it tells callers further up not to multiply these retries.
                final.retry_after = NEVER
            raise final from None
        raise AssertionError("tenacity either returns or raises")

    async def call(request: Any) -> Any:
        budget.deposit(monotonic())
        try:
            return await service(request)
        except Error as error:
            # tenacity costs more than the rest of the stack, so only failed calls enter it.
            return await retry(request, error)

    return call
