import contextlib

import grpc
from grpc_health.v1.health_pb2 import HealthCheckRequest, HealthCheckResponse
from grpc_health.v1.health_pb2_grpc import HealthStub

import veery
from tests.cli.launching import PATIENCE, wait_until

SERVING, NOT_SERVING = HealthCheckResponse.SERVING, HealthCheckResponse.NOT_SERVING


@contextlib.contextmanager
def health_of(up):
    with grpc.insecure_channel(up.instance["address"]) as channel:
        yield (
            lambda name="": (
                HealthStub(channel).Check(HealthCheckRequest(service=name), timeout=PATIENCE).status
            )
        )


def test_it_is_unready_but_alive_while_postgres_is_away(own_stores, launch):
    up = launch("up", postgres_url=own_stores.postgres.url, redis_url=own_stores.valkey.url).ready()
    with health_of(up) as health:
        assert (health(), health("liveness")) == (SERVING, SERVING)
        own_stores.postgres.stop()
        wait_until(lambda: health() == NOT_SERVING)
        assert health("liveness") == SERVING
        own_stores.postgres.start()
        wait_until(lambda: health() == SERVING)
    with veery.Client(up.instance["address"], token=up.instance["token"]) as v:
        assert v.create_user("ananya").handle == "ananya"


def test_after_sigterm_it_is_unready_and_serves_out_its_notice(launch, empty_database):
    up = launch("up", "--split", "--stop-notice", 4, postgres_url=empty_database).ready()
    with veery.Client(up.instance["address"], token=up.instance["token"]) as v, health_of(up) as health:
        user = v.create_user("ananya").id
        v.post(user, "before")
        v.home(user)
        up.process.terminate()
        wait_until(lambda: health() == NOT_SERVING)
        tweet = v.post(user, "during the notice")
        assert v.home(user).items[0].id == tweet.id
    assert up.process.wait(PATIENCE) == 0
