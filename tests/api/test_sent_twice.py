from tests.api.checking import feed
from tests.deployment import APART
from tests.replicated import SentTwice


async def test_calls_are_repeated_both_from_the_client_and_between_servers(stores):
    async with SentTwice(stores.postgres.url, stores.valkey.url, APART) as deployment:
        v = deployment.client
        user = (await v.create_user("ananya")).id
        tweet = await v.post(user, "once")
        assert await feed(v, user) == [tweet.id]
    assert deployment.repeated["Post"] == 1
    assert deployment.repeated["ReadHomes"] >= 2
