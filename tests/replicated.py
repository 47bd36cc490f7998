"""Deployments with two replicas of each group of servers."""

import asyncio
import random
from collections import Counter
from dataclasses import replace

import grpc

from tests.deployment import Deployment, free_port
from veery_mesh import Method
from veery_servers import process

_OPTIONS = [("grpc.max_receive_message_length", -1), ("grpc.initial_reconnect_backoff_ms", 100)]


class Replicated(Deployment):
    """`node`, `stop` and `restart` act on the first replicas."""

    def __init__(self, *stores_and_layout, **settings):
        super().__init__(*stores_and_layout, **settings)
        self._second_ports = {group: free_port() for group in self._layout}
        self._route({group: self._replica_ports(group) for group in self._layout})

    async def __aenter__(self):
        await super().__aenter__()
        try:
            for group, port in self._second_ports.items():
                await self._start_second(group, replace(self.settings, port=port))
        except BaseException:
            await self.__aexit__()
            raise
        return self

    async def _start_second(self, group, settings):
        second = await self._stack.enter_async_context(process.running(settings, group))
        self._stack.callback(lambda: second.broken.done() and second.broken.result())

    def _replica_ports(self, group):
        return self._ports[group], self._second_ports[group]

    def _route(self, ports_by_group):
        peers = [
            f"{name}=127.0.0.1:{port}"
            for group, ports in ports_by_group.items()
            for name in group
            for port in ports
        ]
        self.settings = replace(self.settings, peers=",".join(peers))


class SentTwice(Replicated):
    """Clients and servers all call one proxy, which sends each retriable call to both replicas."""

    def __init__(self, *stores_and_layout, **settings):
        super().__init__(*stores_and_layout, **settings)
        #: How many calls of each RPC were sent twice.
        self.repeated = Counter()
        self._proxy_port = free_port()
        self._route({group: [self._proxy_port] for group in self._layout})

    @property
    def address(self):
        return f"127.0.0.1:{self._proxy_port}"

    async def __aenter__(self):
        replicas = {}
        for group in self._layout:
            channels = [
                await self._stack.enter_async_context(
                    grpc.aio.insecure_channel(f"127.0.0.1:{port}", _OPTIONS)
                )
                for port in self._replica_ports(group)
            ]
            replicas |= dict.fromkeys(group, channels)
        proxy = grpc.aio.server(handlers=[_Repeater(replicas, self.repeated)])
        proxy.add_insecure_port(self.address)
        await proxy.start()
        self._stack.push_async_callback(proxy.stop, None)
        return await super().__aenter__()


class _Repeater(grpc.GenericRpcHandler):
    """Makes, at random, a retry after a lost answer or one that races its first attempt."""

    def __init__(self, replicas, repeated):
        self._replicas = replicas
        self._repeated = repeated
        self._random = random.Random(0)

    def _replicas_for(self, method):
        server = method.service.split(".")[2]
        return self._random.sample(self._replicas.get(server) or self._replicas["home_mixer"], 2)

    def service(self, details):
        method = Method.at(details.method)
        if method.streaming:
            return grpc.unary_stream_rpc_method_handler(self._passing_on(method))
        return grpc.unary_unary_rpc_method_handler(self._repeating(method))

    def _repeating(self, method):
        async def handle(payload, context):
            async def send(replica):
                try:
                    return await replica.unary_unary(method.path)(payload, **_options(context))
                except grpc.aio.AioRpcError as error:
                    return error

            replicas = self._replicas_for(method)
            request_id = getattr(method.request.FromString(payload), "request_id", None)
            if not method.retriable or request_id == "":
                answer = await send(replicas[0])
            else:
                self._repeated[method.name] += 1
                if request_id is None and not method.read_only:
                    # It has no receipt, so the repeat of an import reports that it added nothing.
                    answer, _ = [await send(replica) for replica in replicas]
                elif self._random.random() < 0.5:
                    _, answer = await asyncio.gather(*map(send, replicas))
                else:
                    _, answer = [await send(replica) for replica in replicas]
            if isinstance(answer, grpc.aio.AioRpcError):
                await _fail(context, answer)
            return answer

        return handle

    def _passing_on(self, method):
        async def handle(payload, context):
            responses = self._replicas_for(method)[0].unary_stream(method.path)(payload, **_options(context))
            try:
                async for response in responses:
                    yield response
            except grpc.aio.AioRpcError as error:
                await _fail(context, error)
            finally:
                responses.cancel()

        return handle


def _options(context):
    metadata = [pair for pair in context.invocation_metadata() if pair[0] != "user-agent"]
    return {"metadata": metadata, "timeout": context.time_remaining(), "wait_for_ready": True}


async def _fail(context, error):
    await context.abort(error.code(), error.details(), tuple(error.trailing_metadata() or ()))
