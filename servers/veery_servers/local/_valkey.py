import signal
from contextlib import AbstractContextManager

from ._home import Home
from ._ports import LOOPBACK
from ._store import Store

# Everything in Valkey can be rebuilt from Postgres, so nothing is saved and any key may be evicted.
_SETTINGS = """
save ""
appendonly no
maxmemory 1gb
maxmemory-policy allkeys-lru
"""


def valkey(home: Home) -> AbstractContextManager[Store]:
    """Runs the instance's own Valkey, which starts empty."""
    return _Valkey(home)


class _Valkey(Store):
    _name = "Valkey"
    _url_setting = "VEERY_REDIS_URL"
    _ready_message = "Ready to accept connections"
    _stop_signal = signal.SIGTERM

    @property
    def url(self) -> str:
        return f"redis://:{self._password}@{LOOPBACK}:{self._port}/0"

    def _launch(self) -> None:
        # Settings go in on standard input, since anyone can read a command line.
        settings = f"{_SETTINGS}bind {LOOPBACK}\nport {self._port}\nrequirepass {self._password}\n"
        self._spawn(["valkey-server", "-"], cwd=self._folder, stdin=settings)
