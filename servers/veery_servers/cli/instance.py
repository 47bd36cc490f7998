"""The local instance: the servers, with the stores that they need and a home to find them by."""

import logging
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import asdict, replace
from pathlib import Path

import click
import psutil

from veery import AsyncClient, Tls, default_home
from veery_servers import local
from veery_servers.cli import layouts
from veery_servers.cli.checks import check_settings
from veery_servers.cli.demo import seed_demo, show_demo
from veery_servers.cli.options import MEDIA_STORE
from veery_servers.cli.serving import Serving, http_url, run_until, serve_together
from veery_servers.cli.stopping import StopRequest
from veery_servers.cli.supervising import servers_lock, supervise
from veery_servers.process import SERVERS
from veery_servers.settings import Settings

_log = logging.getLogger(__name__)

_LINK_SECONDS = 7 * 24 * 3600


def run_instance(settings: Settings, stop: StopRequest, *, demo: bool, replicas: int, workers: int) -> None:
    """It has `replicas` processes for each server or, if that is 0, `workers` that run all of them."""
    try:
        with ExitStack() as stack:
            # First, so that a second start is told of the first and not of its port.
            home = stack.enter_context(local.Home(default_home()))
            with stop.calling(sys.exit):
                lock = stack.enter_context(servers_lock(home.path))
            check_settings(settings)
            if replicas:
                layouts.check_split(settings)
            stack.callback(_end_descendants)
            stores = {}
            # A download or a recovery can take minutes, so a stop does not wait for them.
            with stop.calling(sys.exit):
                if not settings.postgres_url:
                    stores["postgres"] = stack.enter_context(local.postgres(home))
                    settings = replace(settings, postgres_url=stores["postgres"].url)
                if not settings.redis_url:
                    stores["valkey"] = stack.enter_context(local.valkey(home))
                    settings = replace(settings, redis_url=stores["valkey"].url)
            settings = replace(settings, token=settings.token or home.token)

            async def announce(serving: Serving) -> None:
                publishing = threading.Lock()

                def publish() -> None:
                    with publishing:  # the reviver's thread must not put back older pids
                        home.publish(_description(settings, serving, stores))

                # Before the instance can be found, so that nobody reads half a network.
                page = (
                    await seed_demo(serving.address, settings.token, _client_tls(settings)) if demo else None
                )
                link = await _sign_in_link(settings, serving) if demo else ""
                publish()
                serving.on_change = publish
                stack.enter_context(_reviving(stores, publish))
                if page is not None:
                    show_demo(page, home.path)
                    click.echo(f"Or see it in a browser, as any user:\n\n  {link}\n")
                click.echo(
                    f"Veery is ready at {serving.address} and {http_url(settings, serving)}, "
                    f"with its data in {home.path}. Ctrl-C stops it."
                )

            if replicas or workers > 1:
                plan = layouts.split if replicas else layouts.workers
                layout = plan(settings, home.path, replicas or workers)
                if not replicas:
                    stack.enter_context(layouts.claimed(layout))
                run_until(stop, supervise(layout, settings.host, lock, announce))
            else:
                run_until(stop, serve_together(settings, SERVERS, announce))
    except local.StartupError as error:
        raise click.ClickException(str(error)) from None


async def _sign_in_link(settings: Settings, serving: Serving) -> str:
    """The link is all that demo mode is: without its token, no page or site can act as anyone."""
    async with AsyncClient(serving.address, token=settings.root_tokens()[0], tls=_client_tls(settings)) as v:
        token = await v.create_service_token(lifetime=_LINK_SECONDS)
    return f"{http_url(settings, serving)}/#user=demo_reader&token={token}"


def _end_descendants() -> None:
    """A stop can land between the start of a process and the note of it by which it would be stopped."""
    descendants = psutil.Process().children(recursive=True)
    for descendant in descendants:
        with suppress(psutil.NoSuchProcess):
            descendant.kill()
    psutil.wait_procs(descendants, timeout=5)


def _client_tls(settings: Settings) -> Tls | None:
    if not settings.tls_cert:
        return None
    return Tls(
        ca=settings.tls_ca and str(Path(settings.tls_ca).resolve()), server_name=settings.tls_server_name
    )


def _description(settings: Settings, serving: Serving, stores: dict[str, local.Store]) -> dict[str, object]:
    return {
        "address": serving.address,
        "http_address": serving.http_address,
        "token": settings.root_tokens()[0],
        "tls": (tls := _client_tls(settings)) and asdict(tls),
        "postgres_url": settings.postgres_url,
        "redis_url": settings.redis_url,
        "redis_cluster": settings.redis_cluster,
        "postgres_pooler": settings.postgres_pooler,
        "data_folder": str(settings.folder("").absolute()),
        **{name: value for name, value in asdict(settings).items() if name.startswith(MEDIA_STORE)},
        "pids": {name: replicas[0].pid for name, replicas in serving.replicas.items()},
        "replicas": {
            name: [each._asdict() for each in replicas] for name, replicas in serving.replicas.items()
        },
        "store_pids": {name: store.pid for name, store in stores.items()},
    }


@contextmanager
def _reviving(stores: dict[str, local.Store], on_change: Callable[[], None]) -> Iterator[None]:
    stopped = threading.Event()

    def watch() -> None:
        while not stopped.wait(1):
            for name, store in stores.items():
                try:
                    if store.revive():
                        _log.warning("%s had stopped, and was started again", name)
                        on_change()
                except local.StartupError as error:
                    _log.error("%s", error)

    thread = threading.Thread(target=watch, name="reviver")
    thread.start()
    try:
        yield
    finally:
        stopped.set()
        thread.join()
