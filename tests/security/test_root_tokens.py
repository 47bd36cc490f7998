import veery
from tests.api.checking import feed, refused
from veery_servers.process import SERVERS


async def test_the_root_token_is_replaced_one_process_at_a_time(deploy):
    front = ("home_mixer", "timeline")
    site = await deploy([front, tuple(name for name in SERVERS if name not in front)])
    # Shaped like a JWT, which a root token may be.
    old, new = site.settings.token, "the.new.one"
    user = (await site.client.create_user("ananya")).id
    users_token = await site.client.create_token(user)
    for tokens, taken in [(f"{old}, {new}", old), (f"{new},{old}", new), (new, new)]:
        for name in ("home_mixer", "gizmoduck"):
            await site.restart(name, token=tokens)
            for token in (taken, tokens, users_token):
                v = site.connect(token=token)
                assert (await v.post(user, "hello")).id == (await feed(v, user))[0]
    with refused(veery.Unauthenticated, reason="WRONG_TOKEN"):
        await site.connect(token=old).get_user(user)
