"""The command and its options."""

import json
import signal
from collections.abc import Callable
from dataclasses import asdict
from typing import Any, TypeVar

import click

from veery_servers.bench.plan import Plan

Command = TypeVar("Command", bound=Callable[..., Any])


def _count(name: str, default: int, least: int, most: int, about: str) -> Callable[[Command], Command]:
    return click.option(name, type=click.IntRange(least, most), default=default, help=about)


@click.command(context_settings={"show_default": True})
@_count("--users", 3_000, 2, 1_000_000, "Accounts in the generated network.")
@_count("--follows", 60, 1, 2_000, "Accounts that a user follows, on average.")
@_count("--tweets", 10, 1, 1_000, "Tweets that a user starts with, on average.")
@_count("--fanout-limit", 500, 0, 1_000_000, "Authors with more followers are pulled, not pushed.")
@_count("--seed", 1, 0, 2**32, "Decides the network and the order of calls.")
@_count("--rate", 500, 1, 100_000, "Calls offered a second in the fixed-rate phase.")
@_count("--concurrency", 64, 1, 2_000, "Calls in flight in the peak phase.")
@click.option("--seconds", type=click.FloatRange(0.1, 600), default=8.0, help="The length of each phase.")
@click.option("--plain", is_flag=True, help="Send one RPC per call, without coalescing reads.")
@click.option("--json", "as_json", is_flag=True, help="Print the results as JSON.")
def bench(as_json: bool, **options: Any) -> None:
    """Measure a throwaway instance at 50 reads per post, checking every reply.

    It never touches your own instance. The exit status is 1 if any call failed or any reply was wrong.
    """
    from veery.testing import StartupError
    from veery_servers.bench.report import as_text
    from veery_servers.bench.run import run

    plan = Plan(**options)
    if not plan.seconds > 0:  # NaN is inside every range
        raise click.BadParameter("it is not a number", param_hint="--seconds")
    # So that the instance's folder is removed on the way out.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        report = run(plan, progress=lambda step: click.echo(step, err=True))
    except StartupError as error:
        raise click.ClickException(str(error)) from None
    click.echo(json.dumps(asdict(report), indent=2) if as_json else as_text(report))
    if report.wrong:
        raise click.ClickException(
            f"{report.wrong:,} of {report.checked:,} calls went wrong; the first: {report.first_faults[0]}"
        )
