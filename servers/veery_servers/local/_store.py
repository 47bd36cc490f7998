"""The life of a store's process: start, wait until ready, revive, stop."""

import signal
import subprocess
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import ClassVar, Self

from . import _orphans
from ._account import Account
from ._errors import StartupError, explained
from ._home import Home
from ._log import Log
from ._ports import remembered_port
from ._private_files import stored_secret
from ._programs import cache_folder, installed_programs

_START_SECONDS = 600  # crash recovery may have gigabytes to replay
_STOP_SECONDS = 20

# Nothing is inherited: PG* variables or a missing locale would change or break the stores.
_ENVIRONMENT = {"LC_ALL": "C", "TZ": "UTC", "PATH": "/usr/bin:/bin"}


class Store(ABC):
    """A server that runs as a child of this process while the context is open. Thread-safe."""

    _name: ClassVar[str]
    _url_setting: ClassVar[str]
    _ready_message: ClassVar[str]
    _stop_signal: ClassVar[signal.Signals]

    _process: subprocess.Popen[bytes]

    def __init__(self, home: Home) -> None:
        self._folder = home.path / self._name.lower()
        self._log = Log(self._folder / "server.log")
        self._lock = threading.Lock()
        self._wanted = False

    def __enter__(self) -> Self:
        self._programs = installed_programs(cache_folder())
        with self._explained():
            self._folder.mkdir(mode=0o700, exist_ok=True)
            self._end_orphans()  # first, as they hold the last run's port
            self._password = stored_secret(self._folder / "password")
            self._port = remembered_port(self._folder / "port")
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    @property
    @abstractmethod
    def url(self) -> str:
        """Includes the password, and stays the same while the context is open."""

    @property
    def pid(self) -> int:
        return self._process.pid

    def start(self) -> None:
        """Returns once the store accepts connections."""
        with self._lock:
            if not self._wanted or self._process.poll() is not None:
                self._start()
                self._wanted = True

    def stop(self) -> None:
        """Shuts the store down cleanly. `revive` leaves it down until the next `start`."""
        with self._lock:
            self._wanted = False
            self._process.send_signal(self._stop_signal)
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(_STOP_SECONDS)
            self._kill()

    def revive(self) -> bool:
        """Restarts the store if it has died, and says whether it did. Also keeps the log bounded.

        Raises `StartupError` if the store does not come back; the next call tries again.
        """
        with self._lock:
            with suppress(OSError):  # a full disk is no reason to stop watching the store
                self._log.trim()
            if not self._wanted or self._process.poll() is None:
                return False
            self._start()
            return True

    @abstractmethod
    def _launch(self) -> None:
        """Prepares the store's files and calls `_spawn` for its server."""

    def _spawn(
        self,
        command: Sequence[str],
        *,
        cwd: Path,
        stdin: str,
        account: Account | None = None,
        variables: dict[str, str] | None = None,
    ) -> None:
        arguments = [str(self._programs / command[0]), *command[1:]]
        environment = _ENVIRONMENT | (variables or {})
        with self._log.for_new_process() as output:
            self._process = subprocess.Popen(
                account.running(arguments, environment) if account else arguments,
                cwd=cwd,
                env=None if account else environment,
                stdin=subprocess.PIPE,
                stdout=output,
                stderr=output,
                start_new_session=True,  # Ctrl-C reaches only the parent, which stops things in order
            )
        _orphans.record(self._folder, self.pid)
        assert self._process.stdin
        with suppress(BrokenPipeError), self._process.stdin as pipe:
            pipe.write(stdin.encode())

    def _start(self) -> None:
        with self._explained():
            self._end_orphans()
            try:
                self._launch()
                self._wait_until_ready()
            except BaseException:  # Ctrl-C too: the child did not get it
                if hasattr(self, "_process"):
                    self._kill()
                raise

    def _wait_until_ready(self) -> None:
        # Ask the log, not the port: whoever answers there may be someone else's server.
        deadline = time.monotonic() + _START_SECONDS
        while self._ready_message not in self._log.recent():
            if self._process.poll() is not None or time.monotonic() > deadline:
                raise self._failure()
            time.sleep(0.01)

    def _kill(self) -> None:
        with suppress(FileNotFoundError):  # the home was deleted under us
            self._end_orphans()
        self._process.kill()
        self._process.wait()

    def _end_orphans(self) -> None:
        _orphans.end(_orphans.recorded(self._folder))

    def _failure(self) -> StartupError:
        return StartupError(
            f"{self._name} did not start ({self._log.complaint()}); "
            f"see {self._log.path}, or set {self._url_setting} to a server of your own"
        )

    def _explained(self) -> AbstractContextManager[None]:
        return explained(
            f"{self._name} did not start", f"fix that, or set {self._url_setting} to a server of your own"
        )
