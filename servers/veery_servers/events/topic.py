"""Where the event log is relayed to: `kafka[s]://[USER:PASSWORD@]HOST:PORT[,HOST:PORT...]/TOPIC`."""

import re
import ssl
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

_URL = re.compile(
    r"kafkas?://(?:[^@/?#\[\]]+@)?(?P<brokers>[^@/?#]+)/(?P<name>[\w.-]{1,249})(?:\?[^#]*)?", re.ASCII
)
_BROKER = re.compile(r"(?:[\w.-]+|\[[0-9a-fA-F:]+\]):(\d{1,5})", re.ASCII)
_MECHANISMS = ("SCRAM-SHA-512", "SCRAM-SHA-256", "PLAIN")


@dataclass(frozen=True)
class Topic:
    name: str
    # The keywords that every client of aiokafka takes.
    client: dict[str, Any] = field(repr=False)

    @staticmethod
    def at(url: str) -> "Topic":
        """Raises a `ValueError` that quotes no part of the URL, as any part may be the password."""
        found = _URL.fullmatch(url)
        ports = [_BROKER.fullmatch(broker) for broker in found["brokers"].split(",")] if found else []
        if not found or not all(port and 0 < int(port[1]) < 65536 for port in ports):
            raise ValueError(
                "is malformed: write it as kafka://USER:PASSWORD@HOST:PORT,HOST:PORT/TOPIC, "
                "percent-encoding any of @/?#[]"
            )
        parts = urlsplit(url.replace(found["brokers"] + "/", "brokers/", 1))
        options = dict(parse_qsl(parts.query, keep_blank_values=True))
        mechanism, ca = options.pop("mechanism", _MECHANISMS[0]), options.pop("ca", None)
        if options or mechanism not in _MECHANISMS:
            raise ValueError(f"takes only ca=FILE and mechanism={'|'.join(_MECHANISMS)} after its ?")
        client: dict[str, Any] = {"bootstrap_servers": found["brokers"], "security_protocol": "PLAINTEXT"}
        if parts.scheme == "kafkas":
            try:
                client |= {"security_protocol": "SSL", "ssl_context": ssl.create_default_context(cafile=ca)}
            except OSError:
                raise ValueError("names a ca file that is missing or holds no certificate") from None
        elif ca is not None:
            raise ValueError("names a ca file but would not use TLS: begin it with kafkas://")
        if parts.username:
            client |= {
                "security_protocol": f"SASL_{client['security_protocol']}",
                "sasl_mechanism": mechanism,
                "sasl_plain_username": unquote(parts.username),
                "sasl_plain_password": unquote(parts.password or ""),
            }
        return Topic(found["name"], client)
