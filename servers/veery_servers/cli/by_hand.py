"""Commands for trying things by hand. A USER is a handle or an id."""

from collections.abc import Awaitable, Callable

import click

from veery import AsyncClient, Page
from veery_servers.cli.display import print_explanation, print_page, print_user
from veery_servers.cli.reaching import LARGEST_ID, find_user, is_id, with_client

_ID = click.IntRange(1, LARGEST_ID)


@click.command()
@click.argument("name", metavar="USER")
@click.option("--create", is_flag=True, help="Create the account with this handle.")
@click.option("--protected", is_flag=True, help="With --create: only approved followers see its tweets.")
@with_client
async def user(v: AsyncClient, name: str, create: bool, protected: bool) -> None:
    """Show an account, or create one."""
    if protected and not create:
        raise click.UsageError("--protected goes with --create")
    if create and is_id(name):
        raise click.ClickException(f"{name} reads as an id; for a handle of digits, write @{name}")
    print_user(
        await (v.create_user(name.removeprefix("@"), protected=protected) if create else find_user(v, name))
    )


@click.command()
@click.argument("user")
@click.argument("text")
@click.option("--reply-to", type=_ID, metavar="ID", help="The tweet to reply to.")
@click.option("--quote", type=_ID, metavar="ID", help="The tweet to quote.")
@with_client
async def post(v: AsyncClient, user: str, text: str, reply_to: int | None, quote: int | None) -> None:
    """Post a tweet, and print its id."""
    click.echo((await v.post((await find_user(v, user)).id, text, reply_to=reply_to, quote=quote)).id)


@click.command()
@click.argument("user")
@click.argument("other")
@with_client
async def follow(v: AsyncClient, user: str, other: str) -> None:
    """Have USER follow OTHER."""
    follower, followee = await find_user(v, user), await find_user(v, other)
    pending = (await v.follow(follower.id, followee.id)).pending
    click.echo(f"@{follower.handle} {'has asked to follow' if pending else 'follows'} @{followee.handle}")


def _feed_command(name: str, read: Callable[..., Awaitable[Page]], about: str) -> click.Command:
    @click.command(name, help=about)
    @click.argument("user")
    @click.option("--page-size", default=20, show_default=True, help="Items on the page.")
    @click.option("--page-token", default="", help="Where an earlier page ended.")
    @with_client
    async def command(v: AsyncClient, user: str, page_size: int, page_token: str) -> None:
        viewer = await find_user(v, user)
        print_page(page := await read(v, viewer.id, page_size=page_size, page_token=page_token))
        if page.next_page_token:
            click.echo(f"More: veery {name} {viewer.id} --page-token={page.next_page_token}")

    return command


home = _feed_command("home", AsyncClient.home, "Show a page of a user's Following feed.")
for_you = _feed_command(
    "for-you", AsyncClient.for_you, "Show a page of a user's For You. It counts as served."
)


@click.command()
@click.argument("user")
@click.argument("tweet", type=_ID)
@with_client
async def explain(v: AsyncClient, user: str, tweet: int) -> None:
    """Tell why a tweet is or is not in a user's feeds, and how For You scores it."""
    viewer = await find_user(v, user)
    print_explanation(await v.explain(viewer.id, tweet))
    click.echo()
    print_explanation(await v.explain(viewer.id, tweet, for_you=True))
