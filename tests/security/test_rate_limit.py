import pytest

import veery
from tests.api.checking import feed, refused
from tests.deployment import APART, TOGETHER
from veery_servers.auth import rate_limit


@pytest.fixture
def clock(monkeypatch):
    """The limit's clock, which stands still unless a test adds to it."""
    elapsed = [1000.0]
    monkeypatch.setattr(rate_limit, "monotonic", lambda: sum(elapsed))
    return elapsed


@pytest.mark.parametrize("layout", [TOGETHER, APART], ids=["together", "apart"])
async def test_a_user_over_the_limit_is_told_how_long_to_wait_and_slows_nobody_else(deploy, layout, clock):
    site = await deploy(layout, user_write_rate=0.25)
    v = site.client
    user, other = [(await v.create_user(handle)).id for handle in ("ananya", "kabir")]
    phone, laptop, others = [site.connect(token=await v.create_token(each)) for each in (user, user, other)]
    tweets = [(await phone.post(user, "hello")).id for _ in range(3)]
    with pytest.raises(veery.ResourceExhausted, match=r"0\.25 writes a second") as over:
        await laptop.follow(user, other)
    assert (over.value.reason, over.value.retry_after) == ("RATE_LIMITED", pytest.approx(2, abs=0.01))
    assert await feed(phone, user) == tweets[::-1]
    await others.post(other, "another user")
    await v.post(user, "a service")

    clock.append(over.value.retry_after)
    await laptop.follow(user, other)
    with refused(veery.ResourceExhausted):
        await phone.post(user, "too soon again")
    await laptop.revoke_tokens(user)
    with refused(veery.Unauthenticated):
        await phone.home(user)


def test_a_crowd_does_not_make_it_forget_a_user_who_is_over(clock, monkeypatch):
    monkeypatch.setattr(rate_limit, "_MOST_USERS", 100)
    limit = rate_limit.RateLimit(1)
    for _ in range(10):
        limit.take(1)
    for user in range(2, 1000):
        limit.take(user)
    assert len(limit._used_until) <= 100
    with refused(veery.ResourceExhausted):
        limit.take(1)
