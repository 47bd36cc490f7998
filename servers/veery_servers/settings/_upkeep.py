"""Settings of housekeeping."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class UpkeepSettings:
    pass
