"""The servers run in the test's loop, so the blocking client is called from other threads."""

import asyncio
import inspect
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

import veery
from tests.api.checking import ids, posts, refused


@pytest.fixture
def blocking(shared):
    with veery.Client(shared.address, token=shared.settings.token) as client:
        yield client


def methods(kind):
    return {
        name: (inspect.signature(method).parameters, method.__doc__)
        for name, method in inspect.getmembers(kind, inspect.isfunction)
        if not name.startswith("_")
    }


def test_both_clients_have_the_same_methods_and_signatures():
    assert methods(veery.Client) == methods(veery.AsyncClient)
    assert inspect.signature(veery.Client) == inspect.signature(veery.AsyncClient)
    assert all(getattr(veery.Client, name).__name__ == name for name in methods(veery.Client))


async def test_threads_share_a_client_and_each_gets_its_own_answers(blocking, users):
    def post_and_read(user):
        tweets = [blocking.post(user, f"{user} {number}") for number in range(5)]
        return [item.tweet for item in blocking.home(user).items] == tweets[::-1]

    def run(accounts):
        with ThreadPoolExecutor(8) as threads:
            return list(threads.map(post_and_read, accounts))

    assert await asyncio.to_thread(run, await users(8)) == [True] * 8


async def test_it_walks_and_streams(blocking, v, users):
    (user,) = await users(1)
    tweets = await posts(v, user, 5)

    def run():
        assert ids(blocking.iter_home(user, page_size=2)) == tweets
        with closing(blocking.iter_user_timeline(user, user, page_size=2)) as abandoned:
            assert next(abandoned).id == tweets[0]
        token = blocking.home(user).poll_token
        with closing(blocking.watch_home(user, token)) as pages, closing(blocking.events()) as batches:
            assert not next(batches).events
            for _ in range(2):
                tweet = blocking.post(user, "live")
                assert ids(next(pages).items) == [next(batches).events[0].tweet_id] == [tweet.id]

    await asyncio.to_thread(run)


async def test_it_raises_the_same_errors_from_calls_walks_and_streams(blocking):
    for call in (
        blocking.home,
        lambda user: next(blocking.iter_home(user)),
        lambda user: next(blocking.watch_home(user)),
    ):
        with refused(veery.NotFound, "viewer_id", reason="USER_NOT_FOUND"):
            await asyncio.to_thread(call, 404)


async def test_it_works_in_a_thread_that_has_a_loop_running_as_a_notebooks_has(blocking, v, users):
    (user,) = await users(1)
    tweets = await posts(v, user, 3)

    async def cell():
        return ids(blocking.iter_home(user, page_size=2))

    assert await asyncio.to_thread(asyncio.run, cell()) == tweets
