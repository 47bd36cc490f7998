"""Breaks each part of a large deployment in turn under load, and checks every read against the history.

    python -m benchmarks.faults [WORD...]               # only the phases whose names have one of the words
    python -m benchmarks.faults --processes 2           # quicker: a zone's servers share two processes
    python -m benchmarks.faults --lose-writes Postgres  # an asynchronous standby: the check must fail

It needs Linux and root, for its network namespaces, and Java and Maven for Kafka.
"""

import argparse
import asyncio
import contextlib
import os
import secrets
import signal
import sys
import tempfile
import time
from collections import Counter
from functools import partial
from pathlib import Path

import uvloop

import veery
from benchmarks.faults import network, postgres
from benchmarks.faults.traffic import Traffic
from tests.scale.stores.broker import Broker, jars
from tests.scale.stores.child import Child
from tests.scale.stores.cluster import running_cluster
from veery_servers.local._programs import cache_folder, installed_programs
from veery_servers.process import SERVERS

_TOKEN = secrets.token_hex(16)
_CALL_SECONDS = 5


class Site:
    """One replica of each server in each zone, and the stores."""

    def __init__(self, folder, stack, processes, synchronous):
        def own(name):
            (folder / name).mkdir()
            return folder / name

        groups = [list(SERVERS)[number::processes] for number in range(processes)]
        self._ports = {name: 7000 + number for number, group in enumerate(groups) for name in group}
        folder.chmod(0o711)
        self.zones = stack.enter_context(network.zones())
        self.broker = stack.enter_context(Broker(own("kafka"), network.STORES))
        self.postgres = postgres.Pair(own("postgres"), stack, synchronous=synchronous)
        self.cluster = stack.enter_context(running_cluster(own("redis"), network.STORES))
        self.broker.wait_until_ready()
        settings = {
            "postgres_url": postgres.URL,
            "redis_url": self.cluster.url,
            "redis_cluster": True,
            "kafka_url": self.broker.url("events"),
            "peers": ",".join(f"{name}={at}" for name in SERVERS for at in self.addresses(name)),
            "token": _TOKEN,
            "allow_plaintext": True,
            "fanout_limit": 8,
            "timeline_length": 50,
            "stop_notice": 0.3,
        }
        self.servers = {"+".join(group): [] for group in groups}
        for zone in self.zones:
            for name, group in zip(self.servers, groups, strict=True):
                home = own(f"{name}-{zone.address}")
                given = settings | {"host": zone.address, "port": self._ports[group[0]], "home": home}
                env = os.environ | {f"VEERY_{key.upper()}": str(value) for key, value in given.items()}
                command = [
                    *zone.inside,
                    sys.executable,
                    "-m",
                    "veery_servers.cli",
                    "serve",
                    "--until-eof",
                    *group,
                ]
                self.servers[name].append(
                    stack.enter_context(Child(command, home / "log", "Serving", env=env))
                )
        for replicas in self.servers.values():
            for server in replicas:
                server.wait_until_ready()

    def addresses(self, name):
        return [f"{zone.address}:{self._ports[name]}" for zone in self.zones]

    def phases(self):
        """Each is a function that does a fault, and mends it."""
        first, second = self.zones
        phases = {"no fault": partial(time.sleep, 4)}
        for name, (one, other) in self.servers.items():
            phases[f"kill {name}"] = partial(_killed, one, 0.5)
            phases[f"pause {name}"] = partial(_lasting, other.paused, 2)
        return phases | {
            "kill a Redis primary": self._kill_redis_primary,
            "kill the Kafka broker": partial(_killed, self.broker, 2),
            "cut zone from zone": partial(_lasting, partial(first.cut_from, second.address), 6),
            "cut a zone from the stores": partial(_lasting, partial(first.cut_from, network.STORES), 6),
            "cut a zone from everything": partial(
                _lasting, partial(second.cut_from, first.address, network.STORES, network.CLIENTS), 6
            ),
            "fail Postgres over": partial(_lasting, self.postgres.failing_over, 2),
            "restart everything in turn": self._restart_in_turn,
        }

    def _kill_redis_primary(self):
        with self.cluster.quick_to_fail_over():
            _killed(self.cluster.primaries()[0], 5)

    def _restart_in_turn(self):
        for node in self.cluster.nodes:
            _killed(node, 0, signal.SIGTERM)
        for replicas in zip(*self.servers.values(), strict=True):
            for server in replicas:
                _killed(server, 0, signal.SIGTERM)


def _killed(child, seconds, how=signal.SIGKILL):
    child.kill(how)
    time.sleep(seconds)
    child.start()


def _lasting(fault, seconds):
    with fault():
        time.sleep(seconds)
    # What follows a fault belongs to it.
    time.sleep(seconds / 2)


async def _drive(site, words):
    address = ",".join(site.addresses("home_mixer"))
    async with veery.AsyncClient(address, token=_TOKEN, timeout=_CALL_SECONDS) as client:
        traffic = Traffic(client)
        await traffic.set_up()
        running = asyncio.create_task(traffic.run())
        for name, phase in site.phases().items():
            if not words or any(word in name for word in words):
                traffic.phase = name
                print(name, file=sys.stderr, flush=True)
                await asyncio.to_thread(phase)
        traffic.phase = "afterwards"
        await asyncio.sleep(4)
        traffic.stopping = True
        await running
        await traffic.audit()
    return traffic


def _report(traffic):
    """Gives the exit status."""
    width = max(map(len, traffic.calls))
    print(f"{'phase':{width}}{'calls':>7}{'succeeded':>11}{'slowest':>9}")
    for phase, calls in traffic.calls.items():
        succeeded = 1 - traffic.failures[phase] / calls
        print(f"{phase:{width}}{calls:7,}{succeeded:11.1%}{traffic.slowest[phase]:7.1f} s")
    history, kinds = traffic.history, Counter()
    changes = sum(map(len, history.facts.values()))
    for kind, read, post in history.violations():
        kinds[kind] += 1
        if kinds[kind] <= 3:
            print(f"{kind}: {post} in a {read.surface} read by {read.viewer}")
    for surprise, count in traffic.surprises.most_common(5):
        print(f"{count} times in {surprise}")
    print(
        f"{len(history.reads):,} reads were checked against {changes:,} changes: "
        f"{dict(kinds) or 'none was wrong'}"
    )
    return bool(kinds or traffic.surprises)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("words", nargs="*")
    parser.add_argument(
        "--processes", type=int, choices=range(1, len(SERVERS) + 1), default=len(SERVERS), help="in each zone"
    )
    parser.add_argument("--lose-writes", action="store_true")
    parser.add_argument("--isolated", action="store_true", help=argparse.SUPPRESS)
    given = parser.parse_args()
    if not given.isolated:
        # Downloads come first, as there is no way out of the namespace.
        jars()
        installed_programs(cache_folder())
        os.execvp(
            "unshare", ["unshare", "--net", sys.executable, "-m", __package__, "--isolated", *sys.argv[1:]]
        )
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with tempfile.TemporaryDirectory() as folder, contextlib.ExitStack() as stack:
        return _report(
            uvloop.run(_drive(Site(Path(folder), stack, given.processes, not given.lose_writes), given.words))
        )


sys.exit(main())
