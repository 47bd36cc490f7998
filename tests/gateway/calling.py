"""Calls a deployment over HTTP."""

import contextlib
import json

import httpx

from tests.api.checking import PATIENCE


def http_client(site, token=None, scheme="http", verify=False):
    headers = {"authorization": f"Bearer {token}"} if token else {}
    url = f"{scheme}://{site.http_address}"
    return httpx.AsyncClient(base_url=url, headers=headers, timeout=PATIENCE, trust_env=False, verify=verify)


def body(response, status=200):
    assert response.status_code == status, response.text
    assert response.headers["content-type"] == "application/json"
    return response.json()


def assert_refused(response, status, reason, *words):
    failure = body(response, status)
    assert failure["reason"] == reason
    assert failure["message"].isprintable()
    assert len(failure["message"]) < 300
    assert [word for word in words if word not in failure["message"]] == [], failure["message"]


@contextlib.asynccontextmanager
async def events(http, path="/timeline/events", **options):
    """Gives an iterator of the events' fields."""

    async def parsed():
        fields = {}
        async for line in response.aiter_lines():
            if line:
                name, _, fields[name] = line.partition(": ")
            else:
                yield fields | {"data": json.loads(fields["data"])}
                fields = {}

    async with http.stream("GET", path, **options) as response, contextlib.aclosing(parsed()) as stream:
        assert (response.status_code, response.headers["content-type"]) == (200, "text/event-stream")
        yield stream
