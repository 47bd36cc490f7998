"""The network and the plan that the load benchmarks share."""

import gc

from veery_servers.bench import network
from veery_servers.bench.checker import Checker
from veery_servers.bench.plan import Plan
from veery_servers.bench.traffic import Traffic


def generated(users, follows, tweets):
    plan = Plan(users=users, follows=follows, tweets=tweets, fanout_limit=10_000, seed=11)
    return plan, network.generate(plan)


async def warmed(client, plan, model):
    """Traffic to a system that has the model, once every feed has been read."""
    traffic = Traffic(client, Checker(model), plan)
    gc.freeze()
    await traffic.read_each(model.followees, 32)
    return traffic
