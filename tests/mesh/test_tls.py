import dataclasses

import pytest
import trustme

import veery_mesh as mesh


@pytest.fixture
def issue(tmp_path):
    """Writes, or overwrites, the files of a party that `ca` vouches for and that trusts `ca`."""

    def write(party, ca, name="127.0.0.1"):
        tls = mesh.Tls(**{part: tmp_path / f"{party}.{part}" for part in ("ca", "cert", "key")})
        leaf = ca.issue_cert(name)
        ca.cert_pem.write_to_path(tls.ca)
        leaf.cert_chain_pems[0].write_to_path(tls.cert)
        leaf.private_key_pem.write_to_path(tls.key)
        return tls

    return write


async def connects(net, target, tls, **options):
    try:
        await net.client(net.cluster(target, tls=tls, **options)).Append()
    except mesh.Unavailable:
        return False
    return True


async def test_a_client_checks_the_servers_authority_and_name(net, issue):
    tls = issue("server", trustme.CA(), "echo.test")
    echo, trusting = await net.serve(tls=tls), mesh.Tls(ca=tls.ca)
    named = dataclasses.replace(trusting, server_name="echo.test")
    assert await connects(net, echo, named)
    assert await connects(net, f"dns:///echo.test:{echo.port}", trusting, lookup=lambda _: ["127.0.0.1"])
    assert not await connects(net, echo, trusting)
    assert not await connects(net, echo, dataclasses.replace(named, ca=issue("other", trustme.CA()).ca))
    assert not await connects(net, echo, None)


async def test_a_mutual_port_admits_only_clients_of_its_authority(net, issue):
    ca = trustme.CA()
    echo, client = await net.serve(tls=issue("server", ca), mutual=True), issue("client", ca)
    assert await connects(net, echo, client)
    assert not await connects(net, echo, mesh.Tls(ca=client.ca))
    assert not await connects(net, echo, dataclasses.replace(issue("other", trustme.CA()), ca=client.ca))


async def test_a_server_shows_a_renewed_certificate_without_a_restart(net, issue):
    old, new = trustme.CA(), trustme.CA()
    echo = await net.serve(tls=issue("server", old))
    assert not await connects(net, echo, issue("client", new))
    issue("server", new)
    assert await connects(net, echo, issue("client", new))


async def test_a_client_reconnects_with_its_renewed_certificate(net, issue):
    old, new = trustme.CA(), trustme.CA()
    echo = await net.serve(tls=issue("server", old), mutual=True)
    client = net.client(net.cluster(echo, tls=issue("client", old)))
    await client.Read()
    await echo.server.stop(grace=0)
    issue("client", new)
    await net.serve(tls=issue("server", new), mutual=True, port=echo.port)
    assert (await client.Read("a")).text == "a"


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"key": "missing.pem"}, "cannot read missing.pem"),
        ({"key": ""}, "certificate and its key"),
        ({"ca": ""}, "needs the authority"),
    ],
)
def test_a_server_names_the_file_that_it_lacks(issue, change, message):
    with pytest.raises(mesh.FailedPrecondition, match=message):
        dataclasses.replace(issue("server", trustme.CA()), **change).for_server(mutual=True)


async def test_a_client_certificate_needs_its_key(net, issue):
    tls = dataclasses.replace(issue("client", trustme.CA()), key="")
    with pytest.raises(mesh.FailedPrecondition, match="given together"):
        await connects(net, await net.serve(), tls)
