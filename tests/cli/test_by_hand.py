import json
import os
import re
import shlex
import subprocess
import sys
from urllib.parse import urlsplit

import pytest

import veery.testing
from tests.cli.launching import wait_until

# Clears the screen, sets the title, overwrites the line, and reverses what follows.
STEERING = "\x1b[2J\x1b]0;title\x07\x9b1m\r\u202e"
ESCAPED = r"\x1b[2J\x1b]0;title\x07\x9b1m\r\u202e"


def run(home, *arguments):
    command = [sys.executable, "-m", "veery_servers.cli", *map(str, arguments)]
    done = subprocess.run(
        command, env=os.environ | {"VEERY_HOME": str(home)}, capture_output=True, timeout=90
    )
    return done.returncode, (done.stdout + done.stderr).decode()


def output(home, *arguments):
    code, printed = run(home, *arguments)
    assert code == 0, printed
    return printed


def refusal(home, *arguments):
    code, printed = run(home, *arguments)
    assert (code, len(printed.splitlines())) == (1, 1), printed
    return printed


@pytest.fixture(scope="module")
def instance():
    with veery.testing.local_instance(demo=True) as running:
        yield running


@pytest.fixture
def client(instance):
    with instance.client() as connected:
        yield connected


@pytest.fixture
def described(instance):
    return json.loads((instance.home / "instance.json").read_text())


def test_every_command_that_the_demo_suggests_works(instance):
    wait_until(lambda: "Veery is ready" in instance.log())
    steps = [shlex.split(line) for line in re.findall(r"^  veery (.*)", instance.log(), re.MULTILINE)]
    printed = [output(instance.home, *step) for step in steps]
    posted, read, ranked, found, trends, followed, newcomers, explained, status = printed
    assert "[Liked by @demo_" in ranked
    assert "Who to follow: @demo_fan" in ranked
    assert "kingfisher" in found
    assert "birdalbum" in trends.lower()
    assert re.match(rf"@demo_star .* id {int(posted)}\n  Hello, everyone\n", read)
    assert followed == "@demo_newcomer follows @demo_birder\n"
    assert newcomers.startswith("@demo_birder")
    assert " is in the feed" in explained
    assert re.search(r" is in For You .*\n  like .* 0.5 .*× author_diversity", explained, re.DOTALL)
    assert status.startswith(f"Veery answers at {instance.address}")


def test_a_protected_account_is_made_and_asked(instance, client):
    made = output(instance.home, "user", "@shy", "--create", "--protected")
    shy = client.get_user(handle="shy").id
    assert made == f"@shy  id {shy} · followers 0 · following 0 · protected\n"
    assert output(instance.home, "follow", "demo_coder", shy) == "@demo_coder has asked to follow @shy\n"


def test_a_reply_with_a_quote_and_the_next_page(instance, client):
    first = client.post(client.create_user("2024").id, "first").id
    output(instance.home, "post", "@2024", "second", "--reply-to", first, "--quote", first)
    page = output(instance.home, "home", "@2024", "--page-size", 1)
    assert f"reply to {first}\n  second\n  > @2024: first\n" in page
    rest = output(instance.home, *shlex.split(page.partition("More: veery ")[2]))
    assert f"id {first}\n  first\n" in rest
    assert "second" not in rest
    assert "More:" not in rest


def test_nothing_that_a_user_wrote_steers_the_terminal(instance, client):
    author = client.create_user("mallory", display_name=f"M{STEERING}").id
    reader = client.create_user("reader").id
    client.follow(reader, author)
    quoted = client.post(author, f"a{STEERING}\n@demo_star forged")
    client.post(author, "look", quote=quoted.id)
    feed = output(instance.home, "home", "reader")
    assert feed.count(ESCAPED) == 4
    assert "\n@demo_star" not in feed
    client.mute_word(reader, f"a{STEERING}")
    explained = output(instance.home, "explain", "reader", quoted.id)
    assert "is not in the feed" in explained
    profile = output(instance.home, "user", "mallory")
    assert ESCAPED in profile
    for printed in (feed, explained, profile, refusal(instance.home, "user", STEERING)):
        assert printed.replace("\n", "").isprintable(), printed


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["home", "nobody"], "there is no user 'nobody'; `veery user HANDLE --create`"),
        (["home", "9" * 5_000], "there is no user"),
        (["home", "0"], "there is no user '0'"),
        (["user", "42", "--create"], "write @42"),
        (["user", "DEMO_STAR", "--create"], "is taken"),
        (["post", "demo_star", "x" * 281], "280"),
        (["status", "--token", "wrong"], "token"),
    ],
)
def test_a_mistake_gets_one_line(instance, arguments, cause):
    assert cause in refusal(instance.home, *arguments)


def test_a_reply_to_no_tweet_is_not_posted_as_a_plain_one(instance):
    code, printed = run(instance.home, "post", "demo_star", "hello", "--reply-to", 0)
    assert code == 2
    assert "--reply-to" in printed


def test_status_shows_each_server_and_no_secret(instance, described):
    printed = output(instance.home, "status")
    for name, pid in described["pids"].items():
        assert re.search(rf"{name} +ok +pid {pid}", printed)
    for secret in (
        instance.token,
        *(urlsplit(described[url]).password for url in ("postgres_url", "redis_url")),
    ):
        assert secret not in printed


def test_status_without_an_instance(tmp_path):
    assert "run `veery up`" in refusal(tmp_path, "status")


def test_status_of_an_instance_that_has_died(tmp_path, described, closed_port):
    address = f"127.0.0.1:{closed_port}"
    (tmp_path / "instance.json").write_text(json.dumps(described | {"address": address}))
    expected = f"Error: the instance in {tmp_path} no longer answers at {address}: run `veery up`\n"
    assert refusal(tmp_path, "status") == expected


def test_a_damaged_description_matters_only_without_an_address(tmp_path, instance):
    (tmp_path / "instance.json").write_text('{"address": ')
    assert "is damaged: run `veery up`" in refusal(tmp_path, "status")
    printed = output(tmp_path, "status", "--address", instance.address, f"--token={instance.token}")
    assert printed.startswith(f"Veery answers at {instance.address}.")


def test_search_takes_a_negation_first_and_names_a_fault(instance, client):
    author = client.create_user("searcher").id
    kept, _ = client.post(author, "quince jam"), client.post(author, "quince jelly")
    assert re.findall(r"id (\d+)", output(instance.home, "search", author, "-jelly", "quince")) == [
        str(kept.id)
    ]
    assert "never closed, at position 8" in refusal(instance.home, "search", author, "quince (jam")
    assert re.search(r"Partition 0 has [1-9]", output(instance.home, "reindex"))
