"""The blocking client: the async client's own methods, run over a transport that blocks.

Nothing in them ever suspends then, so they need neither an event loop nor a thread.
"""

from collections.abc import AsyncGenerator, Awaitable, Callable, Generator
from functools import wraps
from typing import Concatenate, ParamSpec, Self, TypeVar

from veery._client import AsyncClient
from veery_mesh import Tls

P = ParamSpec("P")
T = TypeVar("T")


def _run(call: Awaitable[T]) -> T:
    try:
        next(call.__await__())
    except StopIteration as returned:
        return returned.value  # type: ignore[no-any-return]
    raise AssertionError("a call over the blocking transport suspended")


def _blocking(
    method: Callable[Concatenate[AsyncClient, P], Awaitable[T]],
) -> Callable[Concatenate["Client", P], T]:
    @wraps(method)
    def call(self: "Client", /, *args: P.args, **kwargs: P.kwargs) -> T:
        return _run(method(self._client, *args, **kwargs))

    return call


def _iterating(
    method: Callable[Concatenate[AsyncClient, P], AsyncGenerator[T, None]],
) -> Callable[Concatenate["Client", P], Generator[T, None, None]]:
    @wraps(method)
    def iterate(self: "Client", /, *args: P.args, **kwargs: P.kwargs) -> Generator[T, None, None]:
        elements = method(self._client, *args, **kwargs)
        try:
            while True:
                yield _run(anext(elements))
        except StopAsyncIteration:
            return
        finally:
            _run(elements.aclose())

    return iterate


class _OverBlockingTransport(AsyncClient):
    _blocking = True


class Client:
    """`AsyncClient` for code without an event loop. Threads can share one.

    Each call is an RPC of its own, whatever `coalesce` says.
    """

    def __init__(
        self,
        address: str | None = None,
        *,
        token: str | None = None,
        tls: Tls | None = None,
        timeout: float = 30.0,
        coalesce: bool = True,
    ) -> None:
        self._client = _OverBlockingTransport(
            address, token=token, tls=tls, timeout=timeout, coalesce=coalesce
        )
        self.address = self._client.address

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    create_user = _blocking(AsyncClient.create_user)
    get_user = _blocking(AsyncClient.get_user)
    update_user = _blocking(AsyncClient.update_user)
    suspend = _blocking(AsyncClient.suspend)
    unsuspend = _blocking(AsyncClient.unsuspend)
    follow = _blocking(AsyncClient.follow)
    unfollow = _blocking(AsyncClient.unfollow)
    approve_follower = _blocking(AsyncClient.approve_follower)
    remove_follower = _blocking(AsyncClient.remove_follower)
    block = _blocking(AsyncClient.block)
    unblock = _blocking(AsyncClient.unblock)
    mute = _blocking(AsyncClient.mute)
    unmute = _blocking(AsyncClient.unmute)
    set_retweets = _blocking(AsyncClient.set_retweets)
    mute_word = _blocking(AsyncClient.mute_word)
    unmute_word = _blocking(AsyncClient.unmute_word)
    muted_words = _blocking(AsyncClient.muted_words)
    followers = _blocking(AsyncClient.followers)
    following = _blocking(AsyncClient.following)
    follow_requests = _blocking(AsyncClient.follow_requests)
    blocks = _blocking(AsyncClient.blocks)
    mutes = _blocking(AsyncClient.mutes)
    post = _blocking(AsyncClient.post)
    edit = _blocking(AsyncClient.edit)
    retweet = _blocking(AsyncClient.retweet)
    unretweet = _blocking(AsyncClient.unretweet)
    like = _blocking(AsyncClient.like)
    unlike = _blocking(AsyncClient.unlike)
    delete_tweet = _blocking(AsyncClient.delete_tweet)
    undelete_tweet = _blocking(AsyncClient.undelete_tweet)
    purge_tweet = _blocking(AsyncClient.purge_tweet)
    get_tweets = _blocking(AsyncClient.get_tweets)
    get_items = _blocking(AsyncClient.get_items)
    edit_history = _blocking(AsyncClient.edit_history)
    home = _blocking(AsyncClient.home)
    user_timeline = _blocking(AsyncClient.user_timeline)
    mentions = _blocking(AsyncClient.mentions)
    conversation = _blocking(AsyncClient.conversation)
    poll_home = _blocking(AsyncClient.poll_home)
    explain = _blocking(AsyncClient.explain)
    create_token = _blocking(AsyncClient.create_token)
    create_service_token = _blocking(AsyncClient.create_service_token)
    revoke_tokens = _blocking(AsyncClient.revoke_tokens)
    revoke_service_tokens = _blocking(AsyncClient.revoke_service_tokens)
    rotate_signing_key = _blocking(AsyncClient.rotate_signing_key)
    drain = _blocking(AsyncClient.drain)
    close = _blocking(AsyncClient.close)

    iter_followers = _iterating(AsyncClient.iter_followers)
    iter_following = _iterating(AsyncClient.iter_following)
    iter_follow_requests = _iterating(AsyncClient.iter_follow_requests)
    iter_blocks = _iterating(AsyncClient.iter_blocks)
    iter_mutes = _iterating(AsyncClient.iter_mutes)
    iter_home = _iterating(AsyncClient.iter_home)
    iter_user_timeline = _iterating(AsyncClient.iter_user_timeline)
    iter_mentions = _iterating(AsyncClient.iter_mentions)
    iter_conversation = _iterating(AsyncClient.iter_conversation)
    watch_home = _iterating(AsyncClient.watch_home)
    events = _iterating(AsyncClient.events)
