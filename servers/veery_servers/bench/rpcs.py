"""`--rpcs`: measures every public RPC through each interface, with one call in flight."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import AsyncExitStack
from itertools import islice
from time import perf_counter, process_time
from typing import Any

import asyncpg

import veery
from veery.api.gizmoduck.v1.gizmoduck_pb2 import GetUserRequest
from veery.testing import LocalInstance
from veery_mesh import Method
from veery_servers.bench import interfaces, network
from veery_servers.bench.checker import WrongReply
from veery_servers.bench.cpu import cpu_used
from veery_servers.bench.instance import described, flush_timelines
from veery_servers.bench.interfaces import ROUTES, Send
from veery_servers.bench.plan import PAGE_SIZE, WARMING_AT_ONCE, Plan
from veery_servers.bench.recipes import BATCH_SIZE, RECIPES, Step
from veery_servers.bench.report import Latency
from veery_servers.bench.rpc_report import Cost, RpcReport
from veery_servers.bench.scenes import Scene, scenes
from veery_servers.inputs.limits import MAX_IDS
from veery_servers.storage.database import SCHEMA

# So that the first interface does not pay for statements to be prepared and modules to be imported.
_REHEARSALS = 3
_EVENTS_LOGGED = f"SELECT sum(head) FROM {SCHEMA}.log_heads"


async def measure(plan: Plan, instance: LocalInstance, progress: Callable[[str], None]) -> RpcReport:
    progress("Loading the network")
    generated = network.generate(plan)
    report = RpcReport(plan, generated.follower_counts().total(), len(generated.posts))
    async with AsyncExitStack() as stack:
        v = await stack.enter_async_context(instance.async_client(timeout=120))
        ways = await stack.enter_async_context(interfaces.opened(instance, coalesce=not plan.plain))
        db = await asyncpg.connect(described(instance)["postgres_url"])
        stack.push_async_callback(db.close)
        await network.load(generated, v)
        heavy = await network.load_heavy(generated, v) if plan.heavy else None
        # Or autovacuum would do it during some call, which would be charged for it.
        await db.execute("VACUUM ANALYZE")
        if not plan.cold:
            progress("Reading every tweet and feed, to warm the caches")
            await _warm(v, generated)
        bench = _Bench(plan, instance, db, scenes(v, generated, plan.seed, heavy))
        await next(bench.scenes).until_indexed()
        for name in _in_order(plan.only or tuple(ROUTES)):
            progress(f"Measuring {name}")
            try:
                report.rpcs[name] = await bench.row(ROUTES[name].method, ways)
            except (WrongReply, veery.Error) as fault:
                report.faults.append(f"{name}: {fault}")
    return report


def _in_order(names: tuple[str, ...]) -> list[str]:
    return sorted(set(names), key=lambda name: (list(RECIPES).index(name.removeprefix("Batch")), len(name)))


async def _warm(v: veery.AsyncClient, generated: network.Network) -> None:
    users, ids = list(generated.followees), [post.id for post in generated.posts]
    for at in range(0, len(ids), MAX_IDS):
        await v.get_items(users[0], ids[at : at + MAX_IDS])
    for at in range(0, len(users), WARMING_AT_ONCE):
        await asyncio.gather(
            *(v.home(user, page_size=PAGE_SIZE) for user in users[at : at + WARMING_AT_ONCE])
        )


class _Bench:
    def __init__(self, plan: Plan, instance: LocalInstance, db: Any, scenes: Iterator[Scene]) -> None:
        self._plan = plan
        self._instance = instance
        self._db = db
        self.scenes = scenes

    async def row(self, method: Method, ways: dict[str, Send]) -> dict[str, Cost]:
        recipe, through = RECIPES[method.name.removeprefix("Batch")], self._plan.through
        shared = await recipe.before(next(self.scenes)) if recipe.before and recipe.shared else None
        # No user may come twice among a cell's calls, or the second might find its work done.
        calls = min(self._plan.calls, recipe.most, self._plan.users // 2)
        if calls >= _REHEARSALS:
            await self._cell(method, ways[through[0]], _REHEARSALS, shared)
        return {name: await self._cell(method, ways[name], calls, shared) for name in through}

    async def _cell(self, method: Method, send: Send, calls: int, shared: Any) -> Cost:
        recipe, is_batch = RECIPES[method.name.removeprefix("Batch")], method.name.startswith("Batch")
        groups = [list(islice(self.scenes, BATCH_SIZE if is_batch else 1)) for _ in range(calls)]
        every, v = [scene for group in groups for scene in group], groups[0][0].v
        for scene, made in zip(
            every, await _each(None if recipe.shared else recipe.before, every), strict=True
        ):
            scene.made = shared or made
        requests = [_request(method, [recipe.fields(scene) for scene in group], group[0]) for group in groups]
        if self._plan.cold:
            flush_timelines(self._instance)
        await v.drain()
        # It opens the connection, if that has closed.
        await send(ROUTES["GetUser"].method, GetUserRequest(id=1))

        logged, before = await self._db.fetchval(_EVENTS_LOGGED), cpu_used(self._instance)
        responses, seconds = [], []
        for request in requests:
            began = perf_counter()
            responses.append(await send(method, request))
            seconds.append(perf_counter() - began)
        own = process_time()
        await _each(recipe.until, every)
        # What a write sets off, such as fan-out and indexing, is part of its cost.
        if new_events := await self._db.fetchval(_EVENTS_LOGGED) - logged:
            await v.drain()
        cpu = cpu_used(self._instance)._replace(generator=own).us_per_call(before, calls)

        await _each(recipe.after, every)
        if not recipe.shows and new_events < calls:
            raise WrongReply(f"{calls} calls logged only {new_events} events, so some changed nothing")
        for group, response in zip(groups, responses, strict=True):
            message = interfaces.as_message(method, response)
            for scene, answer in zip(group, message.responses if is_batch else [message], strict=True):
                if recipe.shows and not recipe.shows(scene, answer):
                    raise WrongReply(f"the response lacks what was asked for: {str(answer)[:200]!r}")
        return Cost(Latency.of(seconds), cpu)


def _request(method: Method, fields: list[dict[str, Any]], scene: Scene) -> Any:
    known = method.request.DESCRIPTOR.fields_by_name
    given = {"requests": fields} if "requests" in known else fields[0]
    return method.request(**given, **({"request_id": scene.name} if "request_id" in known else {}))


async def _each(step: Step | None, every: list[Scene]) -> list[Any]:
    return await asyncio.gather(*map(step, every)) if step else [None] * len(every)
