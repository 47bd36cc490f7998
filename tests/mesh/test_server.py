import asyncio
import time
from contextlib import aclosing

import grpc
import pytest
from grpc_health.v1.health_pb2 import HealthCheckRequest, HealthCheckResponse
from grpc_health.v1.health_pb2_grpc import HealthStub

import veery_mesh as mesh
from tests.mesh.echo import TOKEN, blocking, failing, hanging, outcomes, stub, taking, until
from veery_mesh import _admission
from veery_mesh._stats import SHED

AUTHORIZED = (("authorization", f"Bearer {TOKEN}"),)


async def test_every_wave_is_shed_to_the_limit_before_the_handler(net, monkeypatch):
    monkeypatch.setattr(_admission, "_GREATEST_LIMIT", 20)
    released = asyncio.Event()
    echo = await net.serve(lambda _: released.wait())
    client = net.client(echo)
    for _ in range(3):
        released.clear()
        echo.seen.clear()
        calls = [asyncio.ensure_future(client.Append()) for _ in range(60)]
        await until(lambda calls=calls: len(echo.seen) + sum(call.done() for call in calls) == 60)
        released.set()
        shed = [each for each in await outcomes(calls) if isinstance(each, mesh.Error)]
        assert len(echo.seen) == 20
        assert [(error.reason, error.retry_after) for error in shed] == [("OVERLOADED", 0.1)] * 40


async def test_the_limit_falls_when_calls_take_too_long(net):
    echo = await net.serve(taking(1.05))
    client = net.client(echo, timeout=4)
    await asyncio.gather(*(client.Append() for _ in range(30)))
    echo.act = taking(0.5)
    second = await outcomes(client.Append() for _ in range(30))
    assert 16 <= len(echo.seen) - 30 < 30
    assert {each.reason for each in second if isinstance(each, mesh.Error)} == {"OVERLOADED"}


@pytest.mark.parametrize(("timeout", "why"), [(0.2, "expired"), (2, "queued")])
async def test_a_call_that_waited_too_long_for_the_loop_is_dropped(net, timeout, why):
    echo = await net.serve()
    channel = net.cluster(echo, blocking=True)
    client, shed = net.client(channel, timeout=timeout), SHED.of("Echo/Append", why)
    await asyncio.to_thread(blocking, net.client(channel).Read("connect"))
    before = shed.value
    call = asyncio.get_running_loop().run_in_executor(None, blocking, client.Append("late"))
    time.sleep(min(timeout + 0.2, 0.9))  # noqa: ASYNC251
    with pytest.raises(mesh.DeadlineExceeded if why == "expired" else mesh.ResourceExhausted):
        await call
    await net.client(echo).Read("after")
    assert echo.seen == ["connect", "after"]
    # gRPC may itself drop a call that has expired.
    assert why == "expired" or shed.value == before + 1


async def test_bytes_that_are_no_request_are_refused(net):
    channel = await net.stock_channel(await net.serve())
    with pytest.raises(grpc.RpcError, match="not a valid Note") as caught:
        await channel.unary_unary("/meshtest.Echo/Read")(b"\xff", metadata=AUTHORIZED)
    assert caught.value.code() == grpc.StatusCode.INVALID_ARGUMENT


async def health(channel):
    """Whether the server is ready, its service is, and it is alive."""
    check = HealthStub(channel).Check
    answers = [await check(HealthCheckRequest(service=name)) for name in ("", "meshtest.Echo", mesh.LIVENESS)]
    return [answer.status == HealthCheckResponse.SERVING for answer in answers]


async def test_readiness_can_change_while_liveness_stays(net):
    echo = await net.serve()
    channel = await net.stock_channel(echo)
    for ready in False, True:
        await echo.server.set_ready(ready)
        assert await health(channel) == [ready, ready, True]


