"""Settings of the HTTP gateway."""

from dataclasses import dataclass

from veery_servers.settings._core import CoreSettings
from veery_servers.settings._field import port_setting, setting

_USUAL_PORT = 7734


@dataclass(frozen=True, kw_only=True)
class GatewaySettings(CoreSettings):
    http_port: int = port_setting(
        0, f"The gateway's port; 0 is {_USUAL_PORT} beside the default gRPC port, and otherwise a free one."
    )
    http_origins: str = setting(
        "", "Other sites whose pages may call the gateway: `https://HOST[:PORT]`, with commas between."
    )

    def gateway_port(self) -> int:
        """0 for a free one."""
        return self.http_port or (_USUAL_PORT if self.port == CoreSettings.port else 0)

    def origins(self) -> list[str]:
        return [origin.strip() for origin in self.http_origins.split(",") if origin.strip()]
