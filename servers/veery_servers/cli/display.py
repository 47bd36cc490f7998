"""Prints feeds and accounts for a person. Nothing that a user wrote can steer the terminal."""

import re

import click

from veery import Item, Page, User
from veery.api.home_mixer.v1.home_mixer_pb2 import ExplainResponse
from veery.api.types.v1.ranking_pb2 import Score

# Control characters, line separators, and the marks that reorder what follows them.
_STEERING = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    return _STEERING.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def print_page(page: Page) -> None:
    for item in page.items:
        _print_item(item)
    if not page.items and not page.next_page_token:
        click.echo("Nothing here.")
    if page.who_to_follow:
        click.echo(f"Who to follow: {', '.join(_name(each.user) for each in page.who_to_follow)}")
    if page.degraded:
        click.echo("This page may be incomplete or out of date.")


def print_explanation(explained: ExplainResponse) -> None:
    click.echo(printable(explained.summary))
    for verdict in explained.verdicts:
        outcome = "passed" if verdict.passed else "failed"
        click.echo(f"  {printable(verdict.stage):10} {outcome:8}{printable(verdict.detail)}".rstrip())
    if explained.HasField("score"):
        _print_score(explained.score)


def print_user(user: User) -> None:
    states = {"protected": user.protected, "suspended": user.suspended}
    facts = [f"id {user.id}", f"followers {user.follower_count:,}", f"following {user.following_count:,}"]
    click.echo(f"{_name(user)}  {' · '.join(facts + [state for state, holds in states.items() if holds])}")


def _print_score(score: Score) -> None:
    click.echo(f"\n  {'action':18}{'probability':>12}{'weight':>9}{'adds':>12}")
    for part in score.parts:
        click.echo(f"  {part.name:18}{part.value:12.4g}{part.weight:9g}{part.value * part.weight or 0:12.4g}")
    click.echo(f"  {'predicted':39}{score.predicted:12.4g}")
    for factor in score.factors:
        click.echo(f"  {f'× {printable(factor.scorer)}':39}{factor.value:12.4g}")
    click.echo(f"  {'score':39}{score.total:12.4g}")
    odds = (f"{model} {value:.2f}" for model, value in sorted(score.models.items()))
    click.echo(f"  log-odds of an engagement: {', '.join(odds)}")


def _print_item(item: Item) -> None:
    tweet = item.tweet
    if item.HasField("reason"):
        click.secho(f"[{printable(item.reason.description)}]", dim=True)
    facts = [f"{tweet.created_at.ToDatetime():%Y-%m-%d %H:%M} UTC", f"id {tweet.id}"]
    if item.HasField("retweeter"):
        facts.append(f"retweeted by @{item.retweeter.handle} as {item.id}")
    if tweet.reply_to_id:
        facts.append(f"reply to {tweet.reply_to_id}")
    if tweet.version > 1:
        facts.append("edited")
    click.echo(f"{_name(item.author)}  {click.style(' · '.join(facts), dim=True)}")
    _print_text("  ", tweet.text)
    if item.HasField("quoted"):
        _print_text("  > ", f"@{item.quoted_author.handle}: {item.quoted.text}")
    elif item.quote_unavailable:
        _print_text("  > ", "This tweet is unavailable.")
    counts = {"replies": tweet.reply_count, "retweets": tweet.retweet_count, "likes": tweet.like_count}
    if shown := [f"{name} {count:,}" for name, count in counts.items() if count]:
        click.secho(f"  {' · '.join(shown)}", dim=True)
    click.echo()


def _print_text(margin: str, text: str) -> None:
    """Every line is indented, so that none can pass for another item's heading."""
    for line in re.split(r"\r?\n", text):
        click.echo(margin + printable(line))


def _name(user: User) -> str:
    handle = click.style(f"@{user.handle}", bold=True)
    return f"{handle} ({printable(user.display_name)})" if user.display_name else handle
