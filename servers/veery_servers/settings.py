"""Every setting of a server process. Each is a flag and a `VEERY_*` variable."""

from dataclasses import dataclass, field
from typing import Any


def _setting(default: Any, about: str, *, least: float | None = None, most: float | None = None) -> Any:
    return field(default=default, metadata={"about": about, "least": least, "most": most})


@dataclass(frozen=True, kw_only=True)
class Settings:
    host: str = _setting("127.0.0.1", "The address to listen on. Traffic is not encrypted.")
    port: int = _setting(7733, "The gRPC port; 0 picks a free one.", least=0, most=65535)
    token: str = _setting("", "The service token. `veery up` makes one if it is not given.")
    postgres_url: str = _setting("", "The database. `veery up` runs its own if it is not given.")
    redis_url: str = _setting("", "Redis or Valkey. `veery up` runs its own if it is not given.")
    peers: str = _setting("", "Where the servers that run elsewhere are: `NAME=HOST:PORT,...`.")
    fanout_limit: int = _setting(
        10_000,
        "Authors with more followers are pulled, not pushed; 0 pulls everyone.",
        least=0,
        most=1_000_000,
    )
    fanout_interval: float = _setting(
        0.5, "Seconds that Fanout gathers posts for. Reads do not wait for it.", least=0.01
    )
    timeline_length: int = _setting(800, "Entries kept in a cached timeline.", least=1, most=10_000)
    rebuild_rate: int = _setting(500, "The most cached timelines that a process rebuilds a second.", least=1)
    text_limit: int = _setting(280, "A tweet's greatest weighted length.", least=1, most=25_000)
    follow_limit: int = _setting(10_000, "The most accounts that one user can follow.", least=1, most=100_000)
    max_staleness: float = _setting(
        0.0, "Seconds for which pages are served, marked `degraded`, while Postgres is away.", least=0
    )
    cache_megabytes: int = _setting(320, "Memory for a process's caches.", least=0)
    otlp_endpoint: str = _setting(
        "", "A collector to send traces to, as `http://HOST:PORT` (OTLP over gRPC)."
    )
    trace_share: float = _setting(0.01, "The share of calls traced, given a collector.", least=0, most=1)

    def cache_bytes(self, share: float) -> int:
        return int(self.cache_megabytes * share * 2**20)

    def peer_addresses(self) -> dict[str, str]:
        pairs = (entry.partition("=") for entry in self.peers.split(",") if entry.strip())
        return {name.strip(): address.strip() for name, _, address in pairs}
