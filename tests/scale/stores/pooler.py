"""PgBouncer in transaction mode, on loopback."""

import contextlib
import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path
from urllib.parse import urlsplit

from tests.deployment import free_port
from tests.scale.programs import unpacked_debian_package
from tests.scale.stores.child import Child

_PACKAGES = ("pgbouncer", "libevent-2.1-7", "libc-ares2")
# Few connections, handed round, so that no client keeps the same one.
_SETTINGS = """
[databases]
* = host=127.0.0.1 port={target.port}
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = {port}
unix_socket_dir =
auth_type = scram-sha-256
auth_file = users
pool_mode = transaction
default_pool_size = 8
server_round_robin = 1
max_client_conn = 500
log_connections = 0
log_disconnections = 0
"""


def _program():
    """Gives the one on the path or else Debian's, and the environment to run it in."""
    if found := shutil.which("pgbouncer"):
        return found, {}
    program, *libraries = (unpacked_debian_package(name).parent for name in _PACKAGES)
    folders = [str(folder) for library in libraries for folder in library.glob("lib/*-linux-*")]
    return program / "sbin/pgbouncer", {"LD_LIBRARY_PATH": ":".join(folders)}


class Pooler(Child):
    def __init__(self, postgres_url, folder):
        self._port, (program, env), target = free_port(), _program(), urlsplit(postgres_url)
        version = re.search(
            r"(\d+)\.(\d+)", subprocess.check_output([program, "--version"], text=True, env=env)
        )
        carries_statements = tuple(map(int, version.groups())) >= (1, 21)
        #: Those that a server needs to use it.
        self.settings = {"postgres_pooler": True} | ({} if carries_statements else {"postgres_statements": 0})
        extra = "max_prepared_statements = 512\n" * carries_statements
        (folder / "pgbouncer.ini").write_text(_SETTINGS.format(target=target, port=self._port) + extra)
        (folder / "users").write_text(f'"{target.username}" "{target.password}"\n')
        command = [program, "pgbouncer.ini"]
        if os.geteuid() == 0:
            shutil.chown(folder, "nobody")
            command.append("--user=nobody")
        super().__init__(command, folder / "log", "process up", cwd=folder, env=env)

    def before(self, postgres_url):
        parts = urlsplit(postgres_url)
        return parts._replace(netloc=f"{parts.netloc.rpartition(':')[0]}:{self._port}").geturl()


@contextlib.contextmanager
def running_pooler(postgres_url):
    # Not under pytest's folder, which the user that it runs as could not reach.
    with tempfile.TemporaryDirectory() as folder, Pooler(postgres_url, Path(folder)) as pooler:
        pooler.wait_until_ready()
        yield pooler
