"""`veery up --workers`."""

import signal

import click
import psutil
import pytest

import veery
from tests.cli.launching import PATIENCE, assert_stops_on, post_over_http, server_pids, wait_until
from tests.deployment import free_port
from tests.telemetry.scraping import Scrape
from veery_servers.cli import layouts


def has_served_a_feed(worker):
    return (
        Scrape(worker["metrics_address"])("mesh_server_seconds_count", method="HomeMixerService/GetHome") > 0
    )


def listeners_at(address):
    port = int(address.rpartition(":")[2])
    return {
        each.pid for each in psutil.net_connections() if each.status == "LISTEN" and each.laddr.port == port
    }


def test_workers_share_one_address_and_outlive_each_other(launch, empty_database):
    up = launch("up", "--workers", 2, postgres_url=empty_database).ready()
    address, http_address, token = (up.instance[key] for key in ("address", "http_address", "token"))
    workers = up.instance["replicas"]["home_mixer"]
    assert (
        listeners_at(address) == listeners_at(http_address) == server_pids(up) == {w["pid"] for w in workers}
    )
    assert len(server_pids(up)) == 2

    with veery.Client(address, token=token, timeout=PATIENCE) as v:
        user = v.create_user("ananya").id

        def post_and_read_on_a_new_connection():
            tweet = v.post(user, "hello")
            with veery.Client(address, token=token, timeout=PATIENCE) as reader:
                assert reader.home(user).items[0].id == reader.search(user, "hello").items[0].id == tweet.id

        assert not any(map(has_served_a_feed, workers))
        wait_until(lambda: post_and_read_on_a_new_connection() or all(map(has_served_a_feed, workers)))
        for worker in workers:
            psutil.Process(worker["pid"]).kill()
            post_and_read_on_a_new_connection()
            wait_until(lambda: len(listeners_at(http_address) - {worker["pid"]}) == 2)  # noqa: B023
        assert post_over_http(http_address, v.create_token(user)) == 201

    for home, flags in (("second", ()), ("third", ("--workers", 2))):
        other = launch("up", "--home", up.home.parent / home, *flags, port=address.rpartition(":")[2])
        assert other.process.wait(PATIENCE) == 1
        assert "address already in use" in other.output
    assert_stops_on(up, signal.SIGTERM)


def test_workers_and_split_exclude_each_other(launch):
    up = launch("up", "--workers", 2, "--split")
    assert up.process.wait(PATIENCE) == 2
    assert "give --replicas instead" in up.output


def test_two_instances_that_start_together_do_not_share_a_port():
    first, second = (layouts.Layout(free_port(), free_port(), []) for _ in range(2))
    with (
        layouts.claimed(first),
        pytest.raises(click.ClickException, match=f"have port {first.port}"),
        layouts.claimed(second._replace(http_port=first.port)),
    ):
        pass
