"""The smallest form of each fault that the state machine has found, which a short run may not meet."""

from tests.deployment import ON_DRAIN


async def test_a_new_follow_of_a_pulled_author_brings_all_their_tweets(deploy):
    v = (await deploy(fanout_limit=1, fanout_interval=ON_DRAIN)).client
    star, viewer, *fans = [(await v.create_user(f"u{number}")).id for number in range(4)]
    for fan in fans:
        await v.follow(fan, star)
    await v.home(viewer)
    posted = [(await v.post(star, f"tweet {number}")).id for number in range(20)]
    await v.drain()

    await v.follow(viewer, star)

    assert [item.id for item in (await v.home(viewer, page_size=20)).items] == posted[::-1]
