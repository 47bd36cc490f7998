"""Who may make a call."""

import hmac
from collections.abc import Awaitable, Callable
from typing import Any, NamedTuple, Protocol

from veery_mesh._errors import Unauthenticated
from veery_mesh._method import Method, Service


class Caller(NamedTuple):
    #: From `authorization: Bearer TOKEN`, or "".
    token: str
    #: Tells whether the connection has a verified client certificate.
    is_certified: Callable[[], object]
    #: For a stream: how many others were open with this token when it began.
    other_streams: int = 0


class Gate(Protocol):
    def __call__(
        self, caller: Caller, method: Method | None, request: Any, proceed: Service
    ) -> Awaitable[Any]:
        """Gives `proceed(request)`, or raises. `method` is None for reflection.

        A stream passes the gate again before each response, so it ends when its token does.
        """


class TokenGate:
    """Admits callers who have one of some secrets. There can be several while one replaces another."""

    def __init__(self, *tokens: str) -> None:
        self._tokens = [token.encode() for token in tokens]

    def knows(self, token: str) -> bool:
        presented = token.encode()
        return any(hmac.compare_digest(presented, each) for each in self._tokens)

    def check(self, token: str) -> None:
        if not token:
            raise Unauthenticated("the call needs the metadata `authorization: Bearer TOKEN`", "NO_TOKEN")
        if not self.knows(token):
            raise Unauthenticated("the token is not one of this server's", "WRONG_TOKEN")

    def __call__(
        self, caller: Caller, method: Method | None, request: Any, proceed: Service
    ) -> Awaitable[Any]:
        self.check(caller.token)
        return proceed(request)


def open_gate(caller: Caller, method: Method | None, request: Any, proceed: Service) -> Awaitable[Any]:
    """Admits everyone."""
    return proceed(request)
