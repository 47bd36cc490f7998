"""Stopping a deployment sends its last spans, so each test stops it before it looks."""

import asyncio
import io
import json
import logging

import grpc
import pytest

import veery
from tests.deployment import APART, TOGETHER, free_port
from tests.telemetry import journeys
from tests.telemetry.collector import eventually
from tests.telemetry.scraping import Scrape
from veery.api.gizmoduck.v1 import gizmoduck_pb2, gizmoduck_pb2_grpc
from veery_servers.telemetry import logs, prometheus

MARKER = "zq7marker"

layouts = pytest.mark.parametrize("layout", [TOGETHER, APART], ids=["together", "apart"])


@pytest.fixture
def deploy_traced(deploy, collector):
    return lambda layout, share=0: deploy(layout, otlp_endpoint=collector.endpoint, trace_share=share)


@pytest.fixture
def log():
    handler = logging.StreamHandler(lines := io.StringIO())
    handler.setFormatter(logs.Formatter("veery", as_json=True))
    logging.root.addHandler(handler)
    yield lines
    logging.root.removeHandler(handler)


@layouts
async def test_a_read_and_a_post_are_each_one_tree(deploy_traced, collector, layout, monkeypatch):
    monkeypatch.setenv("OTEL_TRACES_SAMPLER", "always_off")
    deployment = await deploy_traced(layout)
    ids = await journeys.trace_a_read_and_a_post(deployment.client)
    await deployment.stop()

    traces = collector.traces()
    assert traces.keys() == set(ids)
    read, post = map(traces.get, ids)
    assert not journeys.missing_from_read(read), read
    assert not journeys.missing_from_post(post), post
    assert read.services == {"home_mixer", "timeline", "socialgraph", "gizmoduck", "tweetypie"}
    assert (len(read.roots), len(post.roots)) == (1, 1)
    assert not [span for trace in (read, post) for span in trace.spans.values() if span.error]


@layouts
async def test_posts_that_are_delivered_together_keep_their_own_traces(deploy_traced, collector, layout):
    deployment = await deploy_traced(layout)
    v = deployment.client
    author = (await v.create_user("ananya")).id
    await v.follow((await v.create_user("kabir")).id, author)

    async def post():
        with veery.traced() as trace_id:
            await v.post(author, "hello")
        return trace_id

    ids = await asyncio.gather(*(post() for _ in range(5)))
    await v.drain()
    await deployment.stop()

    traces = collector.traces()
    assert traces.keys() == set(ids)
    for trace in traces.values():
        assert len(trace.roots) == 1
        assert trace.has(journeys.POST, "tweetypie: log append"), trace


async def test_retries_show_in_the_trace_and_in_the_metrics(deploy_traced, collector):
    deployment = await deploy_traced(APART)
    v = deployment.client
    user = await v.create_user("ananya")
    await deployment.stop("timeline")
    method = "TimelineInternalService/ReadHomes"

    async with prometheus.serving("127.0.0.1", 0) as port:

        def retries():
            return Scrape(f"127.0.0.1:{port}")("mesh_client_retries_total", method=method)

        before = retries()
        with veery.traced() as trace_id:
            reading = asyncio.ensure_future(v.home(user.id))
        await asyncio.to_thread(eventually, lambda: retries() > before)
    await deployment.start("timeline")
    await reading
    await deployment.stop()

    trace = collector.traces()[trace_id]
    assert trace.has(f"home_mixer: {method}", "home_mixer: retry pause"), trace
    assert trace.has(f"home_mixer: {method}", "home_mixer: attempt", f"timeline: {method}"), trace
    assert any(span.name == "attempt" and span.error == "UNAVAILABLE" for span in trace.spans.values())


async def test_retries_that_a_server_answers_spend_the_budget(deploy):
    deployment = await deploy(APART)
    v = deployment.connect(timeout=20)
    user = await v.create_user("ananya")
    await v.post(user.id, "fills the caches")
    # Postgres's code for a full disk, which a server answers with UNAVAILABLE.
    await deployment.sql(
        "CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN RAISE disk_full; END$$"
    )
    await deployment.sql("CREATE TRIGGER refuse BEFORE INSERT ON tweets EXECUTE FUNCTION refuse()")

    async with prometheus.serving("127.0.0.1", 0) as port:
        before = Scrape(f"127.0.0.1:{port}")
        with pytest.raises(veery.Unavailable):
            await v.post(user.id, "hello")
        after = Scrape(f"127.0.0.1:{port}")

    def change(name, **labels):
        return after(name, **labels) - before(name, **labels)

    assert change("mesh_client_retry_budget", service="TweetypieService") < -1
    assert change("mesh_client_retries_total", method="TweetypieService/Post") == 2
    assert change("veery_store_failures_total", store="postgres") == 3


