"""Runs in a pod, as a client: waits for the given probes, tries the API, and prints what it saw."""

import io
import json
import os
import ssl
import sys
import time
from urllib.request import Request, urlopen

import grpc
from grpc_health.v1.health_pb2 import HealthCheckRequest, HealthCheckResponse
from grpc_health.v1.health_pb2_grpc import HealthStub
from PIL import Image

import veery


def wait_for(address, service):
    with grpc.insecure_channel(address, [("grpc.max_reconnect_backoff_ms", 500)]) as channel:
        check, request = HealthStub(channel).Check, HealthCheckRequest(service=service)
        while check(request, wait_for_ready=True).status != HealthCheckResponse.SERVING:
            time.sleep(0.1)


def picture():
    Image.new("RGB", (8, 8)).save(file := io.BytesIO(), "PNG")
    return file.getvalue()


def visit(v):
    author, reader = v.create_user("ananya").id, v.create_user("kabir").id
    v.follow(reader, author)
    posted = v.post(author, "a thrush at dusk").id
    v.drain()
    for_you = v.for_you(reader)
    media = v.upload_media(author, picture())
    assert v.read_media(author, media.id)
    headers = {"authorization": f"Bearer {v.create_token(reader)}"}
    trusting = ssl.create_default_context(cafile=os.environ["VEERY_TLS_CA"])
    with urlopen(Request("https://veery-http:7734/timeline", headers=headers), context=trusting) as page:
        over_http = [int(item["id"]) for item in json.load(page)["items"]]
    return {
        "http": over_http,
        "search": [item.id for item in v.search(reader, "thrush").items],
        "for_you": [item.id for item in for_you.items if not for_you.degraded],
        "posted": [posted],
        "home": [item.id for item in v.home(reader).items],
    }


if __name__ == "__main__":
    for probe in json.loads(sys.argv[1]):
        wait_for(*probe)
    with veery.Client(timeout=60) as client:
        print(json.dumps(visit(client)))
