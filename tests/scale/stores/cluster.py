"""A Redis Cluster of three primaries and three replicas."""

import asyncio
import contextlib
import secrets
import subprocess

import redis
import redis.asyncio

from tests.deployment import free_port
from tests.scale.stores.child import Child, wait_until
from veery_servers.local._programs import cache_folder, installed_programs

_SETTINGS = """
save ""
cluster-enabled yes
cluster-node-timeout 60000
cluster-ping-interval 300
cluster-require-full-coverage no
cluster-replica-validity-factor 0
cluster-allow-replica-migration no
repl-diskless-sync-delay 0
"""


class ClusterNode(Child):
    def __init__(self, folder, host, password):
        self.host, self.port = host, free_port()
        folder.mkdir()
        own = (
            f"port {self.port}\ncluster-port {free_port()}\nrequirepass {password}\nprimaryauth {password}\n"
        )
        (folder / "valkey.conf").write_text(f"bind {host}\ncluster-announce-ip {host}" + _SETTINGS + own)
        command = [installed_programs(cache_folder()) / "valkey-server", "valkey.conf"]
        super().__init__(command, folder / "log", "Ready to accept connections", cwd=folder)
        self.url = f"redis://:{password}@{host}:{self.port}/0"
        self._client = redis.from_url(self.url, socket_timeout=10, decode_responses=True, protocol=2)

    def ask(self, *command):
        """Gives the answer as it was sent."""
        self._client.response_callbacks.clear()
        return self._client.execute_command(*command)

    def is_primary(self):
        return self.ask("ROLE")[0] == "master"


class Cluster:
    def __init__(self, nodes, password):
        self.nodes, self._password = nodes, password
        self.url = nodes[0].url

    def primaries(self):
        return [node for node in self.nodes if node.is_primary()]

    def slot_of(self, key):
        return redis.crc.key_slot(key)

    def owner_of(self, key, asking=None):
        slot = self.slot_of(key)
        ranges = (asking or self.nodes[0]).ask("CLUSTER", "SLOTS")
        port = next(primary[1] for first, last, primary, *_ in ranges if first <= slot <= last)
        return next(node for node in self.nodes if node.port == port)

    def wait_until_whole(self):
        def is_whole():
            views = [node.ask("CLUSTER", "SLOTS") for node in self.nodes]
            roles = [node.ask("ROLE") for node in self.nodes]
            return (
                all("cluster_state:ok" in node.ask("CLUSTER", "INFO") for node in self.nodes)
                and len({repr([(*each[:2], each[2][1]) for each in view]) for view in views}) == 1
                and sum(role[0] == "slave" and role[3] == "connected" for role in roles) == 3
                and all(
                    node.ask("CLUSTER", "NODES").count(" slave ") + (not node.is_primary()) == 3
                    for node in self.nodes
                )
            )

        wait_until(is_whole, "the cluster is whole")

    @contextlib.contextmanager
    def quick_to_fail_over(self):
        """At other times a busy machine is not to be taken for a dead node."""

        def set_timeout(milliseconds):
            for node in self.nodes:
                node.ask("CONFIG", "SET", "cluster-node-timeout", milliseconds)

        set_timeout(1_500)
        yield
        set_timeout(60_000)

    def moving(self, key):
        """Moves the key's slot to another primary, and yields after each step."""
        slot, source = self.slot_of(key), self.owner_of(key)
        target = next(node for node in self.primaries() if node is not source)
        source_id, target_id = source.ask("CLUSTER", "MYID"), target.ask("CLUSTER", "MYID")
        target.ask("CLUSTER", "SETSLOT", slot, "IMPORTING", source_id)
        source.ask("CLUSTER", "SETSLOT", slot, "MIGRATING", target_id)
        yield
        while keys := source.ask("CLUSTER", "GETKEYSINSLOT", slot, 1):
            source.ask("MIGRATE", target.host, target.port, keys[0], 0, 10_000, "AUTH", self._password)
            yield
        for node in dict.fromkeys([target, source, *self.primaries()]):
            node.ask("CLUSTER", "SETSLOT", slot, "NODE", target_id)
        yield


class Shards:
    """Stands for `Deployment.redis`, with a plain client of each primary."""

    def __init__(self, cluster):
        self.shards = [redis.asyncio.from_url(node.url) for node in cluster.primaries()]

    async def keys(self):
        return [key for shard in self.shards for key in await shard.keys()]

    async def delete(self, key):
        for shard in self.shards:
            with contextlib.suppress(redis.exceptions.MovedError):
                await shard.delete(key)

    async def flushdb(self):
        await asyncio.gather(*(shard.flushdb() for shard in self.shards))

    async def ping(self):
        await asyncio.gather(*(shard.ping() for shard in self.shards))

    async def aclose(self):
        await asyncio.gather(*(shard.aclose() for shard in self.shards))


@contextlib.contextmanager
def running_cluster(folder, host="127.0.0.1"):
    password = secrets.token_hex(16)
    with contextlib.ExitStack() as stack:
        nodes = [
            stack.enter_context(ClusterNode(folder / str(number), host, password)) for number in range(6)
        ]
        for node in nodes:
            node.wait_until_ready()
        program, addresses = (
            installed_programs(cache_folder()) / "valkey-cli",
            [f"{host}:{node.port}" for node in nodes],
        )
        subprocess.run(
            [program, "--cluster", "create", *addresses, "--cluster-replicas", "1", "--cluster-yes"],
            env={"REDISCLI_AUTH": password},
            stdout=subprocess.DEVNULL,
            check=True,
            timeout=120,
        )
        cluster = Cluster(nodes, password)
        cluster.wait_until_whole()
        yield cluster
