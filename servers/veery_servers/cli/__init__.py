"""The `veery` command."""

import sys
from importlib.util import find_spec


def main() -> None:
    # The command is installed with the SDK too, which comes without what it needs.
    if not all(map(find_spec, ("asyncpg", "click", "rattler"))):
        sys.exit("the `veery` command needs the server extra: install Veery as `veery[server]`")
    from veery_servers.cli.commands import veery

    veery()
