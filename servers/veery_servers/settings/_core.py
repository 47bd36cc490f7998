"""Settings of the process, its stores, its security and the Following feed."""

from dataclasses import dataclass
from pathlib import Path

from veery import default_home
from veery_mesh import Tls
from veery_servers.settings._field import port_setting, setting


@dataclass(frozen=True, kw_only=True)
class CoreSettings:
    host: str = setting("127.0.0.1", "The address to listen on.")
    port: int = port_setting(7733, "The gRPC port; 0 picks a free one.")
    postgres_url: str = setting("", "The database. `veery up` runs its own if it is not given.")
    redis_url: str = setting("", "Redis or Valkey. `veery up` runs its own if it is not given.")
    peers: str = setting(
        "",
        "The servers that run elsewhere: `NAME=HOST:PORT` or `NAME=dns:///HOST:PORT`, with commas between. "
        "A name may repeat.",
    )
    data_folder: str = setting(
        "", "Where servers keep files, such as the search index. `data` in VEERY_HOME if it is not given."
    )

    token: str = setting(
        "", "The root token, or several with commas between; the first is sent. `veery up` makes one."
    )
    user_write_rate: float = setting(
        10.0, "Writes a second that a process takes from each user's tokens; 0 for no limit.", least=0
    )
    tls_cert: str = setting("", "A PEM certificate chain. With it, the process serves and calls over TLS.")
    tls_key: str = setting("", "The certificate's private key.")
    tls_ca: str = setting("", "The authority that signs the servers' certificates.")
    tls_server_name: str = setting(
        "", "The name in other servers' certificates, if not that in their address."
    )
    peer_port: int = port_setting(
        0, "A port for other servers, over mutual TLS. Internal RPCs are then served only there."
    )
    shared_port: int = port_setting(
        0, "A second port, which processes on one machine share. They then share the HTTP port too."
    )
    probe_port: int = port_setting(0, "A port with only health checks, and no TLS, for Kubernetes's probes.")
    allow_plaintext: bool = setting(False, "Listen beyond loopback without TLS.")

    fanout_limit: int = setting(
        10_000,
        "Authors with more followers are pulled, not pushed; 0 pulls everyone.",
        least=0,
        most=1_000_000,
    )
    fanout_interval: float = setting(
        5.0, "Seconds that Fanout gathers up to 1,000 posts for. Reads do not wait for it.", least=0.01
    )
    timeline_length: int = setting(800, "Entries kept in a cached timeline.", least=1, most=10_000)
    first_page_seconds: float = setting(
        120.0,
        "Seconds for which a process remembers the top of a timeline. It adds new posts, so none is stale.",
        least=0,
        most=86_400,
    )
    rebuild_rate: int = setting(500, "The most cached timelines that a process rebuilds a second.", least=1)
    text_limit: int = setting(280, "A tweet's greatest weighted length.", least=1, most=25_000)
    follow_limit: int = setting(10_000, "The most accounts that one user can follow.", least=1, most=100_000)
    max_staleness: float = setting(
        0.0, "Seconds for which pages are served, marked `degraded`, while Postgres is away.", least=0
    )
    cache_megabytes: int = setting(320, "Memory for a process's caches.", least=0)
    stop_notice: float = setting(
        0.0, "Seconds to go on serving, unready, after SIGTERM, while load balancers learn of it.", least=0
    )

    otlp_endpoint: str = setting("", "A collector to send traces to, as `http://HOST:PORT` (OTLP over gRPC).")
    trace_share: float = setting(0.01, "The share of calls traced, given a collector.", least=0, most=1)
    metrics_port: int = port_setting(
        0, "The HTTP port for Prometheus, which takes no token; 0 picks a free one on loopback."
    )
    log_format: str = setting(
        "auto", "`auto` is text on a terminal, and JSON elsewhere.", among="auto json text"
    )

    def cache_bytes(self, share: float) -> int:
        return int(self.cache_megabytes * share * 2**20)

    def folder(self, name: str) -> Path:
        return Path(self.data_folder or default_home() / "data") / name

    def metrics_host(self) -> str:
        return self.host if self.metrics_port else "127.0.0.1"

    def root_tokens(self) -> list[str]:
        return [token.strip() for token in self.token.split(",")]

    def peer_targets(self) -> dict[str, str]:
        addresses: dict[str, list[str]] = {}
        for name, _, address in (entry.partition("=") for entry in self.peers.split(",") if entry.strip()):
            addresses.setdefault(name.strip(), []).append(address.strip())
        return {name: ",".join(each) for name, each in addresses.items()}

    def tls(self) -> Tls | None:
        if not self.tls_cert:
            return None
        return Tls(ca=self.tls_ca, cert=self.tls_cert, key=self.tls_key, server_name=self.tls_server_name)
