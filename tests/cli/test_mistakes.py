"""Each mistake that a newcomer makes gets one line, with the fix and without the password."""

import click
import pytest

from veery_servers.cli.checks import check_settings
from veery_servers.settings import Settings


@pytest.mark.parametrize("flag", ["--port", "--http-port"])
def test_a_busy_port_is_refused_before_any_store_starts(launch, listener, flag):
    port = listener.getsockname()[1]
    up = launch("up", flag, port)
    assert f"127.0.0.1:{port}: address already in use; choose another with {flag}" in up.refusal()
    assert not (up.home / "postgres").exists()


def test_unreachable_postgres(launch, closed_port):
    up = launch("up", postgres_url=f"postgresql://me:hunter2@127.0.0.1:{closed_port}/veery")
    line = up.refusal()
    assert f"cannot use Postgres at 127.0.0.1:{closed_port}" in line
    assert "VEERY_POSTGRES_URL" in line
    assert "hunter2" not in line


@pytest.mark.parametrize(("query", "complaint"), [("hunter2", "is malformed"), ("sslmode=yes", "`sslmode`")])
def test_a_postgres_url_that_only_its_driver_refuses(launch, closed_port, query, complaint):
    line = launch(
        "up", postgres_url=f"postgresql://me:hunter2@127.0.0.1:{closed_port}/veery?{query}"
    ).refusal()
    assert complaint in line
    assert "hunter2" not in line


def test_serve_names_everything_that_it_lacks(launch):
    assert "set VEERY_POSTGRES_URL, VEERY_REDIS_URL, VEERY_TOKEN" in launch("serve", "all").refusal()


@pytest.mark.parametrize(
    ("setting", "value", "complaint"),
    [
        ("postgres_url", "host=127.0.0.1 password=hunter2", "VEERY_POSTGRES_URL is malformed"),
        ("postgres_url", "mysql://me:hunter2@127.0.0.1/veery", "VEERY_POSTGRES_URL is malformed"),
        ("postgres_url", "postgresql://me:a@hunter2@127.0.0.1/veery", "percent-encoding"),
        ("postgres_url", "postgresql://me:1/hunter2@127.0.0.1/veery", "percent-encoding"),
        ("postgres_url", "postgresql://me:[hunter2@127.0.0.1/veery", "percent-encoding"),
        ("postgres_url", "postgresql://me:hunter2/veery", "VEERY_POSTGRES_URL is malformed"),
        ("postgres_url", "postgresql://me:hunter2@127.0.0.1:99999/veery", "VEERY_POSTGRES_URL is malformed"),
        ("redis_url", "127.0.0.1:6379", "VEERY_REDIS_URL is malformed"),
        ("redis_url", "redis://:hunter2#x@127.0.0.1", "VEERY_REDIS_URL is malformed"),
        ("redis_url", "redis://:hunter2", "VEERY_REDIS_URL is malformed"),
        ("redis_url", "redis://127.0.0.1?pasword=hunter2", "VEERY_REDIS_URL is malformed"),
        ("token", "hunter2\n", "VEERY_TOKEN"),
        ("peers", "timeline", "timeline=HOST:PORT"),
        ("peers", "timelines=127.0.0.1:1", "there is no server 'timelines'"),
        ("host", "a..b", "--host"),
    ],
)
def test_bad_settings(setting, value, complaint):
    with pytest.raises(click.ClickException, match=complaint) as refused:
        check_settings(Settings(port=0, **{setting: value}))
    assert "hunter2" not in refused.value.message
    assert "\n" not in refused.value.message


@pytest.mark.parametrize(
    ("postgres_url", "redis_url"),
    [
        ("postgres://me:a%40b@[::1]:5432/veery?sslmode=require", "rediss://me:a%2Fb@[::1]:6380/2"),
        ("postgresql:///veery?host=/run/postgresql", "unix:///run/valkey.sock?db=1"),
        ("postgresql://one:5432,two:5432/veery", "redis://127.0.0.1"),
    ],
)
def test_unusual_urls_are_not_mistaken_for_malformed_ones(postgres_url, redis_url):
    assert check_settings(Settings(port=0, postgres_url=postgres_url, redis_url=redis_url)) is None