@layouts
async def test_nothing_of_a_user_reaches_a_span_or_a_log(deploy_traced, collector, log, layout):
    deployment = await deploy_traced(layout, share=1)
    v = deployment.connect(coalesce=False)
    with pytest.raises(veery.NotFound):
        await deployment.client.get_user(handle=MARKER)  # fails inside a batch
    user = await v.create_user(MARKER, display_name=MARKER, external_id=MARKER)
    await v.post(user.id, f"{MARKER} #{MARKER} @{MARKER}", request_id=MARKER)
    await v.mute_word(user.id, MARKER)
    token = await v.create_token(user.id)
    await deployment.connect(token=token).home(user.id)
    # Postgres quotes the failing row in its error.
    await deployment.sql("ALTER TABLE tweets ADD CHECK (false) NOT VALID")

    failures = [
        (veery.AlreadyExists, lambda: v.create_user(MARKER)),
        (veery.NotFound, lambda: v.get_user(handle=f"{MARKER}2")),
        (veery.InvalidArgument, lambda: v.post(user.id, MARKER * 100)),
        (veery.InvalidArgument, lambda: v.home(user.id, page_token=MARKER)),
        (veery.Unauthenticated, lambda: deployment.connect(token=MARKER).home(user.id)),
        (veery.PermissionDenied, lambda: deployment.connect(token=token).post(user.id + 1, MARKER)),
        (veery.Internal, lambda: v.post(user.id, MARKER)),
    ]
    errors = []
    for kind, call in failures:
        with pytest.raises(kind) as caught:
            await call()
        errors.append(caught.value)
    await v.drain()
    await deployment.stop()

    for error in errors:
        [root] = collector.traces()[error.trace_id].roots
        assert root.error.startswith(error.code.name)
        assert error.trace_id in str(error)
    [crash] = [line for line in map(json.loads, log.getvalue().splitlines()) if line["level"] == "ERROR"]
    assert (crash["trace_id"], crash["exception"]) == (errors[-1].trace_id, "CheckViolationError")
    told = log.getvalue() + "".join(map(str, collector.exports))
    assert not [secret for secret in (MARKER, token, deployment.settings.token) if secret in told]


@layouts
async def test_a_bare_stub_forces_a_trace_and_gets_its_id(deploy_traced, collector, layout):
    deployment = await deploy_traced(layout)
    forced, declined = "ab" * 16, "cd" * 16

    async with grpc.aio.insecure_channel(deployment.address) as channel:

        async def trace_id_of(handle, *parent):
            call = gizmoduck_pb2_grpc.GizmoduckServiceStub(channel).CreateUser(
                gizmoduck_pb2.CreateUserRequest(handle=handle),
                metadata=[("authorization", f"Bearer {deployment.settings.token}"), *parent],
            )
            await call
            return (await call.trailing_metadata()).get("trace-id")

        assert await trace_id_of("a", ("traceparent", f"00-{forced}-{'1' * 16}-01")) == forced
        assert await trace_id_of("b", ("traceparent", f"00-{declined}-{'1' * 16}-00")) is None
        assert await trace_id_of("c") is None
    await deployment.stop()

    assert collector.traces().keys() == {forced}


async def test_servers_further_on_keep_to_the_first_one_s_decision(deploy_traced, collector):
    deployment = await deploy_traced(APART, share=1)
    await deployment.restart("home_mixer", trace_share=0)
    await deployment.client.home((await deployment.client.create_user("ananya")).id)
    await deployment.stop()

    assert [trace.roots for trace in collector.traces().values()] == []


async def test_a_call_that_no_server_answered_names_its_trace():
    async with veery.AsyncClient(f"127.0.0.1:{free_port()}", token="any", timeout=0.1) as v:
        with veery.traced() as trace_id, pytest.raises(veery.Error) as caught:
            await v.home(1)
    assert caught.value.trace_id == trace_id


async def test_calls_succeed_while_the_collector_is_away(deploy):
    deployment = await deploy(otlp_endpoint=f"http://127.0.0.1:{free_port()}", trace_share=1)
    user = await deployment.client.create_user("ananya")
    tweet = await deployment.client.post(user.id, "hello")
    assert [item.id for item in (await deployment.client.home(user.id)).items] == [tweet.id]
    await asyncio.wait_for(deployment.stop(), 20)
