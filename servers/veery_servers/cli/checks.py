"""Finds mistakes in the settings before anything starts, and says in one line how to fix each."""

import re
import socket
import ssl
from collections.abc import Collection
from contextlib import suppress
from ipaddress import ip_address
from typing import Any
from urllib.parse import urlsplit

import click
from redis.asyncio import ConnectionPool

from veery_servers.events.topic import Topic
from veery_servers.home_mixer.for_you.stages import Stages
from veery_servers.process import SERVERS
from veery_servers.ranker.weights import parse_weights
from veery_servers.settings import Settings

_URLS = {
    "POSTGRES_URL": (("postgresql", "postgres"), "postgresql://USER:PASSWORD@HOST:PORT/DATABASE"),
    "REDIS_URL": (("redis", "rediss", "unix"), "redis://:PASSWORD@HOST:PORT/0"),
    "OTLP_ENDPOINT": (("http", "https"), "http://HOST:PORT"),
}
# As browsers spell one. Any other spelling would match no request.
_ORIGIN = re.compile(r"\*|[a-z][a-z0-9+.-]*://[a-z0-9.:\[\]_-]+")


def check_settings(settings: Settings, names: Collection[str] = SERVERS) -> None:
    if settings.postgres_url:
        check_url("POSTGRES_URL", settings.postgres_url)
    if settings.redis_url:
        check_url("REDIS_URL", settings.redis_url)
        try:
            pool: Any = ConnectionPool.from_url(settings.redis_url)
            pool.make_connection()  # which does not connect
        except Exception:  # any keyword of the client can be in the query, each with errors of its own
            raise malformed_url("REDIS_URL") from None
        if settings.redis_cluster and urlsplit(settings.redis_url).path not in ("", "/", "/0"):
            raise click.ClickException("a Redis Cluster has only database 0: end VEERY_REDIS_URL with /0")
    elif settings.redis_cluster:
        raise click.ClickException("--redis-cluster needs VEERY_REDIS_URL, naming a node of the cluster")
    if settings.kafka_url:
        try:
            Topic.at(settings.kafka_url)
        except ValueError as error:
            raise click.ClickException(f"VEERY_KAFKA_URL {error}") from None
    if settings.otlp_endpoint:
        check_url("OTLP_ENDPOINT", settings.otlp_endpoint)
    token = settings.token
    if not (token.isascii() and token.isprintable()) or token != token.strip():
        raise click.ClickException("VEERY_TOKEN must be printable ASCII, with no space or newline around it")
    if token and not all(settings.root_tokens()):
        raise click.ClickException("VEERY_TOKEN has a comma with no token beside it")
    for name, target in settings.peer_targets().items():
        if name not in (f"earlybird-{number}" for number in range(settings.search_partitions)):
            check_server_name(name)
        if not all(target.split(",")):
            raise click.ClickException(f"VEERY_PEERS gives {name} no address: write {name}=HOST:PORT")
    if settings.search_partition >= settings.search_partitions:
        raise click.ClickException(
            f"--search-partition must be below {settings.search_partitions}, their number"
        )
    for origin in settings.origins():
        if not _ORIGIN.fullmatch(origin):
            raise click.ClickException(
                f"VEERY_HTTP_ORIGINS has {origin!r}: write https://HOST[:PORT], in lower case, with no path"
            )
    ports = {
        "--port": settings.port,
        "--peer-port": settings.peer_port,
        "--shared-port": settings.shared_port,
        "--probe-port": settings.probe_port,
        "--metrics-port": settings.metrics_port,
        "--http-port": settings.gateway_port() if "gateway" in names else 0,
    }
    for flag, port in ports.items():
        if port and len(alike := [other for other in ports if ports[other] == port]) > 1:
            raise click.ClickException(f"{' and '.join(alike)} are the same: give each its own port")
        is_shared = bool(settings.shared_port) and flag in ("--shared-port", "--http-port")
        _check_port(settings.host, port, flag, is_shared)
    _check_tls(settings)
    try:
        Stages(settings)
        parse_weights(settings.for_you_weights)
    except ValueError as mistake:
        raise click.ClickException(str(mistake)) from None


