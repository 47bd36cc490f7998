import pytest
from opentelemetry import trace

import veery_mesh as mesh
from tests.mesh.echo import TOKEN, Echo, Note, failing, outcomes, stub, until


def lineage(net, name):
    """The names from the span called `name` up to its root."""
    by_id = {span.context.span_id: span for span in net.spans}
    (span,), names = [span for span in net.spans if span.name == name], []
    while span:
        names.append(f"{span.kind.name} {span.name}")
        span = span.parent and by_id.get(span.parent.span_id)
    return names


def trace_ids(net):
    return {trace.format_trace_id(span.context.trace_id) for span in net.spans}


async def work(_):
    with mesh.span("work"):
        pass


@pytest.mark.parametrize("method", ["Read", "Get"])
@pytest.mark.parametrize("remote", [True, False], ids=["remote", "in process"])
async def test_a_call_has_the_same_spans_in_process_but_for_its_attempt(net, remote, method):
    if remote:
        client = net.client(await net.serve(work))
    else:
        client = stub(mesh.Channel(None, timeout=20, local=net.handlers(Echo(work))))
    with mesh.traced() as trace_id, mesh.resumed("caller", mesh.traceparent(), net.tracer):
        await getattr(client, method)()
    attempt = ["CLIENT attempt"] * remote
    called = [f"SERVER Echo/{method}", *attempt, f"INTERNAL Echo/{method}"]
    assert lineage(net, "work") == ["INTERNAL work", *called, "CONSUMER caller"]
    assert trace_ids(net) == {trace_id}


async def test_a_client_without_an_sdk_can_force_a_trace(net):
    client = net.client(await net.serve())
    await client.Read()
    assert not net.spans
    with mesh.traced() as trace_id:
        await client.Read()
    assert ([span.name for span in net.spans], trace_ids(net)) == (["Echo/Read"], {trace_id})


async def test_a_client_with_an_sdk_can_force_a_trace_that_it_would_not_sample(net):
    client = net.client(await net.serve(work))
    unsampled = "00-" + "1" * 32 + "-" + "2" * 16 + "-00"
    with mesh.resumed("caller", unsampled, net.tracer):
        await client.Read()
        assert not net.spans
        with mesh.traced() as trace_id:
            await client.Read()
    assert (len(lineage(net, "work")), trace_ids(net)) == (4, {trace_id})


async def test_a_server_that_does_not_trace_cannot_be_made_to(net):
    client = net.client(await net.serve(work, trace_share=None))
    with mesh.traced():
        await client.Read()
    assert not net.spans


async def test_callers_get_the_id_of_a_trace_that_the_server_began(net):
    echo = await net.serve(trace_share=1)
    send = stub(await net.stock_channel(echo)).Read
    call = send(metadata=[("authorization", f"Bearer {TOKEN}")])
    assert await call == Note()
    answered = (await call.trailing_metadata())["trace-id"]
    echo.act = failing(mesh.NotFound, "no")
    (error,) = await outcomes([net.client(echo).Read()])
    assert trace_ids(net) == {answered, error.trace_id}


async def test_retries_are_visible(net):
    client = net.client(await net.serve(failing(mesh.Unavailable, "no", "NO_STORE")))
    with mesh.traced(), mesh.resumed("caller", mesh.traceparent(), net.tracer):
        await outcomes([client.Read()])
    names = [span.name for span in net.spans]
    assert (names.count("attempt"), names.count("retry pause")) == (3, 2)
    statuses = {span.status.description for span in net.spans if span.name == "attempt"}
    assert statuses == {"UNAVAILABLE NO_STORE"}


@pytest.mark.parametrize("kind", [mesh.InvalidArgument, ValueError])
async def test_no_request_or_token_reaches_a_span(net, kind):
    async def quote(text):
        with mesh.span("work"):
            raise kind(f"cannot use {text}")

    client = net.client(await net.serve(quote))
    with mesh.traced(), mesh.resumed("caller", mesh.traceparent(), net.tracer):
        await outcomes([client.Read("my diary"), client.Get("my diary"), anext(client.Watch("my diary"))])
    await until(lambda: len(net.spans) >= 9)
    exported = "".join(span.to_json() for span in net.spans)
    assert "ERROR" in exported
    assert "diary" not in exported
    assert TOKEN not in exported
