import asyncio
from importlib.resources import files

import asyncpg
import grpc
import pytest
from grpc_health.v1.health_pb2 import HealthCheckRequest, HealthCheckResponse
from grpc_health.v1.health_pb2_grpc import HealthStub
from grpc_reflection.v1alpha.reflection_pb2 import ServerReflectionRequest
from grpc_reflection.v1alpha.reflection_pb2_grpc import ServerReflectionStub

import veery
from tests.deployment import free_port
from veery_servers import local
from veery_servers.storage.migrate import migrate

TOKEN = "a-service-token"
SCHEMA_VERSION = len(list((files("veery_servers.storage") / "migrations").iterdir()))


async def sql(url, query):
    connection = await asyncpg.connect(url)
    try:
        return await connection.fetch(query)
    finally:
        await connection.close()


@pytest.fixture
def redis_url(tmp_path):
    with local.Home(tmp_path / "stores") as home, local.valkey(home) as valkey:
        yield valkey.url


def test_two_processes_that_start_together_each_serve_the_whole_api(empty_database, redis_url, launch):
    groups = {
        free_port(): ("gizmoduck", "socialgraph", "tweetypie"),
        free_port(): ("timeline", "fanout", "home_mixer"),
    }
    peers = ",".join(f"{name}=127.0.0.1:{port}" for port, names in groups.items() for name in names)
    settings = {"postgres_url": empty_database, "redis_url": redis_url, "token": TOKEN, "peers": peers}
    commands = [launch("serve", *names, port=port, **settings) for port, names in groups.items()]
    for command in commands:
        command.ready()

    for port in groups:
        with veery.Client(f"127.0.0.1:{port}", token=TOKEN) as v:
            ananya, kabir = (v.create_user(f"{name}{port}").id for name in ("ananya", "kabir"))
            v.follow(kabir, ananya)
            tweet = v.post(ananya, "hello")
            assert v.home(kabir).items[0].tweet.id == tweet.id
        with grpc.insecure_channel(f"127.0.0.1:{port}") as channel:
            assert HealthStub(channel).Check(HealthCheckRequest()).status == HealthCheckResponse.SERVING
            assert "veery.api.home_mixer.v1.HomeMixerService" in reflected(channel, f"Bearer {TOKEN}")
            with pytest.raises(grpc.RpcError) as refused:
                reflected(channel, "Bearer another")
            assert refused.value.code() == grpc.StatusCode.UNAUTHENTICATED
    assert [command.stop() for command in commands] == [0, 0]


def reflected(channel, authorization):
    (response,) = ServerReflectionStub(channel).ServerReflectionInfo(
        iter([ServerReflectionRequest(list_services="")]), metadata=[("authorization", authorization)]
    )
    return [service.name for service in response.list_services_response.service]


async def test_migrations_that_race_apply_each_version_once(empty_database):
    await asyncio.gather(*(migrate(empty_database) for _ in range(4)))
    applied = await sql(empty_database, "SELECT version FROM veery.migrations ORDER BY version")
    assert [row["version"] for row in applied] == list(range(1, SCHEMA_VERSION + 1))


async def test_a_newer_database_is_refused(empty_database, closed_port, launch):
    await migrate(empty_database)
    await sql(empty_database, f"INSERT INTO veery.migrations VALUES ({SCHEMA_VERSION + 1})")
    redis_url = f"redis://127.0.0.1:{closed_port}"
    serve = launch("serve", "all", postgres_url=empty_database, redis_url=redis_url, token=TOKEN)
    line = await asyncio.to_thread(serve.refusal)
    assert f"has schema {SCHEMA_VERSION + 1} and this Veery knows {SCHEMA_VERSION}: upgrade Veery" in line
