"""Settings of the HTTP gateway."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class GatewaySettings:
    pass
