"""One Kafka broker, with a second listener that takes TLS and a password."""

import base64
import hashlib
import secrets
import subprocess
from pathlib import Path

import trustme
from cryptography.hazmat.primitives import serialization

from tests.deployment import free_port
from tests.scale.programs import made_once
from tests.scale.stores.child import Child

_POM = Path(__file__).with_name("pom.xml")
_SETTINGS = """
process.roles=broker,controller
node.id=1
controller.quorum.voters=1@127.0.0.1:{controller}
controller.listener.names=CONTROLLER
inter.broker.listener.name=OPEN
listeners=OPEN://{host}:{open},GUARDED://127.0.0.1:{guarded},CONTROLLER://127.0.0.1:{controller}
listener.security.protocol.map=OPEN:PLAINTEXT,GUARDED:SASL_SSL,CONTROLLER:PLAINTEXT
listener.name.guarded.sasl.enabled.mechanisms=SCRAM-SHA-512
listener.name.guarded.scram-sha-512.sasl.jaas.config=\
org.apache.kafka.common.security.scram.ScramLoginModule required;
listener.name.guarded.ssl.keystore.type=PEM
listener.name.guarded.ssl.keystore.location=server.pem
log.dirs=data
log.cleaner.enable=false
log.index.size.max.bytes=100000
offsets.topic.replication.factor=1
offsets.topic.num.partitions=1
group.initial.rebalance.delay.ms=0
broker.heartbeat.interval.ms=500
broker.session.timeout.ms=4000
"""


def jars():
    def fetch(folder):
        goal = ["dependency:copy-dependencies", f"-DoutputDirectory={folder}"]
        subprocess.run(["mvn", "--quiet", "--batch-mode", "--file", _POM, *goal], check=True)

    return made_once(f"kafka-{hashlib.sha256(_POM.read_bytes()).hexdigest()[:12]}", fetch)


class Broker(Child):
    def __init__(self, folder, host="127.0.0.1"):
        self._ports = {name: free_port() for name in ("open", "guarded", "controller")}
        self._password, self._ca = secrets.token_hex(16), folder / "ca.pem"
        self.address = f"{host}:{self._ports['open']}"
        (folder / "kafka.properties").write_text(_SETTINGS.format(host=host, **self._ports))
        authority = trustme.CA()
        authority.cert_pem.write_to_path(self._ca)
        (folder / "server.pem").write_bytes(_pkcs8_and_chain(authority.issue_cert("127.0.0.1")))
        java = ["java", "-Xmx256m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-cp", f"{jars()}/*"]
        cluster_id = base64.urlsafe_b64encode(b"a" + secrets.token_bytes(15)).decode().rstrip("=")
        account = f"SCRAM-SHA-512=[name=veery,password={self._password}]"
        formatting = ["format", "-t", cluster_id, "-c", "kafka.properties", "--add-scram", account]
        subprocess.run(
            [*java, "kafka.tools.StorageTool", *formatting], cwd=folder, check=True, capture_output=True
        )
        super().__init__(
            [*java, "kafka.Kafka", "kafka.properties"], folder / "log", "Kafka Server started", cwd=folder
        )

    def url(self, topic):
        return f"kafka://{self.address}/{topic}"

    def guarded_url(self, topic):
        return f"kafkas://veery:{self._password}@127.0.0.1:{self._ports['guarded']}/{topic}?ca={self._ca}"


def _pkcs8_and_chain(certificate):
    """Java reads no other form of key."""
    key = serialization.load_pem_private_key(certificate.private_key_pem.bytes(), None)
    form = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    return key.private_bytes(*form) + certificate.cert_chain_pems[0].bytes()
