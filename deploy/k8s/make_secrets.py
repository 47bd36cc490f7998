"""Prints new Secrets for Veery: python deploy/k8s/make_secrets.py --small | kubectl create -f -

They are the root token and a certificate. The key of the authority that signs it is thrown away, so
nothing else can ever pass for a server.
"""

import argparse
import json
import secrets
from datetime import UTC, datetime, timedelta

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

_LIFETIME = timedelta(days=730)
_PEM = serialization.Encoding.PEM


def certificate_files(hosts: list[str]) -> dict[str, str]:
    authority_key, key = (ec.generate_private_key(ec.SECP256R1()) for _ in range(2))
    authority, now = f"CN=Veery {secrets.token_hex(4)}", datetime.now(UTC)

    def signed(subject: str, of: ec.EllipticCurvePrivateKey, *extensions: x509.ExtensionType) -> str:
        builder = (
            x509.CertificateBuilder()
            .issuer_name(x509.Name.from_rfc4514_string(authority))
            .subject_name(x509.Name.from_rfc4514_string(subject))
            .public_key(of.public_key())
            .serial_number(x509.random_serial_number())
            .not_valid_before(now - timedelta(hours=1))
            .not_valid_after(now + _LIFETIME)
            .add_extension(x509.BasicConstraints(ca=of is authority_key, path_length=None), critical=True)
        )
        for extension in extensions:
            builder = builder.add_extension(extension, critical=False)
        return builder.sign(authority_key, hashes.SHA256()).public_bytes(_PEM).decode()

    # Python 3.13 and later refuse a chain that lacks the identifiers or the authority's usage.
    signer = x509.SubjectKeyIdentifier.from_public_key(authority_key.public_key())
    signs_certificates = x509.KeyUsage(*[False] * 5, True, *[False] * 3)
    return {
        "ca.crt": signed(authority, authority_key, signer, signs_certificates),
        "tls.crt": signed(
            "CN=veery",
            key,
            x509.AuthorityKeyIdentifier.from_issuer_subject_key_identifier(signer),
            x509.SubjectAlternativeName([x509.DNSName(host) for host in hosts]),
        ),
        "tls.key": key.private_bytes(
            _PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
        ).decode(),
    }


def store_settings() -> dict[str, str]:
    postgres, valkey = secrets.token_hex(16), secrets.token_hex(16)
    return {
        "POSTGRES_PASSWORD": postgres,
        "VALKEY_PASSWORD": valkey,
        "VEERY_POSTGRES_URL": f"postgresql://veery:{postgres}@postgres:5432/veery",
        "VEERY_REDIS_URL": f"redis://:{valkey}@valkey:6379/0",
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--small", action="store_true", help="also passwords for the small overlay's stores")
    parser.add_argument("--namespace", default="veery")
    parser.add_argument("--host", action="append", default=[], help="another name for the certificate")
    given = parser.parse_args()

    suffixes = ("", f".{given.namespace}", f".{given.namespace}.svc", f".{given.namespace}.svc.cluster.local")
    hosts = [service + suffix for service in ("veery", "veery-http") for suffix in suffixes]
    contents = {
        "veery-token": {"VEERY_TOKEN": secrets.token_hex(32)},
        "veery-tls": certificate_files([*hosts, "localhost", *given.host]),
    }
    if given.small:
        contents["veery-stores"] = store_settings()
    items = [
        {
            "apiVersion": "v1",
            "kind": "Secret",
            "metadata": {"name": name, "namespace": given.namespace},
            "stringData": values,
        }
        for name, values in contents.items()
    ]
    print(json.dumps({"apiVersion": "v1", "kind": "List", "items": items}, indent=2))


if __name__ == "__main__":
    main()
