"""The throwaway instance that a plan asks for."""

import json
from contextlib import AbstractContextManager
from typing import Any

import redis

from veery.testing import LocalInstance, local_instance
from veery_servers.bench.plan import Plan

# At the default rate, the timelines that the warm-up asks for would not all get cached.
_REBUILD_RATE = 100_000


def started(plan: Plan) -> AbstractContextManager[LocalInstance]:
    return local_instance(
        fanout_limit=plan.fanout_limit,
        rebuild_rate=_REBUILD_RATE,
        split=plan.split,
        workers=None if plan.workers == 1 else plan.workers,
        cache_megabytes=0 if plan.cold else plan.cache_mb,
    )


def described(instance: LocalInstance) -> Any:
    return json.loads((instance.home / "instance.json").read_text())


def flush_timelines(instance: LocalInstance) -> None:
    with redis.Redis.from_url(described(instance)["redis_url"]) as timelines:
        timelines.flushall()
