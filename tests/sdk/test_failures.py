import asyncio
import pickle

import grpc
import pytest

import veery
from tests.api.checking import PATIENCE, feed, ids, next_of, refused
from tests.deployment import APART, TOGETHER, free_port


def test_each_error_is_a_veery_error_with_its_code():
    kinds = [each for each in map(vars(veery).get, veery.__all__) if isinstance(each, type)]
    kinds = [kind for kind in kinds if issubclass(kind, Exception) and kind is not veery.Error]
    assert len(kinds) == 10
    for kind in kinds:
        # As it comes back from a pool of processes.
        error = pickle.loads(pickle.dumps(kind("why", "REASON")))
        assert isinstance(error, veery.Error)
        assert (str(error), error.reason) == ("why", "REASON")
        assert error.code.name.replace("_", "") == kind.__name__.upper()
        assert isinstance(error.code, grpc.StatusCode)


async def test_a_value_that_no_request_can_hold_is_refused_by_name(v, users):
    (user,) = await users(1)
    account = await v.get_user(user)
    for field, call in [
        ("viewer_id", lambda: v.home(account)),
        ("viewer_id", lambda: v.home(str(user))),
        ("viewer_id", lambda: v.home(float(user))),
        ("viewer_id", lambda: v.home(10**400)),
        ("page_size", lambda: v.home(user, page_size="20")),
        ("ids", lambda: v.get_tweets(user, [1, 2**63])),
        ("ids", lambda: v.get_tweets(user, 1)),
        ("text", lambda: v.post(user, "\ud83d")),
        ("text", lambda: v.post(user, b"\xff" * 1000)),
        ("text", lambda: v.post(user, 5)),
        ("metadata", lambda: v.post(user, "hello", metadata={"count": 5})),
        ("metadata", lambda: v.post(user, "hello", metadata={"a": "\ud83d"})),
        ("metadata", lambda: v.post(user, "hello", metadata="text")),
        ("media_ids", lambda: v.post(user, "hello", media_ids=iter(["a"]))),
        ("request_id", lambda: v.post(user, "hello", request_id=5)),
        ("request_id", lambda: v.post(user, "hello", request_id=0)),
        ("poll_token", lambda: anext(v.watch_home(user, 5))),
        ("exactly one", lambda: v.get_user()),
        ("exactly one", lambda: v.get_user(user, handle="a")),
    ]:
        with refused(veery.InvalidArgument, field):
            await call()
    assert await feed(v, user) == []


async def test_a_write_whose_answer_is_lost_is_retried_and_applied_once(shared, relay, v, users):
    (user,) = await users(1)
    relay.answers_to_lose = 2
    tweet = await shared.connect(relay.address).post(user, "once")
    assert (relay.calls, await feed(v, user)) == (["Post"] * 3, [tweet.id])


async def test_a_refusal_is_not_retried(shared, relay):
    with refused(veery.NotFound):
        await shared.connect(relay.address).post(404, "hello")
    assert relay.calls == ["Post"]


@pytest.mark.parametrize("coalesce", [True, False])
async def test_a_call_with_no_answer_ends_at_the_clients_timeout(shared, relay, coalesce):
    relay.open.clear()
    with refused(veery.DeadlineExceeded):
        await asyncio.wait_for(
            shared.connect(relay.address, timeout=0.2, coalesce=coalesce).home(1), PATIENCE
        )


async def test_an_address_where_nothing_listens_is_named():
    address = f"127.0.0.1:{free_port()}"
    async with veery.AsyncClient(address, token="a", timeout=1) as client:
        for call in (client.home(1), next_of(client.events())):
            with pytest.raises(veery.Unavailable, match=address):
                await call


@pytest.mark.parametrize("layout", [TOGETHER, APART], ids=["together", "apart"])
async def test_calls_outlast_a_restart(deploy, layout):
    deployment = await deploy(layout)
    v = deployment.client
    user = (await v.create_user("ananya")).id
    with veery.Client(deployment.address, token=deployment.settings.token) as blocking:
        await deployment.stop("tweetypie")
        calls = asyncio.gather(v.post(user, "a"), asyncio.to_thread(blocking.post, user, "b"), v.home(user))
        await asyncio.sleep(1)
        await deployment.start()
        *tweets, _ = await calls
    assert await feed(v, user) == sorted(ids(tweets), reverse=True)


async def test_cancelling_a_stream_leaves_the_client_working(v, users):
    (user,) = await users(1)
    with pytest.raises(TimeoutError):
        await asyncio.wait_for(anext(v.watch_home(user)), 0.1)
    tweet = await v.post(user, "hello")
    assert await feed(v, user) == [tweet.id]
