import os

import pytest

import veery.testing
from tests.scale.jaeger import running_jaeger
from tests.telemetry import journeys


@pytest.fixture
def jaeger():
    if not (program := os.environ.get("VEERY_TEST_JAEGER")):
        pytest.fail("run `make test-scale`, or set VEERY_TEST_JAEGER to a Jaeger 2 program")
    with running_jaeger(program) as running:
        yield running


async def test_jaeger_returns_a_read_and_a_post_across_split_servers(jaeger):
    with veery.testing.local_instance(split=True, otlp_endpoint=jaeger.endpoint, trace_share=0) as instance:
        async with instance.async_client() as v:
            ids = await journeys.trace_a_read_and_a_post(v)

    # The servers sent their last spans as they stopped, and Jaeger stores spans before it answers.
    read, post = map(jaeger.trace, ids)
    assert not journeys.missing_from_read(read), read
    assert not journeys.missing_from_post(post), post
    assert (len(read.roots), len(post.roots)) == (1, 1)
    passed = {"fanout", "gizmoduck", "home_mixer", "socialgraph", "timeline", "tweetypie"}
    assert read.services | post.services == set(jaeger.ask("services")["data"]) == passed
