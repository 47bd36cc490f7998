"""`veery search`, `veery trends` and `veery reindex`."""

import asyncio

import click

from veery import AsyncClient
from veery_servers.cli.display import print_page, print_user, printable
from veery_servers.cli.reaching import find_user, with_client


# A query may start with a negation, which is no option.
@click.command(context_settings={"ignore_unknown_options": True, "help_option_names": ["--help"]})
@click.argument("user")
@click.argument("query", nargs=-1, required=True)
@click.option("--relevance", is_flag=True, help="Show the best matches first, not the latest.")
@click.option("--accounts", is_flag=True, help="Find accounts by the start of a handle or name.")
@click.option("--page-size", default=20, show_default=True, help="Items on the page.")
@click.option("--page-token", default="", help="Where an earlier page ended.")
@with_client
async def search(
    v: AsyncClient,
    user: str,
    query: tuple[str, ...],
    relevance: bool,
    accounts: bool,
    page_size: int,
    page_token: str,
) -> None:
    """Search tweets, as USER sees them."""
    viewer, text = (await find_user(v, user)).id, " ".join(query)
    if accounts:
        for found in await v.search_users(viewer, text, limit=page_size):
            print_user(found)
        return
    page = await v.search(
        viewer, text, order="relevance" if relevance else "latest", page_size=page_size, page_token=page_token
    )
    print_page(page)
    if page.next_page_token:
        click.echo(f"For more, add --page-token={page.next_page_token}")


@click.command()
@click.option("--limit", default=20, show_default=True, help="The most to show.")
@with_client
async def trends(v: AsyncClient, limit: int) -> None:
    """Show the hashtags that are bursting."""
    found = await v.trends(limit=limit)
    for trend in found:
        counts = f"{trend.authors:,} accounts in the last hour, {trend.expected_authors:,.1f} expected"
        click.echo(f"#{printable(trend.hashtag)}  {counts}")
    if not found:
        click.echo("Nothing is trending.")


@click.command()
@click.option("--wait/--no-wait", default=True, help="Whether to wait until the new index is in use.")
@with_client
async def reindex(v: AsyncClient, wait: bool) -> None:
    """Build the search index again from Postgres. Searches go on meanwhile."""
    await v.reindex()
    click.echo("Reindexing.")
    while wait and any(each.rebuilding for each in (await v.index_status()).partitions):  # noqa: ASYNC110
        await asyncio.sleep(0.5)
    for number, each in enumerate((await v.index_status()).partitions if wait else ()):
        tiers = f"{each.realtime_tweets:,} realtime, {each.protected_tweets:,} protected"
        click.echo(f"Partition {number} has {tiers} and {each.archived_tweets:,} archived tweets.")
