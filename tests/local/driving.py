"""Ways for tests to talk to the stores, and to run them from a process that can be killed."""

import asyncio
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import asyncpg
import psutil

from veery_servers.local._orphans import end

_OWNER = """
import pathlib, sys
from veery_servers.local import Home, postgres, valkey
with Home(pathlib.Path(sys.argv[1])) as home, postgres(home) as database, valkey(home) as cache:
    home.publish({})
    print(database.url, cache.url, flush=True)
    sys.stdin.read()
"""


def sql(url: str, *statements: str) -> Any:
    """Returns the first value that the last statement gives."""

    async def run() -> Any:
        connection = await asyncpg.connect(url)
        try:
            return [await connection.fetchval(statement) for statement in statements][-1]
        finally:
            connection.terminate()

    with ThreadPoolExecutor() as thread:  # leaves the event loop of other tests alone
        return thread.submit(asyncio.run, run()).result()


def wait_until(condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.005)


class Owner:
    """Another process that runs both stores."""

    def __init__(self, process: subprocess.Popen[str]) -> None:
        self.process = process
        self.descendants: list[psutil.Process] = []

    def urls(self) -> list[str]:
        assert self.process.stdout
        return self.process.stdout.readline().split()

    def kill(self, *, descendants: bool) -> None:
        self.descendants = psutil.Process(self.process.pid).children(recursive=True)
        self.process.kill()
        self.process.wait()
        if descendants:
            end(self.descendants)


@contextmanager
def owner_of(home: Path) -> Iterator[Owner]:
    command = [sys.executable, "-c", _OWNER, str(home)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        owner = Owner(process)
        try:
            yield owner
        finally:
            end(owner.descendants)
