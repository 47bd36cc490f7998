"""Errors, deadlines and retries."""

import asyncio
import time

import pytest

import veery_mesh as mesh
from tests.mesh.echo import TOKEN, failing, hanging, outcomes, until
from veery_mesh._connection import MAX_REQUEST_BYTES


async def failure_of(call):
    with pytest.raises(mesh.Error) as caught:
        await call
    return caught.value


@pytest.mark.parametrize("method", ["Read", "Get"])
async def test_an_error_names_its_service_endpoint_and_attempts(net, tracing, method):
    echo = await net.serve(failing(mesh.Unavailable, "the store is away", "NO_STORE"))
    with tracing() as trace:
        error = await failure_of(getattr(net.client(echo), method)())
    assert (type(error), error.reason, len(echo.seen)) == (mesh.Unavailable, "NO_STORE", 3)
    suffix = f", trace {trace}" if trace else ""
    assert str(error) == f"the store is away [Echo/{method} at {echo.address}, 3 attempts{suffix}]"


async def test_a_bug_is_logged_and_its_message_kept_from_the_caller(net, tracing, caplog):
    echo = await net.serve(failing(KeyError, "private"))
    with tracing():
        error = await failure_of(net.client(echo).Read())
    assert isinstance(error, mesh.Internal)
    assert error.message == "Echo/Read failed with KeyError; the server's log has more"
    assert [record.message for record in caplog.records if record.exc_info] == ["Echo/Read failed"]


async def test_a_long_message_does_not_lose_its_status(net, tracing):
    echo = await net.serve(failing(mesh.NotFound, "🐦" * 10_000, "NO_NOTE"))
    with tracing():
        assert (await failure_of(net.client(echo).Read())).reason == "NO_NOTE"


async def test_a_request_that_is_too_large_names_its_field(net):
    error = await failure_of(net.client(await net.serve()).Get("a" * MAX_REQUEST_BYTES))
    assert (error.message, error.attempts) == ("text takes the request past 4 MiB", 1)


@pytest.mark.parametrize(("token", "reason"), [("", "NO_TOKEN"), (TOKEN[:-1], "WRONG_TOKEN")])
async def test_the_gate_comes_before_the_handler(net, tracing, token, reason):
    echo = await net.serve()
    client = net.client(net.cluster(echo, token=token))
    with tracing():
        errors = await outcomes([client.Read(), client.Get(), anext(client.Watch())])
    assert ([error.reason for error in errors], echo.seen) == ([reason] * 3, [])


async def test_cancelling_a_call_cancels_its_handler(net, tracing):
    ended = []

    async def act(_):
        try:
            await hanging(_)
        finally:
            ended.append(True)

    echo = await net.serve(act)
    with tracing():
        call = asyncio.ensure_future(net.client(echo, timeout=100).Read())
    await until(lambda: echo.seen)
    call.cancel()
    await until(lambda: ended)
    assert (call.cancelled(), len(echo.seen)) == (True, 1)


@pytest.mark.parametrize("method", ["Read", "Get", "Append"])
async def test_the_timeout_ends_a_call(net, method):
    client = net.client(await net.serve(hanging), timeout=0.2)
    error = await failure_of(getattr(client, method)())
    assert (type(error), error.method) == (mesh.DeadlineExceeded, f"Echo/{method}")


async def test_the_attempt_timeout_retries_safe_calls_and_spares_the_others(net):
    async def first_is_slow(text):
        await asyncio.sleep(1 if echo.seen.count(text) == 1 else 0)

    echo = await net.serve(first_is_slow)
    client = net.client(echo, attempt_timeout=0.6)
    await asyncio.gather(client.Put("put"), client.Append("append"))
    assert sorted(echo.seen) == ["append", "put", "put"]


@pytest.mark.parametrize("method", ["Read", "Get"])
async def test_the_deadline_is_passed_downstream(net, method):
    left = []

    async def note_time(_):
        left.append(mesh.time_left())

    send = getattr(net.client(await net.serve(note_time), timeout=100), method)
    client = net.client(await net.serve(send), timeout=100)
    with mesh.within(10):
        await getattr(client, method)()
    assert 0 < left[0] < 11


@pytest.mark.parametrize("method", ["Read", "Get"])
async def test_a_call_past_its_deadline_is_not_sent(net, method):
    echo = await net.serve()
    send = getattr(net.client(echo), method)
    with mesh.within(0), pytest.raises(mesh.DeadlineExceeded):
        await send("late")
    await send("timely")
    assert echo.seen == ["timely"]


@pytest.mark.parametrize(
    ("method", "kind", "attempts"),
    [("Put", mesh.Unavailable, 3), ("Append", mesh.Unavailable, 1), ("Read", mesh.NotFound, 1)],
)
async def test_only_transient_failures_of_safe_methods_are_retried(net, method, kind, attempts):
    echo = await net.serve(failing(kind, "no"))
    error = await failure_of(getattr(net.client(echo), method)())
    assert (type(error), error.attempts, len(echo.seen)) == (kind, attempts, attempts)


async def test_methods_and_channels_share_their_clusters_budget(net):
    fleet = await net.fleet(3, failing(mesh.Unavailable, "no"))
    cluster = net.cluster(*fleet, retry_reserve=1)
    sends = [net.client(cluster).Read, net.client(cluster).Put, net.client(cluster).Get] * 50
    await outcomes(send() for send in sends)
    assert 150 < sum(len(echo.seen) for echo in fleet) <= 150 * 1.2 + 10


@pytest.mark.parametrize("method", ["Read", "Get"])
@pytest.mark.parametrize(
    ("failure", "reserve", "attempts"),
    [
        ((mesh.Unavailable, "no"), 10, 3),
        ((mesh.ResourceExhausted, "busy", "OVERLOADED", 0.001), 10, 3),
        ((mesh.Unavailable, "no"), 0, 1),
    ],
    ids=["unavailable", "overloaded", "no budget"],
)
async def test_retries_do_not_multiply_through_a_chain(net, method, failure, reserve, attempts):
    last = await net.serve(failing(*failure))
    second = await net.serve(getattr(net.client(net.cluster(last, retry_reserve=reserve)), method))
    first = await net.serve(getattr(net.client(second), method))
    error = await failure_of(getattr(net.client(first), method)())
    assert (type(error), len(last.seen)) == (failure[0], attempts)


@pytest.mark.parametrize("method", ["Read", "Get"])
async def test_pushback_delays_the_retry(net, method):
    times = []

    async def busy_once(_):
        times.append(time.monotonic())
        if len(times) == 1:
            raise mesh.Unavailable("busy", retry_after=0.2)

    await getattr(net.client(await net.serve(busy_once)), method)()
    assert times[1] - times[0] > 0.19


@pytest.mark.parametrize("method", ["Read", "Get"])
@pytest.mark.parametrize("seconds", [-1, 100], ids=["never", "past the deadline"])
async def test_pushback_can_forbid_the_retry(net, method, seconds):
    echo = await net.serve(failing(mesh.Unavailable, "busy", "", seconds))
    error = await failure_of(getattr(net.client(echo), method)())
    assert (error.retry_after, len(echo.seen)) == (seconds, 1)


async def test_a_server_that_is_away_is_waited_for_without_budget(net):
    echo = await net.serve()
    await echo.server.stop(grace=0)
    client = net.client(net.cluster(echo, retry_share=0, retry_reserve=0))
    waiting = asyncio.ensure_future(client.Read("a"))
    assert f"cannot reach {echo.address}" in str(await failure_of(client.Append()))
    await net.serve(port=echo.port)
    assert (await waiting).text == "a"
