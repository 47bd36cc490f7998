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
    if token is None:
        token = os.environ.get("VEERY_TOKEN") or None
    if not address or token is None:
        path = default_home() / "instance.json"
        local_address, local_token = _described_in(path)
        address = address or local_address
        if not address:
            raise Unavailable(f"no instance runs in {path.parent}: run `veery up`, or set VEERY_ADDRESS")
        # The local instance's token goes to no other address.
        if token is None and address == local_address:
            token = local_token
    if token is None:
        raise Unauthenticated(f"no token for {address}: pass token=, or set VEERY_TOKEN")
    token = token.strip()
    if not (token.isascii() and token.isprintable()):
        raise Unauthenticated("the token has characters that no token has")
    return address, token


def _described_in(path: Path) -> tuple[str, str]:
    """The local instance's address and token, which are empty if there is none."""
    try:
        instance = json.loads(path.read_bytes())
        return instance["address"], instance["token"]
    except FileNotFoundError:
        return "", ""
    except OSError as error:
        raise Unavailable(f"cannot read {path}: {error.strerror}") from None
    except (ValueError, KeyError, TypeError):
        raise Unavailable(f"{path} is damaged: run `veery up` again") from None
