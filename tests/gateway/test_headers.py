"""Rate limits, traces, other origins, ports and TLS."""

import asyncio
import shutil
import ssl

import click
import httpx
import pytest

import veery
from tests.api.checking import refused
from tests.gateway.calling import assert_refused, body, http_client
from tests.security.certificates import Authority
from tests.telemetry.collector import collecting, eventually
from veery_servers.cli.checks import check_settings
from veery_servers.settings import Settings

TRACE_ID = "4bf92f3577b34da6a3ce929d0e0e4736"
TRACED = {"traceparent": f"00-{TRACE_ID}-00f067aa0ba902b7-01"}
PREFLIGHT = {"access-control-request-method": "POST", "access-control-request-headers": "authorization"}


async def test_writes_share_one_allowance_with_grpc_and_are_told_what_is_left(deploy, visit):
    # One write every 1,000 s, so that none comes back during the test.
    site = await deploy(user_write_rate=0.001)
    user = (await site.client.create_user("ananya")).id
    http = await visit(site, user)
    first, second = [await http.post("/tweets", json={"text": "hi"}) for _ in range(2)]
    body(first, 201)
    assert_refused(second, 429, "RATE_LIMITED")
    for response in (first, second):
        assert [response.headers[f"ratelimit-{name}"] for name in ("limit", "remaining")] == ["1", "0"]
    assert 0 < int(second.headers["retry-after"]) < int(second.headers["ratelimit-reset"]) <= 1000
    assert "ratelimit-limit" not in (await http.get("/timeline")).headers
    with refused(veery.ResourceExhausted, reason="RATE_LIMITED"):
        await site.connect(token=await site.client.create_token(user)).post(user, "hi")


async def test_a_trace_goes_on_through_the_gateway(deploy, visit):
    with collecting() as collector:
        site = await deploy(otlp_endpoint=collector.endpoint, trace_share=0)
        http = await visit(site, (await site.client.create_user("ananya")).id)
        assert "trace-id" not in (await http.get("/timeline")).headers
        for path in ("/timeline", "/users/1/tweets"):
            assert (await http.get(path, headers=TRACED)).headers["trace-id"] == TRACE_ID
        await site.stop()
        trace = await asyncio.to_thread(eventually, lambda: collector.traces().get(TRACE_ID))
    assert trace.has("gateway: HomeMixerService/GetHome", "home_mixer: HomeMixerService/GetHome"), trace
    assert {(root.service, root.parent) for root in trace.roots} == {("gateway", "00f067aa0ba902b7")}


async def test_only_listed_origins_have_access(deploy, visit):
    async def allowed(origin):
        http = await visit(site)
        answers = (
            await http.options("/tweets", headers={"origin": origin, **PREFLIGHT}),
            await http.get("/timeline", headers={"origin": origin}),
        )
        return [answer.headers.get("access-control-allow-origin") for answer in answers]

    site = await deploy()
    assert await allowed("https://app.test") == [None, None]
    await site.restart(http_origins="https://app.test")
    assert await allowed("https://app.test") == ["https://app.test"] * 2
    assert await allowed("https://app.test.example") == [None, None]
    with pytest.raises(click.ClickException, match="no path"):
        check_settings(Settings(port=0, http_origins="https://app.test/"))


async def test_with_a_certificate_it_serves_only_tls_and_takes_up_a_renewed_one(deploy, tmp_path):
    old, new = Authority(tmp_path / "old"), Authority(tmp_path / "new")
    site = await deploy(**(files := old.issue()))

    async def health(authority):
        trusting = ssl.create_default_context(cafile=authority.ca)
        async with http_client(site, scheme="https", verify=trusting) as http:
            return (await http.get("/health")).status_code

    assert await health(old) == 200
    async with http_client(site) as plain:
        with pytest.raises(httpx.TransportError):
            await plain.get("/health")
    for name, renewed in new.issue().items():
        shutil.copy(renewed, files[name])
    assert await health(new) == 200


def test_only_the_default_grpc_port_has_a_fixed_http_port_beside_it():
    given = ({}, {"port": 0}, {"port": 9000}, {"port": 0, "http_port": 80})
    assert [Settings(**each).gateway_port() for each in given] == [7734, 0, 0, 80]


async def test_the_page_is_served_under_a_strict_policy_with_no_token_in_it(deploy):
    site = await deploy()
    async with http_client(site) as stranger:
        page, script = await stranger.get("/"), await stranger.get("/web/main.js")
        assert_refused(await stranger.get("/web/..%2fpage.py"), 404, "NO_ROUTE")
    assert (page.status_code, script.headers["content-type"]) == (200, "text/javascript; charset=utf-8")
    assert page.headers["content-security-policy"].startswith("default-src 'none'; script-src 'self';")
    assert page.headers["x-content-type-options"] == "nosniff"
    assert "set-cookie" not in page.headers
