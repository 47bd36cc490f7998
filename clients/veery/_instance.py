"""Finds the instance to call."""

import json
import os
from pathlib import Path

from veery_mesh import Unauthenticated, Unavailable


def default_home() -> Path:
    """The folder of the local instance: VEERY_HOME, else `~/.veery`."""
    return Path(os.environ.get("VEERY_HOME") or "~/.veery").expanduser()


def locate(address: str | None, token: str | None) -> tuple[str, str]:
    """Fills in what is missing from the environment, else from the local instance."""
    address = address or os.environ.get("VEERY_ADDRESS")
    token = os.environ.get("VEERY_TOKEN") if token is None else token
    if address is None or token is None:
        path = default_home() / "instance.json"
        local = json.loads(path.read_text()) if path.exists() else {}
        address = address or local.get("address")
        if not address:
            raise Unavailable(f"no instance runs in {path.parent}: run `veery up`, or set VEERY_ADDRESS")
        # The local instance's token goes to no other address.
        if token is None and address == local.get("address"):
            token = local["token"]
    if token is None:
        raise Unauthenticated(f"no token for {address}: pass token=, or set VEERY_TOKEN")
    token = token.strip()
    if not (token.isascii() and token.isprintable()):
        raise Unauthenticated("the token has characters that no token has")
    return address, token
