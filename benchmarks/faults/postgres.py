"""Postgres with a standby. Servers are given both, and use the one that takes writes."""

import contextlib
import shutil
import signal
import subprocess

from benchmarks.faults.network import STORES
from tests.scale.stores.child import Child
from veery_servers.local._programs import cache_folder, installed_programs

_PRIMARY, _STANDBY = 5432, 5433
URL = f"postgresql://veery@{STORES}:{_PRIMARY},{STORES}:{_STANDBY}/postgres?target_session_attrs=read-write"


class Pair:
    def __init__(self, folder, stack, *, synchronous):
        self._folder, self._synchronous = folder, synchronous
        self._options = {"cwd": folder, "user": "nobody", "env": {"LC_ALL": "C"}}
        shutil.chown(folder, "nobody")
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
        command = [
            installed_programs(cache_folder()) / "postgres",
            "-D",
            str(port),
            f"--port={port}",
            *settings,
        ]
        command += [f"--listen_addresses={STORES}", "--unix_socket_directories=", "--max_connections=400"]
        server = Child(command, self._folder / f"{port}.log", "is ready to accept", **self._options)
        server.start()
        stack.callback(server.kill, signal.SIGQUIT)
        return server

    def _run(self, program, *arguments):
        command = [installed_programs(cache_folder()) / program, *arguments]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL, **self._options)
