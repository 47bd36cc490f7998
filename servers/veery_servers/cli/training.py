"""`veery train`. The fitting runs in this process, so that the servers only read and store."""

import asyncio
import io
import os
import secrets
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

import click

from veery import AsyncClient
from veery.api.ranker.v1 import ranker_pb2 as pb
from veery.api.ranker.v1.ranker_pb2_grpc import RankerInternalServiceStub, RankerServiceStub
from veery_servers.cli.options import client_options
from veery_servers.cli.reaching import connected

if TYPE_CHECKING:
    from veery_servers.ranking import History, Models

_EXTRA = ("jax", "optax", "scipy")
_TIMEOUT_SECONDS = 120
_PART_BYTES = 2**20
# The servers may share this machine.
_NICENESS = 10


@click.command()
@click.option(
    "--seed", default=0, show_default=True, type=click.IntRange(0, 2**31 - 1), help="Of the fitting."
)
@client_options
def train(seed: int) -> None:
    """Fit For You's models to the instance's own data, and use them if they beat those that serve."""
    if not all(map(find_spec, _EXTRA)):
        raise click.ClickException("training needs more packages: pip install 'veery[server,train]'")
    os.nice(_NICENESS)
    asyncio.run(_train(seed))


async def _train(seed: int) -> None:
    from veery_servers import ranking

    async with connected(_TIMEOUT_SECONDS) as v:
        version, serving, history, follows = await download(v)
    click.echo(
        f"Read {len(history.tweets):,} tweets, {len(history.signals):,} signals and {len(follows):,} follows."
    )
    outcome = ranking.train(history, follows, serving, seed=seed, progress=click.echo)
    width = max(map(len, outcome.report), default=0)
    for name, value in outcome.report.items():
        click.echo(f"  {name:{width}}  {value:,.0f}" if value % 1 == 0 else f"  {name:{width}}  {value:.4f}")
    if outcome.better:
        async with connected(_TIMEOUT_SECONDS) as v:
            await upload(v, outcome.models.to_bytes(), version)
        click.echo(f"The new models are in use, as version {version + 1}: {outcome.reason}.")
    else:
        click.echo(f"Nothing has changed: {outcome.reason}.")


async def download(v: AsyncClient) -> "tuple[int, Models, History, Any]":
    """The version that serves, its models, recent activity, and a row for each follow."""
    import numpy as np

    from veery_servers.ranking import History, Models, UnreadableModels

    pieces = [
        each async for each in RankerServiceStub(v.channel).StreamTrainingData(pb.StreamTrainingDataRequest())
    ]
    tweets, signals, stored = (
        b"".join(getattr(each, field) for each in pieces) for field in ("tweets", "signals", "models")
    )
    try:
        serving = Models.from_bytes(stored) if stored else Models()
    except UnreadableModels:
        # The Ranker cannot read them either, and serves without.
        serving = Models()
    follows = np.hstack([np.array([each.followers[:], each.followees[:]], np.int64) for each in pieces]).T
    history = History(np.load(io.BytesIO(tweets)), np.load(io.BytesIO(signals)))
    return pieces[0].models_version, serving, history, follows


async def upload(v: AsyncClient, models: bytes, replaced_version: int) -> None:
    ranker, upload_id = RankerInternalServiceStub(v.channel), secrets.randbits(62) + 1
    for part, at in enumerate(range(0, len(models), _PART_BYTES)):
        await ranker.ImportModels(
            pb.ImportModelsRequest(
                upload_id=upload_id,
                part=part,
                content=models[at : at + _PART_BYTES],
                last=at + _PART_BYTES >= len(models),
                replaced_version=replaced_version,
            )
        )
