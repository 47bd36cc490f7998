"""What For You draws on, and what it leaves out."""

import pytest

import veery
from tests.api.checking import PATIENCE, ids, posts, refused
from tests.api.importing import import_tweets
from tests.for_you.reading import everything
from veery_servers.storage.snowflake import now_ms

DAY_MS = 86_400_000


async def test_a_walk_reaches_each_eligible_tweet_once_and_a_new_walk_only_news(deploy):
    v = (await deploy(for_you_candidates=6, for_you_timeout=PATIENCE)).client
    viewer, friend, stranger, hidden = [(await v.create_user(name)).id for name in "abcd"]
    await v.follow(viewer, friend)
    eligible = await posts(v, friend, 12) + await posts(v, stranger, 12)
    await v.retweet(friend, eligible[-1])
    await posts(v, viewer, 2)
    await posts(v, hidden, 30)
    await v.update_user(hidden, protected=True)
    await import_tweets(v, friend, [now_ms() - 8 * DAY_MS, now_ms() - 6 * DAY_MS])
    eligible.append(ids((await v.user_timeline(viewer, friend)).items)[-2])
    assert sorted(await everything(v, viewer, page_size=4)) == sorted(eligible)
    news = await v.post(stranger, "just now")
    (item,) = (page := await v.for_you(viewer)).items
    assert (item.id, page.degraded, page.next_page_token) == (news.id, False, "")
    assert item.reason.source != "recent"


ENGAGEMENTS = {
    "like": lambda v, viewer, tweet: v.like(viewer, tweet),
    "retweet": lambda v, viewer, tweet: v.retweet(viewer, tweet),
    "reply": lambda v, viewer, tweet: v.post(viewer, "so true", reply_to=tweet),
    "quote": lambda v, viewer, tweet: v.post(viewer, "look", quote=tweet),
    "impression": lambda v, viewer, tweet: v.record_signals(viewer, impressions=[tweet]),
    "dwell": lambda v, viewer, tweet: v.record_signals(viewer, dwell_ms={tweet: 900}),
}


async def test_what_the_viewer_engages_with_partway_is_gone_from_the_next_page(v, users):
    viewer, author = await users(2)
    await v.follow(viewer, author)
    tweets = await posts(v, author, len(ENGAGEMENTS) + 2)
    first = await v.for_you(viewer, page_size=1)
    kept, *others = [each for each in tweets if each not in ids(first.items)]
    for engage, tweet in zip(ENGAGEMENTS.values(), others, strict=False):
        await engage(v, viewer, tweet)
    page = await v.for_you(viewer, page_size=200, page_token=first.next_page_token)
    assert set(ids(page.items)) & set(tweets) == {kept, *others[len(ENGAGEMENTS) :]}


async def test_a_tweet_comes_back_when_a_like_or_a_delete_is_undone(alone, people):
    viewer, author = await people(2)
    liked, deleted = await posts(alone, author, 2)
    await alone.like(viewer, liked)
    await alone.delete_tweet(author, deleted)
    assert await everything(alone, viewer) == []
    await alone.unlike(viewer, liked)
    await alone.undelete_tweet(author, deleted)
    page = await alone.for_you(viewer)
    assert {(item.id, item.reason.source) for item in page.items} == {
        (liked, "popular"),
        (deleted, "popular"),
    }


async def test_a_tweet_comes_back_when_the_viewers_reply_is_purged(alone, people):
    viewer, author = await people(2)
    tweet = await alone.post(author, "hello")
    reply = await alone.post(viewer, "hi", reply_to=tweet.id)
    assert await everything(alone, viewer) == []
    await alone.purge_tweet(viewer, reply.id)
    assert await everything(alone, viewer) == [tweet.id]


async def test_with_no_served_hours_only_signals_keep_a_tweet_out(deploy):
    v = (await deploy(served_hours=0)).client
    viewer, author = [(await v.create_user(name)).id for name in "ab"]
    seen, *others = await posts(v, author, 3)
    assert sorted(await everything(v, viewer, page_size=1)) == sorted([seen, *others])
    await v.record_signals(viewer, impressions=[seen])
    assert sorted(await everything(v, viewer, page_size=1)) == sorted(others)


@pytest.mark.parametrize("signal", ["show_less", "reports"])
async def test_a_complaint_hides_the_author_for_two_weeks_and_then_lowers_them(site, alone, people, signal):
    viewer, author, other = await people(3)
    (complained, later), (fine,) = await posts(alone, author, 2), await posts(alone, other, 1)
    await alone.record_signals(viewer, **{signal: [complained]})
    assert await everything(alone, viewer) == [fine]
    await site.sql("UPDATE signals SET at_ms = at_ms - $1", (14 + 70) * DAY_MS)
    # Any signal has what is cached of the others read again.
    await alone.record_signals(viewer, clicks=[fine])
    factors = (await alone.explain(viewer, later, for_you=True)).score.factors
    assert {each.scorer: each.value for each in factors}["feedback_fatigue"] == pytest.approx(0.6, abs=0.01)
    assert await everything(alone, viewer) == [later]


async def test_signals_count_once_and_only_on_what_the_user_can_see(site, alone, people):
    user, author, blocked = await people(3)
    tweet, hidden = await alone.post(author, "seen"), await alone.post(blocked, "abuse")
    retweet = await alone.retweet(blocked, tweet.id)
    await alone.record_signals(user, clicks=[retweet.id, tweet.id, 404], dwell_ms={tweet.id: 5_000})
    await alone.block(user, blocked)
    await alone.record_signals(user, clicks=[hidden.id], reports=[hidden.id], dwell_ms={tweet.id: 10})
    rows = await site.sql(
        "SELECT tweet_id, kind, dwell_ms FROM signals WHERE user_id = $1 ORDER BY kind", user
    )
    assert list(map(tuple, rows)) == [(tweet.id, 2, 0), (tweet.id, 3, 5_000), (hidden.id, 5, 0)]
    with refused(veery.InvalidArgument, "signals", "1,000"):
        await alone.record_signals(user, impressions=range(1, 1_002))
    with refused(veery.InvalidArgument, "dwell_ms"):
        await alone.record_signals(user, dwell_ms={tweet.id: -1})


async def test_retweets_take_no_place_among_the_candidates(site, people):
    v = await site.replica(for_you_candidates=4)
    viewer, friend, stranger = await people(3)
    await v.follow(viewer, friend)
    own = await posts(v, friend, 2)
    for tweet in await posts(v, stranger, 6):
        await v.retweet(friend, tweet)
    assert {item.id for item in (await v.for_you(viewer)).items if item.reason.source == "thunder"} == set(
        own
    )
