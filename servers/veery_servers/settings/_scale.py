"""Settings of the stores that are used past one machine."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class ScaleSettings:
    pass
