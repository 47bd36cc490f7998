import asyncio
import secrets
import time

import pytest

import veery
from tests.api.checking import refused


@pytest.fixture
def handle():
    return f"Ab_{secrets.token_hex(8)}"


async def test_an_account_is_found_by_each_of_its_keys(v, handle):
    user = await v.create_user(handle, external_id=f"é/{handle}", display_name="अनन्या 🐦", protected=True)
    assert (user.handle, user.display_name, user.protected) == (handle, "अनन्या 🐦", True)
    assert abs(user.created_at.seconds - time.time()) < 600
    assert await v.get_user(user.id) == user
    assert await v.get_user(handle=handle.swapcase()) == user
    assert await v.get_user(external_id=f"é/{handle}") == user
    with refused(veery.NotFound, "external_id"):
        await v.get_user(external_id=f"é/{handle.lower()}")


@pytest.mark.parametrize("own_id", [1, 2**53 + 1, 2**63 - 1])
async def test_any_positive_id_of_the_callers_works_everywhere(v, users, handle, own_id):
    (other,) = await users(1)
    assert (await v.create_user(handle, id=own_id)).id == own_id
    await v.follow(own_id, other)
    await v.follow(other, own_id)
    for _ in ("cold", "cached"):
        tweets = [await v.post(author, "hello") for author in (other, own_id)]
        await v.drain()
        for viewer in (own_id, other):
            assert [item.tweet for item in (await v.home(viewer, page_size=2)).items] == tweets[::-1]


@pytest.mark.parametrize("own_id", [0, -1, 2**63])
async def test_an_id_that_is_not_a_positive_int64_is_refused(v, handle, own_id):
    with refused(veery.InvalidArgument, "id"):
        await v.create_user(handle, id=own_id)


async def test_a_taken_key_is_refused_and_the_attempt_takes_nothing(v, handle):
    user = await v.create_user(handle, external_id=handle)
    with refused(veery.AlreadyExists, "handle", reason="HANDLE_TAKEN"):
        await v.create_user(handle.upper(), external_id=f"{handle}2")
    with refused(veery.AlreadyExists, "id", reason="ID_TAKEN"):
        await v.create_user(f"{handle}2", id=user.id)
    with refused(veery.AlreadyExists, "external_id", reason="EXTERNAL_ID_TAKEN"):
        await v.create_user(f"{handle}2", external_id=handle)
    assert (await v.create_user(f"{handle}2", external_id=f"{handle}2")).id != user.id


async def test_one_of_many_racing_callers_gets_a_handle(v, handle):
    results = await asyncio.gather(*(v.create_user(handle) for _ in range(10)), return_exceptions=True)
    assert sorted(type(result).__name__ for result in results) == ["AlreadyExists"] * 9 + ["User"]


async def test_a_malformed_handle_is_refused(v, users):
    (user,) = await users(1)
    for malformed in ("", "a b", "@a", "é", "\u212a", "a\n", "a\0", "a" * 31):
        with refused(veery.InvalidArgument, "handle"):
            await v.create_user(malformed)
        with refused(veery.InvalidArgument, "handle"):
            await v.update_user(user, handle=malformed)


async def test_a_rename_frees_the_old_handle_and_shows_in_feeds(v, users, handle):
    user, (other,) = await v.create_user(handle), await users(1)
    await v.post(user.id, "hello")
    await v.home(user.id)
    with refused(veery.AlreadyExists, "handle"):
        await v.update_user(other, handle=handle.lower())
    assert (await v.update_user(user.id, handle=handle.upper())).handle == handle.upper()
    await v.update_user(user.id, handle=f"{handle}2")
    assert (await v.home(user.id)).items[0].author.handle == f"{handle}2"
    with refused(veery.NotFound, "handle"):
        await v.get_user(handle=handle)
    await v.update_user(other, handle=handle)
    assert (await v.get_user(handle=handle)).id == other


async def test_an_update_changes_only_the_fields_given(v, handle):
    user = await v.create_user(handle, display_name="Ananya", protected=True)
    assert await v.update_user(user.id) == user
    user.display_name = ""
    assert await v.update_user(user.id, display_name="") == user
    user.protected = False
    assert await v.update_user(user.id, protected=False) == user == await v.get_user(user.id)


async def test_an_id_that_was_unknown_is_known_once_it_is_created(v, handle):
    own_id = 1 + secrets.randbits(60)
    with refused(veery.NotFound, str(own_id), reason="USER_NOT_FOUND"):
        await v.home(own_id)
    await v.create_user(handle, id=own_id)
    page = await v.home(own_id)
    assert (list(page.items), page.next_page_token, page.degraded) == ([], "", False)


async def test_an_external_id_is_in_no_other_users_response(v, users, handle):
    author, (viewer,) = await v.create_user(handle, external_id=f"private-{handle}"), await users(1)
    await v.follow(viewer, author.id)
    await v.post(author.id, "hello")
    for response in (await v.home(viewer), await v.following(viewer)):
        assert handle.encode() in response.SerializeToString()
        assert b"private-" not in response.SerializeToString()
