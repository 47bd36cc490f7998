"""Finds the instance to call."""

import json
import os
from pathlib import Path
from typing import NamedTuple

from veery_mesh import Tls, Unauthenticated, Unavailable


class Instance(NamedTuple):
    address: str
    token: str
    tls: Tls | None


def default_home() -> Path:
    """The folder of the local instance: VEERY_HOME, else `~/.veery`."""
    return Path(os.environ.get("VEERY_HOME") or "~/.veery").expanduser()


def locate(address: str | None, token: str | None, tls: Tls | None) -> Instance:
    """Fills in what is missing from the environment, else from the local instance."""
    address = address or os.environ.get("VEERY_ADDRESS")
    if token is None:
        token = os.environ.get("VEERY_TOKEN") or None
    tls = tls or _tls_in_environment()
    if not address or token is None:
        path = default_home() / "instance.json"
        local = _described_in(path)
        address = address or local.address
        if not address:
            raise Unavailable(f"no instance runs in {path.parent}: run `veery up`, or set VEERY_ADDRESS")
        # The local instance's token goes to no other address.
        if address == local.address:
            token, tls = local.token if token is None else token, tls or local.tls
    if token is None:
        raise Unauthenticated(f"no token for {address}: pass token=, or set VEERY_TOKEN")
    # Servers take a list while one root token replaces another.
    token = token.partition(",")[0].strip()
    if not (token.isascii() and token.isprintable()):
        raise Unauthenticated("the token has characters that no token has")
    return Instance(address, token, tls)


def _tls_in_environment() -> Tls | None:
    ca, name = os.environ.get("VEERY_TLS_CA", ""), os.environ.get("VEERY_TLS_SERVER_NAME", "")
    return Tls(ca=ca, server_name=name) if ca or name else None


def _described_in(path: Path) -> Instance:
    """The local instance, whose address is empty if there is none."""
    try:
        instance = json.loads(path.read_bytes())
        return Instance(
            instance["address"], instance["token"], instance.get("tls") and Tls(**instance["tls"])
        )
    except FileNotFoundError:
        return Instance("", "", None)
    except OSError as error:
        raise Unavailable(f"cannot read {path}: {error.strerror}") from None
    except (ValueError, KeyError, TypeError):
        raise Unavailable(f"{path} is damaged: run `veery up` again") from None
