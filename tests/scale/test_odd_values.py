from tests.api.test_bare_stubs import try_every_value
from tests.deployment import APART


async def test_no_value_in_any_field_breaks_any_rpc_with_the_servers_apart(deploy):
    await try_every_value(await deploy(APART))
