"""A real, empty Veery for your own tests. It needs `veery[server]` in the same environment.

For example:

    with veery.testing.local_instance(fanout_limit=5) as instance, instance.client() as v:
        ananya = v.create_user("ananya")
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from veery._client import AsyncClient, Client
from veery_mesh import Tls

__all__ = ["LocalInstance", "StartupError", "local_instance"]

_START_SECONDS = 600  # the first start on a machine downloads Postgres and Valkey
_STOP_SECONDS = 60
_LOG_TAIL = 4_000
# These travel as variables, since anyone can read a command line.
_SECRETS = ("token", "postgres_url", "redis_url")


class StartupError(RuntimeError):
    """The instance did not start. The message ends with what it printed."""


class LocalInstance:
    """`veery up` as a child process, made by `local_instance`."""

    address: str
    http_address: str
    token: str

    def __init__(self, folder: Path, settings: Mapping[str, object]) -> None:
        self.home = folder / "home"
        self._description = self.home / "instance.json"
        self._log = folder / "log"
        self._settings = {"port": 0, **settings}
        self._process: subprocess.Popen[bytes] | None = None

    @property
    def pid(self) -> int:
        """The servers' process. The stores are its children."""
        if self._process is None:
            raise RuntimeError("the instance is stopped")
        return self._process.pid

    def client(self, **options: Any) -> Client:
        return Client(self.address, **{"token": self.token, "tls": self._tls, **options})

    def async_client(self, **options: Any) -> AsyncClient:
        return AsyncClient(self.address, **{"token": self.token, "tls": self._tls, **options})

    def log(self) -> str:
        """What the instance has printed since it last started."""
        return self._log.read_text(errors="replace")

    def start(self) -> None:
        """Starts the instance again after `stop` or a kill, with the same addresses, token and data."""
        described = self._run(self._settings)
        self.address, self.token = described["address"], described["token"]
        self.http_address = described["http_address"]
        self._tls = described["tls"] and Tls(**described["tls"])
        self._settings["port"] = self.address.rpartition(":")[2]
        self._settings["http_port"] = self.http_address.rpartition(":")[2]

    def stop(self) -> None:
        """Stops the servers and their stores, and keeps the data."""
        self._end_process()
        if self._description.exists():
            # It was killed, and its stores outlived it. The next start is what ends them.
            self._run(self._settings | {"port": 0, "http_port": 0})
            self._end_process()

    def _run(self, settings: Mapping[str, object]) -> Any:
        self._end_process()
        self._description.unlink(missing_ok=True)
        self._process = process = self._spawn(settings)
        deadline = time.monotonic() + _START_SECONDS
        while not self._description.exists():
            if process.poll() is not None or time.monotonic() > deadline:
                self._end_process()
                raise StartupError(f"Veery did not start:\n{self.log()[-_LOG_TAIL:].strip()}")
            time.sleep(0.02)
        return json.loads(self._description.read_text())

    def _spawn(self, settings: Mapping[str, object]) -> subprocess.Popen[bytes]:
        command = [sys.executable, "-P", "-m", "veery_servers.cli", "up", "--until-eof"]
        environment = {name: value for name, value in os.environ.items() if not name.startswith("VEERY_")}
        environment["VEERY_HOME"] = str(self.home)
        for name, value in settings.items():
            flag = f"--{name.replace('_', '-')}"
            if value is None or value is False:
                continue
            if name in _SECRETS:
                environment[f"VEERY_{name.upper()}"] = str(value)
            else:
                command.append(flag if value is True else f"{flag}={value}")
        with self._log.open("wb") as log:
            return subprocess.Popen(command, env=environment, stdin=subprocess.PIPE, stdout=log, stderr=log)

    def _end_process(self) -> None:
        if process := self._process:
            with process:
                process.terminate()
                with suppress(subprocess.TimeoutExpired):
                    process.wait(_STOP_SECONDS)
                process.kill()
            self._process = None


@contextmanager
def local_instance(**settings: object) -> Iterator[LocalInstance]:
    """Runs Veery with its own Postgres and Valkey in a temporary folder, and removes it all afterwards.

    Keywords are the options of `veery up`, such as `fanout_limit=5` or `demo=True`. The caller's
    VEERY_* variables are ignored.
    """
    with tempfile.TemporaryDirectory(prefix="veery-") as folder:
        instance = LocalInstance(Path(folder), settings)
        try:
            instance.start()
            yield instance
        finally:
            instance.stop()
