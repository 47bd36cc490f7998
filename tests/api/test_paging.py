import base64

import pytest

import veery
from tests.api.checking import feed, ids, posts, refused
from tests.api.importing import import_follows, import_tweets, import_users, start_of
from veery_servers.pages.pipeline import SCAN_BUDGET
from veery_servers.storage import snowflake


@pytest.fixture
async def queries(v):
    """Different queries that each have a second page, as functions of a token."""
    one, other, *rest = await import_users(v, 4)
    threads = []
    for user, partner in [(one, other), (other, one)]:
        await import_follows(v, [*rest, user, user], [user, user, *rest])
        threads.append((await v.post(partner, "root")).id)
        for _ in range(2):
            await v.post(user, "reply", reply_to=threads[-1])
    return [
        lambda token, read=read, keys=keys: read(*keys, page_size=1, page_token=token)
        for read, *keys in [
            *[
                (read, user)
                for read in (v.home, v.mentions, v.followers, v.following)
                for user in (one, other)
            ],
            *[(v.user_timeline, viewer, author) for viewer in (one, other) for author in (one, other)],
            *[(v.conversation, viewer, thread) for viewer in (one, other) for thread in threads],
        ]
    ]


async def test_a_page_token_works_only_for_its_viewer_and_query(queries):
    for own in queries:
        token = (await own("")).next_page_token
        assert await own(token) != await own("")
        for other in queries:
            if other is not own:
                with refused(veery.InvalidArgument, "page_token", reason="BAD_TOKEN"):
                    await other(token)


async def test_a_token_of_one_kind_is_refused_as_another(v, users):
    viewer, other = await users(2)
    await posts(v, viewer, 2)
    page = await v.home(viewer, page_size=1)
    with refused(veery.InvalidArgument, "page_token"):
        await v.home(viewer, page_token=page.poll_token)
    for user, token in [(other, page.poll_token), (viewer, page.next_page_token)]:
        with refused(veery.InvalidArgument, "poll_token", reason="BAD_TOKEN"):
            await v.poll_home(user, token)
        with refused(veery.InvalidArgument, "poll_token", reason="BAD_TOKEN"):
            await anext(v.watch_home(user, token))
    with refused(veery.InvalidArgument, "resume_token"):
        await anext(v.events(page.poll_token))
    with refused(veery.InvalidArgument, "poll_token"):
        await v.poll_home(viewer, "")


def damaged(token):
    for at in range(0, len(token), 3):
        yield token[:at] + ("A" if token[at] != "A" else "B") + token[at + 1 :]
    yield from (token[1:], token[:-1], token[:4], token + "=", token + "A", f" {token}", token * 1000)
    yield from ("é", "\0", "=", "0")


async def test_a_damaged_token_is_refused(v, users):
    (viewer,) = await users(1)
    await posts(v, viewer, 2)
    page = await v.home(viewer, page_size=1)
    for token in damaged(page.next_page_token):
        with refused(veery.InvalidArgument, "page_token", reason="BAD_TOKEN"):
            await v.home(viewer, page_token=token)
    for token in damaged(page.poll_token):
        with refused(veery.InvalidArgument, "poll_token", reason="BAD_TOKEN"):
            await v.poll_home(viewer, token)


async def test_a_walk_is_not_disturbed_by_writes_or_by_a_new_page_size(v, users):
    (viewer,) = await users(1)
    tweets = await posts(v, viewer, 9)
    first = await v.home(viewer, page_size=3)
    await v.post(viewer, "newer")
    await v.purge_tweet(viewer, tweets[2])
    await v.delete_tweet(viewer, tweets[3])
    for _ in range(2):
        assert ids((await v.home(viewer, page_size=4, page_token=first.next_page_token)).items) == tweets[4:8]


async def test_a_page_is_short_only_when_its_scan_budget_runs_out(v, users):
    viewer, noisy = await users(2)
    await v.follow(viewer, noisy)
    await v.mute(viewer, noisy)
    start = start_of(2020)
    await import_tweets(v, viewer, [start - 1, start + SCAN_BUDGET * 2])
    hidden = range(start, start + SCAN_BUDGET + 600)
    await import_tweets(v, noisy, hidden)
    first = await v.home(viewer)
    assert (len(first.items), bool(first.next_page_token)) == (1, True)
    content = base64.urlsafe_b64decode(first.next_page_token.removeprefix("~") + "==")
    assert snowflake.decode(int.from_bytes(content[:8])).unix_ms not in hidden
    last = await v.home(viewer, page_token=first.next_page_token)
    assert (len(last.items), last.next_page_token) == (1, "")
    assert await feed(v, viewer, page_size=1) == ids([*first.items, *last.items])
