"""CPU per timeline read, of every server process and store: over HTTP, and as a plain gRPC call."""

import asyncio
import itertools
import random
import time

import msgspec
import uvloop

import veery.testing
from veery.api.gizmoduck.v1.gizmoduck_pb2 import ImportUsersRequest
from veery.api.socialgraph.v1.socialgraph_pb2 import ImportFollowsRequest
from veery.api.tweetypie.v1.tweetypie_pb2 import ImportTweetsRequest
from veery_servers.bench.cpu import cpu_used
from veery_servers.peers import Peers

# Viewers of the first kind all follow among 2,000 accounts. Each of the second has 20 accounts to itself,
# and together they see more items than the gateway remembers, so it has to encode every one.
SHARING, APART = range(1, 501), range(1_001, 1_601)
AUTHORS = range(10_000, 22_000)
SECONDS = 3


async def load(v):
    peers, dice = Peers(v.channel), random.Random(1)
    users = [*SHARING, *APART, *AUTHORS]
    await peers.gizmoduck.ImportUsers(ImportUsersRequest(ids=users, handles=[""] * len(users)))
    follows = [(viewer, author) for viewer in SHARING for author in dice.sample(AUTHORS[:2_000], 100)]
    follows += zip(itertools.cycle(APART), AUTHORS, strict=False)
    for part in (follows[:40_000], follows[40_000:]):
        followers, followees = zip(*part, strict=True)
        await peers.socialgraph.ImportFollows(ImportFollowsRequest(followers=followers, followees=followees))
    times = [1_600_000_000_000 + dice.randrange(10**8) for _ in AUTHORS]
    texts = ["word " * 28] * len(AUTHORS)
    await peers.tweetypie.ImportTweets(
        ImportTweetsRequest(authors=AUTHORS, texts=texts, created_ms=times, ids=[0] * len(AUTHORS))
    )


async def read_over_http(instance, tokens, next_viewer):
    """A bare client on one connection, since a full one would cost more than the server does."""
    reader, writer = await asyncio.open_connection(*instance.http_address.split(":"))
    while viewer := next_viewer():
        writer.write(
            f"GET /timeline HTTP/1.1\r\nhost: v\r\nauthorization: Bearer {tokens[viewer]}\r\n\r\n".encode()
        )
        head = await reader.readuntil(b"\r\n\r\n")
        length = int(head.partition(b"content-length: ")[2].partition(b"\r")[0])
        assert len(msgspec.json.decode(await reader.readexactly(length))["items"]) == 20
    writer.close()


async def cost(instance, viewers, in_flight, read):
    turns, reads, end = itertools.cycle(viewers), 0, time.monotonic() + SECONDS

    def next_viewer():
        nonlocal reads
        if time.monotonic() > end:
            return None
        reads += 1
        return next(turns)

    before = sum(cpu_used(instance)[:3])
    await asyncio.gather(*(read(next_viewer) for _ in range(in_flight)))
    return (sum(cpu_used(instance)[:3]) - before) / reads * 1e6


async def main():
    with veery.testing.local_instance() as instance:
        async with instance.async_client(coalesce=False) as v:
            await load(v)
            tokens = {viewer: await v.create_token(viewer) for viewer in (*SHARING, *APART)}

            async def over_grpc(next_viewer):
                while viewer := next_viewer():
                    assert len((await v.home(viewer)).items) == 20

            async def over_http(next_viewer):
                await read_over_http(instance, tokens, next_viewer)

            # Fills the caches, and checks each token's signature once.
            await over_http(iter([*tokens, None]).__next__)
            for name, viewers in (("shared items", SHARING), ("no item twice", APART)):
                for in_flight in (1, 32):
                    grpc, http = [
                        await cost(instance, viewers, in_flight, way) for way in (over_grpc, over_http)
                    ]
                    print(
                        f"{name:13} {in_flight:2} in flight: "
                        f"gRPC {grpc:4.0f} us, HTTP {http:4.0f} us, {http / grpc:.1f}x"
                    )


if __name__ == "__main__":
    uvloop.run(main())
