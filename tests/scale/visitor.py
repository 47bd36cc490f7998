"""Runs in a pod, as a client: waits for the given probes, tries the API, and prints what it saw."""

import io
import json
import os
import secrets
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


def whole(read):
    """A page is degraded while a server that has just started is still finding its peers."""
    while (page := read()).degraded:
        time.sleep(0.5)
    return [item.id for item in page.items]


def visit(v):
    author = v.create_user("ananya").id

    def new_follower():
        v.follow(follower := v.create_user(f"u{secrets.token_hex(4)}").id, author)
        return follower

    reader = new_follower()
    posted = v.post(author, "a thrush at dusk").id
    v.drain()
    media = v.upload_media(author, picture())
    assert v.read_media(author, media.id)
    headers = {"authorization": f"Bearer {v.create_token(reader)}"}
    trusting = ssl.create_default_context(cafile=os.environ["VEERY_TLS_CA"])
    with urlopen(Request("https://veery-http:7734/timeline", headers=headers), context=trusting) as page:
        over_http = [int(item["id"]) for item in json.load(page)["items"]]
    return {
        "http": over_http,
        "search": whole(lambda: v.search(reader, "thrush")),
        "for_you": whole(lambda: v.for_you(new_follower())),
        "posted": [posted],
        "home": whole(lambda: v.home(reader)),
    }


if __name__ == "__main__":
    for probe in json.loads(sys.argv[1]):
        wait_for(*probe)
    with veery.Client(timeout=60) as client:
        print(json.dumps(visit(client)))
