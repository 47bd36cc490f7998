"""Settings of housekeeping."""

from dataclasses import dataclass

from veery_servers.settings._field import setting

_CENTURY_HOURS = 876_000


@dataclass(frozen=True, kw_only=True)
class UpkeepSettings:
    log_retention_hours: int = setting(
        168,
        "How long the event log is kept, and so how long a poll or resume token is sure to last.",
        least=1,
        most=_CENTURY_HOURS,
    )
    request_id_hours: int = setting(
        24, "How long a write's `request_id` is remembered.", least=24, most=_CENTURY_HOURS
    )
    housekeeping_interval: float = setting(
        60.0, "Seconds, on average, between a process's looks for what has expired.", least=0.01, most=86_400
    )
