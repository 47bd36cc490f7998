import json
import subprocess
import sys

import pytest

import veery
from tests.api.checking import refused

NOWHERE = "127.0.0.1:1"


@pytest.fixture
def instance_file(tmp_path, monkeypatch):
    monkeypatch.setenv("VEERY_HOME", str(tmp_path))
    return tmp_path / "instance.json"


async def reaches(user, *address, **options):
    async with veery.AsyncClient(*address, **options) as client:
        return (await client.get_user(user)).id == user


async def test_arguments_come_before_the_environment_and_that_before_the_local_instance(
    shared, users, instance_file, monkeypatch
):
    (user,), address, token = await users(1), shared.address, shared.settings.token
    instance_file.write_text(json.dumps({"address": address, "token": token}))
    assert await reaches(user)
    assert await reaches(user, address)
    monkeypatch.setenv("VEERY_ADDRESS", "")
    monkeypatch.setenv("VEERY_TOKEN", "")
    assert await reaches(user)

    instance_file.write_text(json.dumps({"address": NOWHERE, "token": "wrong"}))
    monkeypatch.setenv("VEERY_ADDRESS", address)
    monkeypatch.setenv("VEERY_TOKEN", f"{token}\n")
    assert await reaches(user)

    monkeypatch.setenv("VEERY_ADDRESS", NOWHERE)
    monkeypatch.setenv("VEERY_TOKEN", "wrong")
    assert await reaches(user, address, token=token)
    with refused(veery.Unauthenticated, "token"):
        await reaches(user, address)


def test_the_local_instances_token_goes_to_no_other_address(instance_file):
    instance_file.write_text(json.dumps({"address": "127.0.0.1:2", "token": "secret"}))
    with refused(veery.Unauthenticated, NOWHERE, "VEERY_TOKEN"):
        veery.Client(NOWHERE)


@pytest.mark.parametrize("kind", [veery.Client, veery.AsyncClient])
def test_with_no_instance_the_error_says_what_to_do(instance_file, kind):
    with refused(veery.Unavailable, str(instance_file.parent), "veery up", "VEERY_ADDRESS"):
        kind()


@pytest.mark.parametrize("content", [b"", b"[]", b"\xff", b'{"address": "127.0.0.1:1"}'])
def test_a_damaged_instance_file_is_named(instance_file, content):
    instance_file.write_bytes(content)
    with refused(veery.Unavailable, str(instance_file)):
        veery.Client()


def test_a_token_that_cannot_be_sent_is_refused():
    with refused(veery.Unauthenticated, "token"):
        veery.Client(NOWHERE, token="é\nb")


def test_the_sdk_loads_none_of_the_servers_dependencies():
    program = f"import sys, veery; veery.Client({NOWHERE!r}, token='a').close(); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True)
    modules = set(loaded.stdout.split())
    assert "grpc" in modules
    assert not modules & {
        *(
            "veery_servers",
            "asyncpg",
            "redis",
            "numpy",
            "uvloop",
            "click",
            "rich",
            "regex",
            "psutil",
            "rattler",
        ),
        *("tlds", "grpc_health.v1", "grpc_reflection.v1alpha", "opentelemetry.sdk", "opentelemetry.exporter"),
    }
