"""Runs a real Jaeger on loopback, and asks its HTTP API."""

import contextlib
import json
import subprocess
from pathlib import Path

from tests.deployment import free_port
from tests.telemetry.collector import Span, Trace, eventually
from tests.telemetry.scraping import fetch


class Jaeger:
    def __init__(self):
        self.addresses = {
            name: f"127.0.0.1:{free_port()}" for name in ("API_ADDRESS", "GRPC_API_ADDRESS", "OTLP_ADDRESS")
        }
        self.endpoint = f"http://{self.addresses['OTLP_ADDRESS']}"

    def ask(self, path):
        """Gives None while Jaeger is starting, or has no such thing."""
        with contextlib.suppress(OSError):
            return json.loads(fetch(f"http://{self.addresses['API_ADDRESS']}/api/{path}"))

    def trace(self, trace_id):
        answer = self.ask(f"traces/{trace_id}")
        return Trace(
            [
                Span(
                    span["spanID"],
                    next((parent["spanID"] for parent in span["references"]), ""),
                    found["processes"][span["processID"]]["serviceName"],
                    span["operationName"],
                )
                for found in (answer["data"] if answer else [])
                for span in found["spans"]
            ]
        )


@contextlib.contextmanager
def running_jaeger(program):
    jaeger = Jaeger()
    command = [program, "--config", Path(__file__).with_name("jaeger.yaml")]
    # Otherwise it traces its own queries, and sends them to OTLP's usual port.
    with subprocess.Popen(command, env={**jaeger.addresses, "OTEL_TRACES_SAMPLER": "always_off"}) as process:
        try:
            eventually(lambda: process.poll() is not None or jaeger.ask("services"))
            assert process.poll() is None, "Jaeger did not start"
            yield jaeger
        finally:
            process.kill()