async def test_draining_goes_unready_first_and_finishes_calls_in_flight(net, tracing):
    released = asyncio.Event()
    echo = await net.serve(lambda text: released.wait() if text else asyncio.sleep(0))
    client, channel = net.client(echo), await net.stock_channel(echo)
    with tracing():
        in_flight = asyncio.ensure_future(client.Append("held"))
    await until(lambda: echo.seen)
    stopping = asyncio.ensure_future(echo.server.stop(notice=0.7, grace=20))
    await asyncio.sleep(0)
    await echo.server.set_ready(True)
    assert await health(channel) == [False, False, True]
    with pytest.raises(mesh.Unavailable):  # noqa: PT012
        while await client.Append() is not None:  # noqa: ASYNC110
            await asyncio.sleep(0.02)
    assert (len(echo.seen) > 1, stopping.done()) == (True, False)
    released.set()
    assert (await in_flight).text == "held"
    await stopping


async def test_stopping_awaits_the_handlers_that_it_cancels(net):
    cleaned = []

    async def act(_):
        try:
            await hanging(_)
        finally:
            await asyncio.sleep(0.1)
            cleaned.append(True)

    echo = await net.serve(act)
    call = stub(await net.stock_channel(echo)).Append(metadata=AUTHORIZED)
    await until(lambda: echo.seen)
    await echo.server.stop(grace=0)
    assert cleaned
    assert await call.code() != grpc.StatusCode.OK


async def test_stopping_ends_streams_so_that_their_readers_resume(net, tracing):
    echo = await net.serve(hanging)
    with tracing():
        reading = asyncio.ensure_future(anext(net.client(echo).Watch()))
    await until(lambda: echo.seen)
    async with asyncio.timeout(20):
        await echo.server.stop(grace=100)
    with pytest.raises(mesh.Unavailable, match="the server is stopping"):
        await reading
    assert echo.stream_closed.is_set()


async def test_a_stream_delivers_until_its_error(net, tracing):
    echo = await net.serve()
    with tracing():
        stream = net.client(echo).Watch("a")
        assert (await anext(stream)).text == "a"
        echo.act = failing(mesh.NotFound, "gone", "NO_NOTE")
        with pytest.raises(mesh.NotFound) as caught:
            await drain(stream)
    assert str(caught.value) == f"gone [Echo/Watch at {echo.address}, 1 attempt]"


async def test_a_reader_that_leaves_closes_its_handler(net, tracing, caplog):
    echo = await net.serve(taking(0.01))
    with tracing():
        async with aclosing(net.client(echo).Watch()) as stream:
            await anext(stream)
    await until(echo.stream_closed.is_set)
    assert not caplog.records


async def drain(stream):
    async for _ in stream:
        pass


async def test_a_slow_reader_is_ended_before_much_is_buffered_for_it(net, tracing):
    echo = await net.serve(reader_patience=0.3)
    with tracing():
        stream = net.client(echo).Watch("a" * 2**16)
        await anext(stream)
        await until(echo.stream_closed.is_set)
        with pytest.raises(mesh.ResourceExhausted) as caught:
            await drain(stream)
    assert caught.value.reason == "SLOW_READER"
    assert echo.streamed * 2**16 < 64 * 2**20


async def test_a_reader_that_never_reads_does_not_hold_up_a_stop(net):
    echo = await net.serve(reader_patience=0.1)
    async with aclosing(net.client(echo).Watch("a" * 2**16)) as stream, asyncio.timeout(20):
        await anext(stream)
        await echo.stream_closed.wait()
        await echo.server.stop(grace=0.1)
        with pytest.raises(mesh.Error):
            await drain(stream)


async def test_a_health_watcher_hears_of_a_change_after_another_has_left(net):
    echo = await net.serve()
    watch = HealthStub(await net.stock_channel(echo)).Watch
    staying, leaving = watch(HealthCheckRequest()), watch(HealthCheckRequest())
    assert (await staying.read()).status == (await leaving.read()).status == HealthCheckResponse.SERVING
    leaving.cancel()
    await net.client(echo).Read("lets the server notice")
    await echo.server.set_ready(False)
    assert (await asyncio.wait_for(staying.read(), 20)).status == HealthCheckResponse.NOT_SERVING
