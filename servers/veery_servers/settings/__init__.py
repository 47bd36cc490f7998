"""Every setting of a server process. Each is a flag and a `VEERY_*` variable."""

from dataclasses import dataclass

from veery_servers.settings._core import CoreSettings
from veery_servers.settings._gateway import GatewaySettings
from veery_servers.settings._media import MediaSettings
from veery_servers.settings._ranking import RankingSettings
from veery_servers.settings._scale import ScaleSettings
from veery_servers.settings._search import SearchSettings
from veery_servers.settings._upkeep import UpkeepSettings

__all__ = ["Settings"]


@dataclass(frozen=True, kw_only=True)
class Settings(
    ScaleSettings,
    UpkeepSettings,
    MediaSettings,
    GatewaySettings,
    RankingSettings,
    SearchSettings,
    CoreSettings,
):
    """Its fields are listed from the last base to the first."""
