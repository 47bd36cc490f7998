"""`veery import`."""

from pathlib import Path

import click

from veery import DeadlineExceeded, Unavailable
from veery_servers.cli.options import client_options
from veery_servers.cli.reaching import connected
from veery_servers.importer.formats import FORMATS, format_of
from veery_servers.importer.source import Source, UnreadableFile

_BATCH_SECONDS = 120


def _text_encoding(name: str) -> str:
    try:
        "a".encode(name)
    except LookupError:
        raise ValueError(f"there is no encoding {name!r}") from None
    return name


@click.command("import")
@click.argument("kind", type=click.Choice(["users", "follows", "tweets", "likes"]))
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--create-users", is_flag=True, help="Add accounts that are not there yet, as @user<id>.")
@click.option("--format", "form", type=click.Choice(list(FORMATS)), help="By default, as the name says.")
@click.option(
    "--encoding", type=_text_encoding, default="utf-8-sig", metavar="NAME", help="UTF-8 by default."
)
@client_options
def import_(kind: str, file: Path, create_users: bool, form: str | None, encoding: str) -> None:
    """Load CSV, TSV or JSON Lines, plain or gzipped, into the running instance.

    \b
    users    id, handle; optionally display_name, external_id, protected
    follows  follower, followee
    tweets   author, text, created_at; optionally a Snowflake id, which is kept
    likes    user, tweet, created_at

    Times are ISO 8601 (UTC if they have no zone), Unix seconds or Twitter's own spelling. Bad rows
    are reported by line and the rest is loaded; the exit status is then 1. A second run adds nothing.
    """
    import uvloop

    try:
        form = form or format_of(file)
        refused = uvloop.run(_load(kind, Source(file, encoding), form, create_users))
    except UnreadableFile as fault:
        raise click.ClickException(f"{file}: {fault}") from None
    except (Unavailable, DeadlineExceeded) as outage:
        raise click.ClickException(f"{outage.message}; it is safe to run the import again") from None
    if refused:
        raise SystemExit(1)


async def _load(name: str, source: Source, form: str, create_users: bool) -> int:
    from veery_servers.importer.kinds import KINDS
    from veery_servers.importer.loading import Loader, Tally
    from veery_servers.importer.progress import Reporter
    from veery_servers.importer.rows import read_rows
    from veery_servers.peers import Peers

    kind, tally = KINDS[name], Tally()
    async with connected(_BATCH_SECONDS) as client:
        loader = Loader(Peers(client.channel), kind, tally, create_users=create_users)
        with Reporter(name, source, tally) as reporter:
            await loader.load(read_rows(kind, FORMATS[form](source), reporter.note), reporter.on_batch)
    return tally.refused
