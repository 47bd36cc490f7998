"""Certificates, for either end of a connection."""

from dataclasses import dataclass
from pathlib import Path

import grpc

from veery_mesh._errors import FailedPrecondition


@dataclass(frozen=True, kw_only=True)
class Tls:
    """Paths of PEM files.

    A client trusts `ca`, or else the system's authorities, and shows `cert` if it has one.
    A server shows `cert`, and on a mutual port admits only clients that `ca` has signed.
    """

    ca: str | Path = ""
    cert: str | Path = ""
    key: str | Path = ""
    #: The name to expect in the server's certificate, where that is not the name connected to.
    server_name: str = ""

    def read(self) -> tuple[bytes | None, bytes | None, bytes | None]:
        """The authorities, the key and the certificate, as they are now."""
        return _read(self.ca), _read(self.key), _read(self.cert)

    def for_client(self) -> grpc.ChannelCredentials:
        if bool(self.cert) != bool(self.key):
            raise FailedPrecondition("a TLS certificate and its key must be given together", "BAD_TLS_FILE")
        return grpc.ssl_channel_credentials(*self.read())

    def for_server(self, *, mutual: bool) -> grpc.ServerCredentials:
        """The files are read again at each new connection, so a renewed certificate needs no restart."""

        def configuration() -> grpc.ServerCertificateConfiguration:
            ca, key, cert = self.read()
            if not (key and cert):
                raise FailedPrecondition("serving TLS needs a certificate and its key", "BAD_TLS_FILE")
            if mutual and not ca:
                raise FailedPrecondition("mutual TLS needs the authority that signs clients", "BAD_TLS_FILE")
            return grpc.ssl_server_certificate_configuration([(key, cert)], ca if mutual else None)

        return grpc.dynamic_ssl_server_credentials(configuration(), configuration, mutual)


def _read(path: str | Path) -> bytes | None:
    try:
        return Path(path).read_bytes() if path else None
    except OSError as error:
        raise FailedPrecondition(f"cannot read {path}: {error.strerror}", "BAD_TLS_FILE") from None
