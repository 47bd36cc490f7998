"""The instance's own Postgres, with its data in the home.

Under root it runs as another user, who usually may not walk the path to the home. It has no need to:
the child enters the data folder before it gives up root, and is told that its data is in
/proc/self/cwd, a link that leads there without passing through the folders above.
"""

import os
import shutil
import signal
import tempfile
from contextlib import AbstractContextManager
from pathlib import Path

from . import _orphans
from ._account import unprivileged_account
from ._home import Home
from ._ports import LOOPBACK
from ._private_files import rename_durably
from ._store import Store

_ROLE = _DATABASE = "veery"

# Given on the command line, so that an upgrade's settings reach existing homes too.
_SETTINGS = {
    "listen_addresses": LOOPBACK,
    "unix_socket_directories": "",
    "max_connections": "600",
    "shared_buffers": "256MB",
    "maintenance_work_mem": "128MB",
    "max_wal_size": "4GB",
    "random_page_cost": "1.1",
    "jit": "off",
    # Users' text stays out of the log. Even an error's first line can quote a value, so errors go
    # only to the client that caused them: for this setting, "log" ranks above "error".
    "log_min_messages": "log",
    "log_min_error_statement": "panic",
    "log_error_verbosity": "terse",
    "log_parameter_max_length": "0",
}
_OPTIONS = [f"--{name}={value}" for name, value in _SETTINGS.items()]


def postgres(home: Home) -> AbstractContextManager[Store]:
    """Runs the instance's own Postgres, creating its database on first use."""
    return _Postgres(home)


class _Postgres(Store):
    _name = "Postgres"
    _url_setting = "VEERY_POSTGRES_URL"
    _ready_message = "database system is ready to accept connections"
    _stop_signal = signal.SIGINT  # a fast shutdown, which does not wait for clients

    def __init__(self, home: Home) -> None:
        super().__init__(home)
        self._account = unprivileged_account()

    @property
    def url(self) -> str:
        return f"postgresql://{_ROLE}:{self._password}@{LOOPBACK}:{self._port}/{_DATABASE}"

    def _launch(self) -> None:
        data = self._folder / "data"
        if not data.exists():
            self._create(data)
        # We hold the home and have ended its orphans, so this file is stale. Postgres would believe
        # it if the pid in it were now a zombie's or another process's.
        (data / "postmaster.pid").unlink(missing_ok=True)
        self._spawn_in(data, "postgres", *_OPTIONS, f"--port={self._port}", f"--cluster_name={self._cluster}")

    def _create(self, data: Path) -> None:
        """Builds the cluster under another name, so that `data` is either whole or absent."""
        for abandoned in self._folder.glob("draft-*"):
            shutil.rmtree(abandoned, ignore_errors=True)
        draft = Path(tempfile.mkdtemp(prefix="draft-", dir=self._folder))
        self._spawn_in(
            draft,
            "initdb",
            f"--username={_ROLE}",
            "--encoding=UTF8",
            "--locale=C",
            "--auth-local=reject",
            "--auth-host=scram-sha-256",
            "--no-instructions",
        )
        self._finish()
        setup = f"ALTER ROLE {_ROLE} PASSWORD '{self._password}'\nCREATE DATABASE {_DATABASE}\n"
        self._spawn_in(
            draft,
            "postgres",
            "--single",
            "--exit_on_error=on",
            "--log_min_error_statement=panic",
            "postgres",
            stdin=setup,
        )
        self._finish()
        rename_durably(draft, data)

    def _spawn_in(self, data: Path, *command: str, stdin: str = "") -> None:
        if self._account:
            self._account.give(data)
        data.chmod(0o700)  # Postgres insists, and a copy may have lost it
        self._spawn(
            command,
            cwd=data,
            account=self._account,
            stdin=stdin,
            variables={"PGDATA": "/proc/self/cwd" if self._account else str(data)},
        )

    def _finish(self) -> None:
        if self._process.wait():
            raise self._failure()

    @property
    def _cluster(self) -> str:
        return f"veery-{_orphans.identity(self._folder)}"

    def _end_orphans(self) -> None:
        super()._end_orphans()
        # A busy backend outlives a killed postmaster, and keeps the next one from starting. It has no
        # parent or process group to be found by, but its title names this home's cluster.
        owner = self._account.uid if self._account else os.geteuid()
        _orphans.end(_orphans.titled(f"postgres: {self._cluster}: ", owner))
