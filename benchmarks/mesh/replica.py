"""A small server for the mesh's benchmarks: `replica.py PORT BEHAVIOUR`.

It borrows GetUser from Veery's API. Any id is answered by the behaviour, except 0, whose answer has
the number of calls that reached the handler.
"""

import asyncio
import signal
import sys
import time

import uvloop

from veery.api.gizmoduck.v1 import gizmoduck_pb2 as pb
from veery_mesh import Handlers, Server, Unavailable, open_gate

CPU_SECONDS = 0.004
POOL_SIZE, POOL_SECONDS = 8, 0.02


class Replica:
    descriptor = pb.DESCRIPTOR.services_by_name["GizmoduckService"]
    create_user = batch_get_user = update_user = set_suspended = None

    def __init__(self, behaviour):
        self.behaviour = behaviour
        self.calls = 0
        self.pool = asyncio.Semaphore(POOL_SIZE)

    async def get_user(self, request):
        if not request.id:
            return pb.GetUserResponse(user={"id": self.calls})
        self.calls += 1
        if self.behaviour == "slow":
            await asyncio.sleep(0.1)
        elif self.behaviour == "failing":
            raise Unavailable("this replica always fails", "FAILING")
        elif self.behaviour == "cpu":
            end = time.thread_time() + CPU_SECONDS
            while time.thread_time() < end:
                pass
        elif self.behaviour == "pool":
            async with self.pool:
                await asyncio.sleep(POOL_SECONDS)
        return pb.GetUserResponse(user={"id": request.id})


async def serve(port, behaviour):
    server, stopped = Server(Handlers(Replica(behaviour)), open_gate), asyncio.Event()
    asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, stopped.set)
    port = server.listen("127.0.0.1", port)
    await server.start()
    print(port, flush=True)
    await stopped.wait()
    await server.stop()


if __name__ == "__main__":
    uvloop.run(serve(int(sys.argv[1]), sys.argv[2]))
