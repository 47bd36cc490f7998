"""What `veery up` keeps on this machine: its home folder, and its own Postgres and Valkey.

Everything here blocks; call it from a thread once an event loop is running.
"""

from ._backup import back_up, restore
from ._errors import StartupError
from ._home import Home
from ._ports import remembered_port
from ._postgres import postgres
from ._store import Store
from ._valkey import valkey

__all__ = ["Home", "StartupError", "Store", "back_up", "postgres", "remembered_port", "restore", "valkey"]
