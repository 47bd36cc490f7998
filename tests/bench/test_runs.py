import json
import os
import subprocess
import sys
from pathlib import Path

from veery_servers.bench.network import generate
from veery_servers.bench.plan import Plan
from veery_servers.bench.report import Latency

SMALL = ["--users=60", "--follows=8", "--fanout-limit=20", "--seconds=0.5", "--rate=120", "--concurrency=8"]

# The instance gets follows that the checker has not heard of, so its pages are wrong in earnest.
WITH_STRAY_FOLLOWS = """
from veery_servers.bench import network
from veery_servers.cli import main

load = network.load
network.load = lambda model, client: load(
    model._replace(followees={user: model.followees.keys() - {user} for user in model.followees}), client
)
main()
"""


def bench(program, *options):
    command = [sys.executable, *program, "bench", *SMALL, *options]
    return subprocess.run(command, capture_output=True, text=True)


def test_a_run_measures_every_phase_and_leaves_the_users_home_alone():
    finished = bench(["-m", "veery_servers.cli"], "--json")
    assert finished.returncode == 0, finished.stderr
    report = json.loads(finished.stdout)
    phases = [report[name] for name in ("peak", "fixed_rate", "one_in_flight")]
    assert report["wrong"] == 0
    assert report["checked"] == 60 + sum(each["reads"]["calls"] + each["posts"]["calls"] for each in phases)
    assert (report["fixed_rate"]["reads"]["calls"], report["fixed_rate"]["posts"]["calls"]) == (58, 2)
    assert report["pulled_authors"] > 0
    assert report["peak"]["cpu_us_per_call"]["servers"] > 0
    assert not any(Path(os.environ["VEERY_HOME"]).iterdir())


def test_likes_and_follows_join_the_mix_and_are_checked_without_caches():
    shares = ["--like-share=0.2", "--follow-share=0.2"]
    finished = bench(["-m", "veery_servers.cli"], "--json", "--cold", "--scale=2", *shares)
    assert finished.returncode == 0, finished.stderr
    report = json.loads(finished.stdout)
    calls = [report["fixed_rate"][kind]["calls"] for kind in ("reads", "posts", "likes", "follows")]
    assert (sum(calls), all(calls), report["plan"]["users"], report["wrong"]) == (60, True, 120, 0)


def test_a_wrong_reply_fails_the_run():
    finished = bench(["-c", WITH_STRAY_FOLLOWS], "--plain")
    assert finished.returncode == 1
    assert "one RPC per call" in finished.stdout
    assert "whom they do not follow" in finished.stderr.splitlines()[-1]


def test_the_network_is_seeded_and_heavy_tailed():
    def network(seed):
        return generate(Plan(users=1_000, follows=20, tweets=1, seed=seed))

    assert network(1).followees == network(1).followees != network(2).followees
    counts = sorted(network(1).follower_counts().values())
    assert 18_000 < sum(counts) < 22_000
    assert counts[-1] > 50 * counts[len(counts) // 2]


def test_percentiles_are_by_rank():
    assert Latency.of([ms / 1000 for ms in range(200, 0, -1)]) == Latency(200, 100, 198)
    assert Latency.of([]) == Latency(0, None, None)
