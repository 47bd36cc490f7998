import asyncio
import sys

import pytest

import veery
from tests.api.checking import posts, refused
from tests.api.importing import import_follows, import_tweets, import_users, start_of

# Large, and then too large for one message.
ABSURD = (1_000_000, 6_000_000)


async def test_text_is_limited_by_its_weighted_length(v, users):
    (user,) = await users(1)
    tweet = await v.post(user, "hello")
    for longest in ("a" * 280, "熱" * 140, "👩‍👩‍👧" * 140, "a" * 256 + " https://example.com/" + "a" * 500):
        assert (await v.post(user, longest)).text == longest
        with refused(veery.InvalidArgument, "text", "280"):
            await v.post(user, f"a{longest}")
        with refused(veery.InvalidArgument, "text", "280"):
            await v.edit(user, tweet.id, f"a{longest}")
    for empty in ("", " \n"):
        with refused(veery.InvalidArgument, "text", "empty"):
            await v.post(user, empty)


async def test_metadata_is_limited_to_four_kib_of_utf8(v, users):
    (user,) = await users(1)
    largest = {"ab": "é" * 2047}
    assert (await v.post(user, "hello", metadata=largest)).metadata == largest
    for metadata in (largest | {"c": ""}, {str(key): "" for key in range(50_000)}):
        with refused(veery.InvalidArgument, "metadata", "4 KiB"):
            await v.post(user, "hello", metadata=metadata)


def string_fields(v, user):
    """Each field's name, its greatest length, and a call that sends a value in it."""
    return [
        ("text", 280, lambda value: v.post(user, value)),
        ("metadata", 4095, lambda value: v.post(user, "hello", metadata={"a": value})),
        ("metadata", 4095, lambda value: v.post(user, "hello", metadata={value: "a"})),
        ("word", 100, lambda value: v.mute_word(user, value)),
        ("display_name", 100, lambda value: v.update_user(user, display_name=value)),
        ("display_name", 100, lambda value: v.create_user(f"d{user}", display_name=value)),
        ("external_id", 255, lambda value: v.create_user(f"e{user}", external_id=value)),
        ("handle", 30, lambda value: v.create_user(value)),
    ]


async def test_each_string_is_refused_by_name_past_its_limit(v, users):
    (user,) = await users(1)
    request_id = ("request_id", 128, lambda value: v.post(user, "hello", request_id=value))
    for field, longest, send in [*string_fields(v, user), request_id]:
        for length in (longest + 1, *ABSURD):
            with refused(veery.InvalidArgument, field):
                await send("z" * length)
        await send("z" * longest)


async def test_a_nul_is_refused_by_name(v, users):
    (user,) = await users(1)
    lookups = [
        (key, 0, lambda value, key=key: v.get_user(**{key: value})) for key in ("handle", "external_id")
    ]
    for field, _, send in string_fields(v, user) + lookups:
        with refused(veery.InvalidArgument, field):
            await send("a\0b")


async def test_page_size_is_clamped_to_two_hundred(v):
    user, *followers = await import_users(v, 202)
    await import_follows(v, followers, [user] * 201)
    await import_tweets(v, user, range(start_of(2020), start_of(2020) + 201))
    token = (await v.home(user)).poll_token
    await posts(v, user, 201)
    for asked, given in [(0, 20), (200, 200), (201, 200), (2**31 - 1, 200), (sys.maxsize, 200)]:
        assert len((await v.home(user, page_size=asked)).items) == given
        assert len((await v.user_timeline(user, user, page_size=asked)).items) == given
        assert len((await v.followers(user, page_size=asked)).users) == given
    assert len((await v.poll_home(user, token, page_size=sys.maxsize)).items) == 200
    for read in (v.home, v.mentions, v.followers):
        with refused(veery.InvalidArgument, "page_size"):
            await read(user, page_size=-1)


async def test_a_batch_has_at_most_a_thousand_ids(v, users):
    (user,) = await users(1)
    tweet = await v.post(user, "hello")
    assert await v.get_tweets(user, [tweet.id] * 1000) == [tweet] * 1000
    for count in (1001, 100_000):
        with refused(veery.InvalidArgument, "ids", "1,000"):
            await v.get_tweets(user, [tweet.id] * count)
    with refused(veery.InvalidArgument, "ids"):
        await v.get_tweets(user, [tweet.id] * 500_000)


async def test_an_account_follows_at_most_ten_thousand(deploy):
    v = (await deploy()).client
    user, extra, *followed = await import_users(v, 10_002)
    await import_follows(v, [user] * 10_000, followed)
    with refused(veery.FailedPrecondition, "10,000", reason="FOLLOW_LIMIT"):
        await v.follow(user, extra)
    await v.follow(user, followed[0])
    await v.unfollow(user, followed[0])
    await v.follow(user, extra)
    tweet = await v.post(extra, "hello")
    assert (await v.home(user)).items[0].tweet == tweet


@pytest.mark.parametrize("protected", [False, True])
async def test_the_limits_that_are_settings_hold_against_racing_calls(deploy, protected):
    v = (await deploy(text_limit=500, follow_limit=3)).client
    user, *others = [(await v.create_user(f"u{number}", protected=protected)).id for number in range(9)]
    await v.post(user, "a" * 500)
    with refused(veery.InvalidArgument, "500"):
        await v.post(user, "a" * 501)
    results = await asyncio.gather(*(v.follow(user, other) for other in others), return_exceptions=True)
    assert sum(isinstance(result, veery.FailedPrecondition) for result in results) == 5
    await asyncio.gather(*(v.update_user(other, protected=False) for other in others))
    assert (await v.get_user(user)).following_count == 3


async def test_a_user_mutes_at_most_two_hundred_words(v, users):
    (user,) = await users(1)
    await asyncio.gather(*(v.mute_word(user, f"word{number}") for number in range(200)))
    with refused(veery.FailedPrecondition, "200 words", reason="WORD_LIMIT"):
        await v.mute_word(user, "plum")
    await v.unmute_word(user, "word0")
    await v.mute_word(user, "plum")
    with refused(veery.InvalidArgument, "word", "empty"):
        await v.mute_word(user, " \u200b")
