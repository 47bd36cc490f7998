"""The metrics and the log of a real `veery up`."""

import json
import os
import secrets
import signal
import time
from datetime import datetime

import asyncpg
import psutil
import pytest

import veery
import veery.testing
from tests.deployment import ON_DRAIN
from tests.telemetry.collector import collecting, eventually
from tests.telemetry.scraping import Scrape


@pytest.fixture(scope="module")
def instance():
    with (
        collecting() as collector,
        veery.testing.local_instance(otlp_endpoint=collector.endpoint, fanout_interval=ON_DRAIN) as running,
    ):
        yield running


@pytest.fixture
def described(instance):
    return json.loads((instance.home / "instance.json").read_text())


@pytest.fixture
def scrape(described):
    return lambda: Scrape(described["replicas"]["home_mixer"][0]["metrics_address"])


@pytest.fixture
def v(instance):
    with instance.client() as client:
        yield client


@pytest.fixture
def pair(v):
    author, reader = (v.create_user(f"u{secrets.token_hex(7)}").id for _ in range(2))
    v.follow(reader, author)
    return author, reader


def changes(before, after):
    return lambda name, **labels: after(name, **labels) - before(name, **labels)


def test_calls_errors_and_latency_are_counted(v, pair, scrape):
    before = scrape()
    for _ in range(3):
        v.post(pair[0], "hello")
    with pytest.raises(veery.InvalidArgument):
        v.post(pair[0], "")
    after = scrape()

    change, method = changes(before, after), "TweetypieService/Post"
    assert change("mesh_server_seconds_count", method=method) == 4
    assert change("mesh_server_seconds_sum", method=method) > 0
    assert change("mesh_server_errors_total", method=method, code="INVALID_ARGUMENT") == 1
    assert change("mesh_server_errors_total") == 1
    assert change("veery_committed_writes_total") >= 3
    assert change("veery_postgres_pool_wait_seconds_count") >= change("veery_commit_seconds_count") >= 3
    buckets = after.samples("mesh_server_seconds_bucket", method=method)
    assert buckets == sorted(buckets)
    assert buckets[-1] == after("mesh_server_seconds_count", method=method)
    assert [family.name for family in after.families if not family.documentation] == []


def test_a_first_read_misses_and_rebuilds_and_the_next_one_hits(v, pair, scrape):
    author, reader = pair
    v.post(author, "hello")
    v.drain()
    cold = scrape()
    v.home(reader)
    warm = scrape()
    v.home(reader)
    first, second = changes(cold, warm), changes(warm, scrape())

    assert first("veery_cache_misses_total", cache="tweets") == 1
    assert first("veery_timeline_rebuilds_total", outcome="done") == 1
    assert second("veery_cache_lookups_total", cache="candidates") == 1
    assert second("veery_cache_misses_total", cache="candidates") == 0
    assert second("veery_cache_misses_total", cache="first_pages") == 0
    assert second("veery_cache_misses_total", cache="tweets") == 0
    assert second("veery_timeline_rebuilds_total") == 0


def test_fanout_lags_until_it_delivers(v, pair, scrape):
    author, reader = pair
    v.home(reader)
    v.drain()
    level = scrape()
    for _ in range(3):
        v.post(author, "hello")
    v.home(reader)
    behind = scrape()
    v.drain()
    after = scrape()

    assert [each.samples("veery_fanout_lag_events") for each in (level, behind, after)] == [[0], [3], [0]]
    assert changes(behind, after)("veery_fanout_deliveries_total") >= 3


def test_a_stalled_process_shows_as_loop_lag(instance, scrape):
    def late(metrics):
        name = "veery_loop_lag_seconds"
        return metrics(f"{name}_count") - metrics(f"{name}_bucket", le="0.25")

    before = late(scrape())
    os.kill(instance.pid, signal.SIGSTOP)
    try:
        time.sleep(0.6)
    finally:
        os.kill(instance.pid, signal.SIGCONT)
    assert eventually(lambda: late(scrape()) > before)


def test_log_lag_grows_while_postgres_is_away(described, scrape):
    postgres = psutil.Process(described["store_pids"]["postgres"])
    paused = [postgres, *postgres.children()]
    try:
        for each in paused:
            each.suspend()
        assert eventually(lambda: scrape()("veery_log_lag_seconds") > 0.5)
    finally:
        for each in paused:
            each.resume()
    assert eventually(lambda: scrape()("veery_log_lag_seconds") < 0.5)


async def test_a_crash_is_a_json_line_with_its_trace_and_no_text(instance, described, v, pair, scrape):
    postgres = await asyncpg.connect(described["postgres_url"])
    await postgres.execute("ALTER TABLE veery.tweets ADD CHECK (text <> 'zq7marker')")
    await postgres.close()
    with veery.traced() as trace_id, pytest.raises(veery.Internal):
        v.post(pair[0], "zq7marker")

    lines = [line for line in instance.log().splitlines() if line and not line.startswith("Veery is ready")]
    [crash] = [line for line in map(json.loads, lines) if line.get("trace_id") == trace_id]
    assert datetime.fromisoformat(crash["time"]).tzinfo
    assert (crash["level"], crash["message"]) == ("ERROR", "TweetypieService/Post failed")
    assert crash["exception"] == "CheckViolationError"
    assert "writer.py" in crash["stack"]
    told = instance.log() + scrape().text
    assert "zq7marker" not in told
    assert instance.token not in told
