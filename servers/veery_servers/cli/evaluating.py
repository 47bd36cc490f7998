"""`veery evaluate`."""

from dataclasses import replace
from pathlib import Path

import click

from veery_servers.importer.formats import FORMATS, Refusal, format_of
from veery_servers.importer.source import Source, UnreadableFile

# What the engine holds by default, so that the replay forgets nothing.
_MOST_EVENTS = 1_000_000
_MOST_POSTS = 200_000


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--every", type=click.IntRange(1), default=1, metavar="N", help="Rank every Nth test event.")
@click.option(
    "--until",
    type=click.FloatRange(0, 1, min_open=True),
    default=1.0,
    metavar="SHARE",
    help="Use only this share of the log, to tune without seeing the test: 0.8 tests on 64% to 80%.",
)
@click.option("--format", "form", type=click.Choice(list(FORMATS)), help="By default, as the name says.")
def evaluate(file: Path, every: int, until: float, form: str | None) -> None:
    """Measure For You's sources and models on a log with the columns ts, user and post.

    A post's first event creates it. The models are trained on the first 80% of the events. Each later
    event whose user and post have earlier events is ranked against all posts that the user has not engaged
    with, from strictly earlier events. This needs the `train` extra, but no running instance.
    """
    import numpy as np

    from veery_servers.ranking.evaluation import protocol
    from veery_servers.ranking.evaluation.log import Log

    try:
        milliseconds, users, posts = np.array(_read(file, form), np.int64).reshape(-1, 3).T
        log = Log(milliseconds / 1000, users, posts)
        found = protocol.evaluate(
            log.first(int(len(log) * until)), every=every, progress=lambda step: click.echo(step, err=True)
        )
    except (UnreadableFile, protocol.NothingToTest) as fault:
        raise click.ClickException(f"{file}: {fault}") from None
    except ModuleNotFoundError as missing:
        raise click.ClickException(f"{missing}; install veery[train]") from None
    width = max(map(len, found.results))
    click.echo(f"Training: {found.training.reason}.\n{found.events:,} events were ranked.\n")
    click.echo(f"{'':{width}}  hit@20  NDCG@20")
    for name, (hits, ndcg) in found.results.items():
        click.echo(f"{name:{width}}  {hits:6.3f}  {ndcg:7.3f}")


def _read(file: Path, form: str | None) -> list[list[int]]:
    from veery_servers.importer import values
    from veery_servers.importer.kinds import Column, kind_named
    from veery_servers.importer.rows import read_rows

    # Users and posts may have any names.
    numbers: tuple[dict[str, int], dict[str, int]] = {}, {}
    columns = (
        Column("ts", "", values.unix_ms),
        Column("user", "", values.name),
        Column("post", "", values.name),
    )
    records = FORMATS[form or format_of(file)](Source(file))
    events = []
    for row in read_rows(replace(kind_named("likes"), columns=columns), records, lambda note: None):
        if isinstance(row, Refusal):
            raise UnreadableFile(f"line {row.line}: {row.cause}")
        time, *names = row[1]
        events.append(
            [time, *(known.setdefault(name, len(known)) for known, name in zip(numbers, names, strict=True))]
        )
        if len(events) > _MOST_EVENTS or len(numbers[1]) > _MOST_POSTS:
            raise UnreadableFile(f"is past the limit of {_MOST_EVENTS:,} events or {_MOST_POSTS:,} posts")
    return events
