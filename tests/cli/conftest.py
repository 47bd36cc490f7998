import contextlib
import itertools
import secrets
import socket

import asyncpg
import pytest

from tests.cli.launching import Command
from tests.deployment import with_path


@pytest.fixture
def launch(tmp_path):
    """`launch("up", redis_url=...)` starts the command, which is stopped after the test."""
    numbers = itertools.count()
    with contextlib.ExitStack() as stack:

        def start(*arguments, **variables):
            command = Command(tmp_path / f"{next(numbers)}.log", tmp_path / "home", *arguments, **variables)
            stack.callback(command.stop)
            return command

        yield start


@pytest.fixture
async def empty_database(stores):
    name = f"test_{secrets.token_hex(6)}"
    admin = await asyncpg.connect(stores.postgres.url)
    await admin.execute(f"CREATE DATABASE {name}")
    yield with_path(stores.postgres.url, name)
    await admin.execute(f"DROP DATABASE {name} WITH (FORCE)")
    await admin.close()


@pytest.fixture
def closed_port():
    """Refuses connections, and no other program can take it."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]


@pytest.fixture
def listener():
    """Takes connections and never answers."""
    with socket.create_server(("127.0.0.1", 0)) as listening:
        yield listening
