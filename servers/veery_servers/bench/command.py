"""The command and its options."""

import json
import math
import signal
from collections.abc import Callable, Collection
from dataclasses import asdict
from functools import partial
from typing import Any, TypeVar

import click

from veery_servers.bench.plan import INTERFACES, Plan

_FEWEST_USERS = 20

Command = TypeVar("Command", bound=Callable[..., Any])


def _count(name: str, default: int, least: int, most: int, about: str) -> Callable[[Command], Command]:
    return click.option(name, type=click.IntRange(least, most), default=default, help=about)


def _share(name: str, about: str) -> Callable[[Command], Command]:
    return click.option(name, type=click.FloatRange(0, 0.5), default=0.0, help=about)


def _names(option: str, given: str, known: Collection[str]) -> tuple[str, ...]:
    names = tuple(dict.fromkeys(given.split(",")))
    for name in names:
        if name not in known:
            raise click.BadParameter(f"{name!r} is none of {', '.join(known)}", param_hint=option)
    return names


@click.command(context_settings={"show_default": True})
@_count("--users", 3_000, 2, 1_000_000, "Accounts in the generated network.")
@_count("--follows", 60, 1, 2_000, "Accounts that a user follows, on average.")
@_count("--tweets", 10, 1, 1_000, "Tweets that a user starts with, on average.")
@_count(
    "--fanout-limit", Plan.fanout_limit, 0, 1_000_000, "Authors with more followers are pulled, not pushed."
)
@_count("--seed", Plan.seed, 0, 2**32, "Decides the network and the order of calls.")
@_count("--rate", Plan.rate, 1, 100_000, "Calls offered a second in the fixed-rate phase.")
@_count("--concurrency", Plan.concurrency, 1, 2_000, "Calls in flight in the peak phase.")
@click.option(
    "--seconds", type=click.FloatRange(0.1, 600), default=Plan.seconds, help="The length of each phase."
)
@click.option("--plain", is_flag=True, help="Send one RPC per call, without coalescing reads.")
@_share("--like-share", "The share of reads that are likes instead.")
@_share("--follow-share", "The share of reads that are follows instead.")
@_count("--scale", 1, 1, 100, "Multiplies the accounts, and so the follows and tweets.")
@click.option("--split", is_flag=True, help="Run each server as its own process.")
@_count("--workers", Plan.workers, 1, 64, "As for `veery up`.")
@click.option("--cache-mb", type=click.IntRange(0), help="Memory for a process's caches.")
@click.option("--cold", is_flag=True, help="Keep nothing in memory, and flush Redis before each measurement.")
@click.option("--rpcs", is_flag=True, help="Measure every public RPC by itself, instead of the mix.")
@click.option("--only", metavar="NAMES", help="With --rpcs: these RPCs, with commas between.")
@click.option("--through", default=",".join(INTERFACES), help="With --rpcs: the interfaces.")
@_count("--calls", Plan.calls, 1, 1_000, "With --rpcs: calls of each RPC through each interface.")
@click.option("--heavy", is_flag=True, help="With --rpcs: ask about the biggest account, tweet and thread.")
@click.option("--json", "as_json", is_flag=True, help="Print the results as JSON.")
def bench(as_json: bool, rpcs: bool, scale: int, **options: Any) -> None:
    """Measure a throwaway instance at 50 reads per post, or RPC by RPC, checking every reply.

    It never touches your own instance. The exit status is 1 if any call failed or any reply was wrong.
    """
    import uvloop

    from veery.testing import StartupError
    from veery_servers.bench import instance, mix
    from veery_servers.bench import rpcs as each_rpc
    from veery_servers.bench.interfaces import ROUTES

    options["users"] *= scale
    options["through"] = _names("--through", options["through"], INTERFACES)
    options["only"] = () if options["only"] is None else _names("--only", options["only"], ROUTES)
    plan = Plan(**options)
    _check(plan, rpcs)
    # So that the instance's folder is removed on the way out.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    progress = partial(click.echo, err=True)
    progress("Starting a throwaway instance")
    try:
        with instance.started(plan) as running:
            report: Any = uvloop.run((each_rpc if rpcs else mix).measure(plan, running, progress))
    except StartupError as error:
        raise click.ClickException(str(error)) from None
    click.echo(json.dumps(asdict(report), indent=2) if as_json else report.as_text())
    if failure := report.failure():
        raise click.ClickException(failure)


def _check(plan: Plan, rpcs: bool) -> None:
    for name, value in asdict(plan).items():
        option = f"--{name.replace('_', '-')}"
        if isinstance(value, float) and math.isnan(value):  # NaN is inside every range
            raise click.BadParameter("it is not a number", param_hint=option)
        if not rpcs and name in ("only", "through", "calls", "heavy") and value != getattr(Plan, name):
            raise click.UsageError(f"{option} needs --rpcs")
    if plan.cold and plan.cache_mb:
        raise click.UsageError("--cold runs without caches, so leave out --cache-mb")
    if rpcs and plan.users < _FEWEST_USERS:
        raise click.BadParameter(f"--rpcs needs at least {_FEWEST_USERS}", param_hint="--users")
