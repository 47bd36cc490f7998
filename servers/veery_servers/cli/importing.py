"""`veery import`."""

import sqlite3
import sys
from collections.abc import Callable, Coroutine
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

import click

from veery import AsyncClient, DeadlineExceeded, Unavailable, default_home
from veery_servers.cli.options import Command, client_options
from veery_servers.cli.reaching import connected
from veery_servers.importer.formats import FORMATS, format_of
from veery_servers.importer.source import Source, UnreadableFile

_BATCH_SECONDS = 120
_COLUMNS = {
    "users": "id, handle; optionally display_name, external_id, protected",
    "follows": "follower, followee",
    "blocks": "user, blocked",
    "mutes": "user, muted",
    "tweets": "author, text, created_at; optionally a Snowflake id, which is kept, external_id, reply_to, "
    "reply_to_author, quote, retweet_of",
    "likes": "user, tweet, created_at",
}
_ABOUT_FILES = """
FILE is CSV, TSV or JSON Lines, plain or gzipped. Times are ISO 8601 (UTC if they have no zone), Unix
seconds or Twitter's own spelling. Bad rows are reported by line and the rest is loaded; the exit status
is then 1. A second run adds nothing, and resumes a first that was cut short."""

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
_dry_run = click.option("--dry-run", is_flag=True, help="Report what would happen, and store nothing.")
_create_users = click.option(
    "--create-users", is_flag=True, help="Add accounts that are not there yet, as @user<id>."
)


@click.group("import")
@client_options
def import_() -> None:
    """Load files or archives into the running instance."""


def _text_encoding(name: str) -> str:
    try:
        "a".encode(name)
    except LookupError:
        raise ValueError(f"there is no encoding {name!r}") from None
    return name


def _add_file_command(kind: str, columns: str) -> None:
    @import_.command(kind, help=f"Columns: {columns}.\n{_ABOUT_FILES}", short_help=columns.partition(";")[0])
    @click.argument("file", type=_FILE)
    @_create_users
    @click.option("--external-users", is_flag=True, help="Accounts' ids in the file are your own: any text.")
    @click.option("--external-tweets", is_flag=True, help="Tweets' ids in the file are your own: any text.")
    @click.option("--exact-ids", is_flag=True, help="Long ids are right, though they all look rounded.")
    @_dry_run
    @click.option("--format", "form", type=click.Choice(list(FORMATS)), help="By default, as the name says.")
    @click.option(
        "--encoding", type=_text_encoding, default="utf-8-sig", metavar="NAME", help="UTF-8 by default."
    )
    @client_options
    def command(file: Path, encoding: str, **options: Any) -> None:
        _run(file, lambda client: _load_file(client, kind, Source(file, encoding), **options))


for _each in _COLUMNS.items():
    _add_file_command(*_each)


def _archive_options(command: Command) -> Command:
    handle = click.option("--handle", help="The account's handle here, if its own is taken.")
    archive = click.argument("archive", type=click.Path(exists=True, path_type=Path))
    return archive(handle(_create_users(_dry_run(client_options(command)))))


@import_.command(short_help="an account's Twitter or X archive")
@_archive_options
@click.option("--public", is_flag=True, help="The account was not protected, which few archives say.")
@click.option(
    "--no-circle", is_flag=True, help="It never posted to a Circle, which later archives do not say."
)
def twitter(archive: Path, public: bool, no_circle: bool, **options: Any) -> None:
    """Load a Twitter or X archive, as a zip or a folder. The summary says what was left out, and why."""
    from veery_servers.importer.archives.twitter import LANDMARK, read

    _move(archive, LANDMARK, partial(read, public=public, no_circle=no_circle), **options)


@import_.command(short_help="an account's Mastodon archive and lists")
@_archive_options
@click.argument("lists", nargs=-1, type=_FILE)
@click.option("--unlisted", is_flag=True, help="Load unlisted posts too, as public ones.")
def mastodon(archive: Path, lists: tuple[Path, ...], unlisted: bool, **options: Any) -> None:
    """Load a Mastodon archive, as a zip or a folder. The summary says what was left out, and why.

    LISTS are any of following_accounts.csv, blocked_accounts.csv and muted_accounts.csv.
    """
    from veery_servers.importer.archives.mastodon import LANDMARK, read

    _move(archive, LANDMARK, partial(read, lists=lists, unlisted=unlisted), **options)


def _move(
    archive: Path, landmark: str, read: Callable[..., Any], handle: str | None, **options: bool
) -> None:
    from veery_servers.importer.archives.moving import Move
    from veery_servers.importer.archives.package import Package

    async def load(client: AsyncClient) -> int:
        with closing(Package(archive, landmark)) as package:
            return await Move(client, read(package), **options).run(handle)

    _run(archive, load)


def _run(file: Path, load: Callable[[AsyncClient], Coroutine[Any, Any, int]]) -> None:
    """`load` gives the number of rows that were refused."""
    import uvloop

    async def connect_and_load() -> int:
        async with connected(_BATCH_SECONDS) as client:
            return await load(client)

    # Each step of a call waits this long for the thread that reads the file.
    sys.setswitchinterval(0.0005)
    try:
        refused = uvloop.run(connect_and_load())
    except UnreadableFile as fault:
        raise click.ClickException(f"{file}: {fault}") from None
    except sqlite3.OperationalError as fault:
        raise click.ClickException(f"no room for a scratch file ({fault}); set TMPDIR") from None
    except (Unavailable, DeadlineExceeded) as outage:
        raise click.ClickException(f"{outage.message}; run the import again to resume it") from None
    if refused:
        raise SystemExit(1)


async def _load_file(
    client: AsyncClient,
    name: str,
    source: Source,
    form: str | None,
    create_users: bool,
    dry_run: bool,
    exact_ids: bool,
    **external: bool,
) -> int:
    from veery_servers.importer.accounts import Accounts
    from veery_servers.importer.journal import Journal
    from veery_servers.importer.kinds import kind_named
    from veery_servers.importer.loading import Loader, Tally
    from veery_servers.importer.progress import Reporter
    from veery_servers.importer.rounding import refusing_rounded
    from veery_servers.importer.rows import read_file
    from veery_servers.peers import Peers

    kind, peers = kind_named(name, **external), Peers(client.channel)
    journal = None if dry_run else Journal(default_home() / "imports", source.path)
    loader = Loader(peers, kind, Tally(), Accounts(peers, dry_run=dry_run), create_users, dry_run, journal)
    with Reporter(loader, str(source.path), source.share_read) as reporter:
        rows = read_file(kind, source, form or format_of(source.path), reporter.note)
        await loader.load(rows if exact_ids else refusing_rounded(kind, rows), reporter.on_batch)
    return loader.tally.refused
