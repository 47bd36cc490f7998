"""Stages of an operator's own, as in docs/ranking.md, and some that go wrong."""

import asyncio

import numpy as np

from veery import Tweet
from veery_servers.home_mixer.for_you import Context, Pool

STAFF_PICKS: list[int] = []


async def staff_picks(context: Context) -> list[int]:
    return STAFF_PICKS


def no_spoilers(context: Context, tweet: Tweet) -> str | None:
    return "it is a spoiler" if "spoiler" in tweet.metadata else None


async def birds_first(context: Context, pool: Pool) -> list[float]:
    return [100 if "#birds" in tweet.text else 1 for tweet in await context.tweets(pool.ids)]


async def raising(*_):
    raise RuntimeError("a bug")


async def hanging(*_):
    await asyncio.Event().wait()


async def not_a_number(context, pool):
    return np.full(len(pool.ids), np.nan)
