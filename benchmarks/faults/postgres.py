"""Postgres with a standby. Servers are given both, and use the one that takes writes."""

import contextlib
import signal
import subprocess

from benchmarks.faults.network import STORES
from tests.scale.stores.child import Child
from veery_servers.local._account import unprivileged_account
from veery_servers.local._programs import cache_folder, installed_programs

_PRIMARY, _STANDBY = 5432, 5433
URL = f"postgresql://veery@{STORES}:{_PRIMARY},{STORES}:{_STANDBY}/postgres?target_session_attrs=read-write"


class Pair:
    def __init__(self, folder, stack, *, synchronous):
        self._folder, self._synchronous = folder, synchronous
        self._account = unprivileged_account()
        self._account.give(folder)
        self._run("initdb", "--no-sync", "--username=veery", "--encoding=UTF8", "--auth=trust", str(_PRIMARY))
        (folder / str(_PRIMARY) / "pg_hba.conf").write_text(
            "host all all samenet trust\nhost replication all samenet trust\n"
        )
        self._primary = self._start(stack, _PRIMARY, f"--synchronous_standby_names={'*' * synchronous}")
        source = f"--dbname=postgresql://veery@{STORES}:{_PRIMARY}"
        self._run(
            "pg_basebackup", source, f"--pgdata={_STANDBY}", "--write-recovery-conf", "--checkpoint=fast"
        )
        self._standby = self._start(stack, _STANDBY)

    @contextlib.contextmanager
    def failing_over(self):
        """After the block the primary crashes, and the standby is promoted. If that is not synchronous,
        it has missed what was written in the block.
        """
        if not self._synchronous:
            self._standby.kill(signal.SIGQUIT)
        yield
        self._primary.kill(signal.SIGQUIT)
        if not self._synchronous:
            self._standby.start()
        self._run("pg_ctl", "promote", f"--pgdata={_STANDBY}")

    def _start(self, stack, port, *settings):
        shared = [f"--listen_addresses={STORES}", "--unix_socket_directories=", "--max_connections=400"]
        command = self._command("postgres", "-D", str(port), f"--port={port}", *shared, *settings)
        server = Child(command, self._folder / f"{port}.log", "is ready to accept", cwd=self._folder)
        server.start()
        stack.callback(server.kill, signal.SIGQUIT)
        return server

    def _run(self, *command):
        subprocess.run(self._command(*command), check=True, stdout=subprocess.DEVNULL, cwd=self._folder)

    def _command(self, program, *arguments):
        path = installed_programs(cache_folder()) / program
        return self._account.running([str(path), *arguments], {"LC_ALL": "C"})
