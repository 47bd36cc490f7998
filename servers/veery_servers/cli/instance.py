"""The local instance: the servers, with the stores that they need and a home to find them by."""

import logging
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace

import click

from veery import default_home
from veery_servers import local
from veery_servers.cli.serving import STOP_SIGNALS, check_port, run_servers
from veery_servers.process import SERVERS
from veery_servers.settings import Settings

_log = logging.getLogger(__name__)


def run_instance(settings: Settings, *, demo: bool) -> None:
    # Until the servers take these over, a signal must still stop the stores on its way out.
    for number in STOP_SIGNALS:
        signal.signal(number, lambda *_: sys.exit())
    try:
        with ExitStack() as stack:
            home = stack.enter_context(local.Home(default_home()))
            check_port(settings)
            stores = {}
            if not settings.postgres_url:
                stores["postgres"] = stack.enter_context(local.postgres(home))
                settings = replace(settings, postgres_url=stores["postgres"].url)
            if not settings.redis_url:
                stores["valkey"] = stack.enter_context(local.valkey(home))
                settings = replace(settings, redis_url=stores["valkey"].url)
            settings = replace(settings, token=settings.token or home.token)

            async def announce(address: str) -> None:
                def publish() -> None:
                    home.publish(_description(settings, address, stores))

                publish()
                stack.enter_context(_reviving(stores, publish))
                click.echo(f"Veery is ready at {address}, with its data in {home.path}. Ctrl-C stops it.")

            try:
                run_servers(settings, SERVERS, announce)
            finally:
                # A second signal must not cut the stores' shutdown short.
                for number in STOP_SIGNALS:
                    signal.signal(number, signal.SIG_IGN)
    except local.StartupError as error:
        raise click.ClickException(str(error)) from None


def _description(settings: Settings, address: str, stores: dict[str, local.Store]) -> dict[str, object]:
    return {
        "address": address,
        "token": settings.token,
        "postgres_url": settings.postgres_url,
        "redis_url": settings.redis_url,
        "pids": dict.fromkeys(SERVERS, os.getpid()),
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
