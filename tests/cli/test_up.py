import shlex
import signal
import stat
import time

import pytest

import veery
from tests.cli.launching import PATIENCE, post_over_http, working_in


def client_of(up):
    return veery.Client(up.instance["address"], token=up.instance["token"])


def assert_left_nothing(up):
    assert not working_in(up.home)
    assert not (up.home / "instance.json").exists()
    assert "Traceback" not in up.output


def test_a_home_holds_one_instance_and_repeated_signals_stop_it_cleanly(launch):
    up = launch("up").ready()
    assert stat.S_IMODE((up.home / "instance.json").stat().st_mode) == 0o600
    assert up.instance["pids"]["home_mixer"] == up.process.pid
    assert working_in(up.home)

    port = up.instance["address"].rpartition(":")[2]
    assert f"already running in {up.home} (pid {up.process.pid})" in launch("up", port=port).refusal()
    with client_of(up) as v:
        token = v.create_token(v.create_user("ananya").id)
    assert post_over_http(up.instance["http_address"], token) == 201

    deadline = time.monotonic() + PATIENCE
    while up.process.poll() is None and time.monotonic() < deadline:
        up.process.send_signal(signal.SIGINT)
        time.sleep(0.002)
    assert_left_nothing(up)
    assert "database system is shut down" in (up.home / "postgres/server.log").read_text()


@pytest.mark.parametrize(
    ("number", "moment"),
    [
        (signal.SIGINT, "postgres/draft-*/PG_VERSION"),
        (signal.SIGTERM, "postgres/data"),
        (signal.SIGTERM, "valkey/process.json"),
    ],
)
def test_a_signal_during_start_up_stops_everything(launch, number, moment):
    up = launch("up")
    up.reach(lambda: any(up.home.glob(moment))).process.send_signal(number)
    assert up.process.wait(PATIENCE) == 0
    assert_left_nothing(up)


def test_a_signal_does_not_wait_for_a_database_that_hangs(launch, listener):
    up = launch("up", postgres_url=f"postgresql://me@127.0.0.1:{listener.getsockname()[1]}/veery")
    listener.settimeout(PATIENCE)
    with listener.accept()[0]:
        assert up.stop() == 0
    assert up.output == ""
    assert_left_nothing(up)


def test_unreachable_redis_is_one_warning_before_the_ready_line(launch, empty_database, closed_port):
    redis_url = f"redis://:hunter2@127.0.0.1:{closed_port}"
    up = launch("up", "--until-eof", postgres_url=empty_database, redis_url=redis_url).ready()
    with client_of(up) as v:
        user = v.create_user("ananya").id
        tweet = v.post(user, "no Redis needed")
        assert [item.id for item in v.home(user).items] == [tweet.id]
    up.process.stdin.close()
    assert up.process.wait(PATIENCE) == 0
    warning, ready = up.output.splitlines()
    assert "Redis is unavailable" in warning
    assert "hunter2" not in warning
    assert ready.startswith("Veery is ready")


def test_the_demo_is_whole_when_found_and_is_seeded_once(launch, empty_database):
    up = launch("up", "--demo", postgres_url=empty_database)
    up.reach((up.home / "instance.json").exists)
    with client_of(up) as v:
        star, reader = v.get_user(handle="demo_star"), v.get_user(handle="demo_reader")
        assert v.get_user(handle="demo_newcomer").following_count == 0
        assert star.follower_count > 10_000
        feed = list(v.iter_home(reader.id))
        assert any(item.retweeter.id for item in feed)
        assert any(item.tweet.reply_to_id for item in feed)
        assert any(item.tweet.like_count for item in feed)
    assert feed[0].tweet.text in up.ready().output

    suggested = [shlex.split(line)[1:] for line in up.output.splitlines() if line.startswith("  veery ")]
    assert len(suggested) > 3
    for command in [launch(*arguments) for arguments in suggested]:
        assert command.process.wait(PATIENCE) == 0, command.output
    with client_of(up) as v:
        v.unfollow(reader.id, star.id)
        before = [item.id for item in v.iter_home(reader.id)]
    assert up.stop() == 0

    with client_of(launch("up", "--demo", postgres_url=empty_database).ready()) as v:
        assert [item.id for item in v.iter_home(reader.id)] == before
