"""The `veery` command."""

import signal
import sys
from importlib.util import find_spec


def main() -> None:
    # The command is installed with the SDK too, which comes without what it needs.
    if not all(map(find_spec, ("asyncpg", "click", "rattler"))):
        sys.exit("the `veery` command needs the server extra: install Veery as `veery[server]`")
    # Ctrl-C in the middle of an import would print a traceback.
    on_interrupt = signal.signal(signal.SIGINT, signal.SIG_DFL)
    from veery_servers.cli.commands import veery

    signal.signal(signal.SIGINT, on_interrupt)
    veery(prog_name="veery")
