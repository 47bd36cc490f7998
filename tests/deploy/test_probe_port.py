import grpc
import pytest
from grpc_health.v1.health_pb2 import HealthCheckRequest, HealthCheckResponse
from grpc_health.v1.health_pb2_grpc import HealthStub

from tests.deployment import free_port
from tests.security.certificates import Authority
from veery.api.fanout.v1.fanout_pb2 import DrainRequest
from veery.api.fanout.v1.fanout_pb2_grpc import FanoutServiceStub


async def test_the_probe_port_has_health_checks_without_tls_and_nothing_else(deploy, tmp_path):
    port = free_port()
    d = await deploy(probe_port=port, **Authority(tmp_path / "ca").issue())

    async with grpc.aio.insecure_channel(f"127.0.0.1:{port}") as channel:
        for name in ("", "liveness"):
            answer = await HealthStub(channel).Check(HealthCheckRequest(service=name))
            assert answer.status == HealthCheckResponse.SERVING
        root = [("authorization", f"Bearer {d.settings.token}")]
        with pytest.raises(grpc.aio.AioRpcError) as refusal:
            await FanoutServiceStub(channel).Drain(DrainRequest(), metadata=root)
    assert refusal.value.code() == grpc.StatusCode.UNIMPLEMENTED