def check_mutual_tls(settings: Settings, host: str) -> None:
    """Shakes hands in memory. Servers that share a certificate would start, and then fail every call."""
    if not settings.tls_ca:
        raise click.ClickException("with --split, the servers use mutual TLS: give --tls-ca too")
    serving = _tls_context(settings, ssl.PROTOCOL_TLS_SERVER)
    serving.verify_mode = ssl.CERT_REQUIRED
    calling = _tls_context(settings, ssl.PROTOCOL_TLS_CLIENT)
    there, back = ssl.MemoryBIO(), ssl.MemoryBIO()
    try:
        client = calling.wrap_bio(back, there, server_hostname=settings.tls_server_name or host)
        for end in (client, serving.wrap_bio(there, back, server_side=True)) * 3:
            with suppress(ssl.SSLWantReadError):
                end.do_handshake()
    except (ssl.SSLError, ValueError) as error:
        cause = str(getattr(error, "verify_message", error)).rstrip(".")
        raise click.ClickException(
            f"the servers would refuse each other's certificate: {cause}; "
            "check --tls-cert, --tls-ca and --tls-server-name"
        ) from None


def check_server_name(name: str) -> None:
    if name not in SERVERS:
        raise click.ClickException(f"there is no server {name!r}; the servers are {', '.join(SERVERS)}")


def malformed_url(store: str) -> click.ClickException:
    """Quotes neither the URL nor its parser, since any part of a malformed URL may be the password."""
    return click.ClickException(
        f"VEERY_{store} is malformed: write it as {_URLS[store][1]}, percent-encoding any of @/?#[]"
    )


def check_url(store: str, url: str) -> None:
    try:
        parts = urlsplit(url)
        # Postgres takes a list of hosts. Its driver would wrap a port past 65535 round to another.
        for host in parts.netloc.rpartition("@")[2].split(","):
            _ = urlsplit(f"//{host}").port
    except ValueError:
        raise malformed_url(store) from None
    # With a stray "@", part of the password would be taken for the host, and looked up and printed.
    if parts.scheme not in _URLS[store][0] or "://" not in url or url.count("@") > ("@" in parts.netloc):
        raise malformed_url(store)


def _check_tls(settings: Settings) -> None:
    if settings.peer_port and not (settings.tls_cert and settings.tls_ca):
        raise click.ClickException("--peer-port is for mutual TLS: give --tls-cert, --tls-key and --tls-ca")
    if bool(settings.tls_cert) != bool(settings.tls_key):
        raise click.ClickException("give both --tls-cert and --tls-key")
    if settings.tls_ca and not settings.tls_cert:
        raise click.ClickException("--tls-ca alone encrypts nothing: give --tls-cert and --tls-key too")
    if settings.tls_cert:
        try:
            _tls_context(settings, ssl.PROTOCOL_TLS_SERVER)
        except OSError as error:
            raise click.ClickException(f"cannot use the files of --tls-cert, -key and -ca: {error}") from None
    elif not settings.allow_plaintext:
        addresses = (found[4][0] for found in socket.getaddrinfo(settings.host, None))
        if not all(ip_address(address).is_loopback for address in addresses):
            raise click.ClickException(
                f"tokens would cross the network unencrypted at {settings.host}: "
                "give --tls-cert and --tls-key, or --allow-plaintext"
            )


def _tls_context(settings: Settings, side: int) -> ssl.SSLContext:
    context = ssl.SSLContext(side)
    context.load_cert_chain(settings.tls_cert, settings.tls_key, password="")
    if settings.tls_ca:
        context.load_verify_locations(settings.tls_ca)
    return context


def _check_port(host: str, port: int, flag: str, is_shared: bool) -> None:
    try:
        family = socket.getaddrinfo(host, None)[0][0]
        socket.create_server((host, 0), family=family).close()
    except (OSError, UnicodeError):
        raise click.ClickException(
            f"{host!r} is not an address of this machine; choose another with --host"
        ) from None
    try:
        with socket.socket(family) as probe:
            # It does not listen: on a shared port, that would take callers' connections.
            probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, is_shared)
            probe.bind((host, port))
    except OSError as error:
        cause = str(error.strerror).split(" (")[0].lower()
        raise click.ClickException(
            f"cannot listen on {host}:{port}: {cause}; choose another with {flag}"
        ) from None
