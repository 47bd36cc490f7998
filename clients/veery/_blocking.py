"""The blocking client: the async client's own methods, run over a transport that blocks.

Nothing in them ever suspends then, so they need neither an event loop nor a thread.
"""

from collections.abc import AsyncGenerator, Awaitable, Callable, Generator
from functools import wraps
from typing import Any, Concatenate, ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")


class Blocking:
    """The base of each group's blocking twin."""

    _client: Any


def _run(call: Awaitable[T]) -> T:
    try:
        next(call.__await__())
    except StopIteration as returned:
        return returned.value  # type: ignore[no-any-return]
    raise AssertionError("a call over the blocking transport suspended")


def blocking(
    method: Callable[Concatenate[Any, P], Awaitable[T]],
) -> Callable[Concatenate[Blocking, P], T]:
    @wraps(method)
    def call(self: Blocking, /, *args: P.args, **kwargs: P.kwargs) -> T:
        return _run(method(self._client, *args, **kwargs))

    return call


def iterating(
    method: Callable[Concatenate[Any, P], AsyncGenerator[T, None]],
) -> Callable[Concatenate[Blocking, P], Generator[T, None, None]]:
    @wraps(method)
    def iterate(self: Blocking, /, *args: P.args, **kwargs: P.kwargs) -> Generator[T, None, None]:
        elements = method(self._client, *args, **kwargs)
        try:
            while True:
                yield _run(anext(elements))
        except StopAsyncIteration:
            return
        finally:
            _run(elements.aclose())

    return iterate
