"""Retries, for methods whose proto declares an idempotency level."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

import grpc
import tenacity

from veery_mesh._deadline import time_left
from veery_mesh._errors import Error
from veery_mesh._method import Service

# A server that is stopping cancels the calls that race its shutdown.
_UNANSWERED = (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.CANCELLED)
_TRANSIENT_REASONS = ("OVERLOADED", "SLOW_READER")
# An attempt with less time than this would hide the cause behind DEADLINE_EXCEEDED.
_SHORTEST_ATTEMPT = 0.05


@dataclass(frozen=True, kw_only=True)
class RetryPolicy:
    """A server that cannot be reached is tried until the deadline, since it may be restarting.

    One that answers that it is unavailable or overloaded gets only `answered_attempts`, so that
    callers soon learn the cause and do not add to its trouble.
    """

    answered_attempts: int = 4
    first_pause: float = 0.05
    longest_pause: float = 1.0

    def allows(self, error: BaseException | None, attempts: int) -> bool:
        if not isinstance(error, Error):
            return False
        if not error.reason:
            return error.code in _UNANSWERED
        transient = error.code == grpc.StatusCode.UNAVAILABLE or error.reason in _TRANSIENT_REASONS
        return transient and attempts < self.answered_attempts


def with_retries(service: Service, policy: RetryPolicy, sleep: Callable[[float], Awaitable[None]]) -> Service:
    def worth_retrying(state: tenacity.RetryCallState) -> bool:
        return state.outcome is not None and policy.allows(state.outcome.exception(), state.attempt_number)

    async def call(request: Any) -> Any:
        try:
            return await service(request)
        except Error as error:
            first_failure = error
        # tenacity costs more than the rest of the stack, so only failed calls enter it.
        attempts = tenacity.AsyncRetrying(
            retry=worth_retrying,
            wait=tenacity.wait_random_exponential(policy.first_pause, policy.longest_pause),
            stop=lambda state: state.upcoming_sleep + _SHORTEST_ATTEMPT > time_left(),
            sleep=sleep,
            reraise=True,
        )
        async for attempt in attempts:
            with attempt:
                if attempt.retry_state.attempt_number == 1:
                    raise first_failure
                return await service(request)
        raise AssertionError("tenacity either returns or raises")

    return call
