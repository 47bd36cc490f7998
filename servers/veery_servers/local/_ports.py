import random
import socket
from collections.abc import Container
from pathlib import Path

from ._private_files import write_private

LOOPBACK = "127.0.0.1"

# Below the range that the kernel gives to outgoing connections: one of those could otherwise
# take the port of a store that is down, and keep it from coming back.
_PORTS = range(20000, 30000)


def remembered_port(file: Path, besides: Container[int] = ()) -> int:
    """The port of the last run if it is still free, else another free one."""
    port = int(file.read_text()) if file.exists() else random.choice(_PORTS)
    for candidate in [port, *random.sample(_PORTS, 100)]:
        if candidate not in besides and _is_free(candidate):
            write_private(file, str(candidate))
            return candidate
    raise OSError(f"found no free port on {LOOPBACK}")


def _is_free(port: int) -> bool:
    try:
        socket.create_server((LOOPBACK, port)).close()
    except OSError:
        return False
    return True
