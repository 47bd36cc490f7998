"""The order of a page, what is added to it, and what it says of each item."""

import asyncio
import math

import pytest

import veery
from tests.api.checking import ids, posts, refused
from tests.for_you.reading import everything
from veery.api.types.v1 import ranking_pb2 as pb


async def liked_by(v, fans, *tweets):
    await asyncio.gather(*(v.like(fan, tweet) for fan in fans for tweet in tweets))


async def test_what_others_like_comes_first_on_an_untrained_instance(alone, people):
    viewer, *authors = await people(6)
    liked, *_ = [(await alone.post(author, "hello")).id for author in authors]
    await liked_by(alone, authors[1:], liked)
    first = (await alone.for_you(viewer)).items[0]
    assert (first.id, first.reason.kind) == (liked, pb.REASON_KIND_POPULAR)


async def test_one_author_does_not_fill_the_top(alone, people):
    viewer, quiet, loud = await people(3)
    await alone.post(quiet, "once")
    await posts(alone, loud, 8)
    assert quiet in [item.author.id for item in (await alone.for_you(viewer, page_size=3)).items]


async def test_no_more_than_two_strangers_come_in_a_row_while_friends_have_tweets(alone, people):
    viewer, friend, *strangers = await people(10)
    await alone.follow(viewer, friend)
    await posts(alone, friend, 8)
    await liked_by(alone, strangers, *[(await alone.post(each, "hit")).id for each in strangers])
    items = (await alone.for_you(viewer)).items
    order = "".join("f" if item.author.id == friend else "s" for item in items)
    assert (len(order), "sss" in order.rstrip("s")) == (16, False)
    assert {item.reason.kind for item in items if item.author.id == friend} == {pb.REASON_KIND_FOLLOWING}


@pytest.mark.parametrize("page_size", [1, 2, 20])
async def test_a_reply_comes_under_its_originals(alone, people, page_size):
    viewer, first, second, third, *fans = await people(7)
    root = await alone.post(first, "root")
    parent = await alone.post(second, "parent", reply_to=root.id)
    await alone.post(first, "something else")
    reply = await alone.post(third, "the hit", reply_to=parent.id)
    await liked_by(alone, fans, reply.id)
    order = await everything(alone, viewer, page_size)
    assert (len(order), order[order.index(root.id) :][:3]) == (4, ids([root, parent, reply]))


SILENCINGS = {
    "protected": lambda v, viewer, fan, tweet: v.update_user(fan, protected=True),
    "muted": lambda v, viewer, fan, tweet: v.mute(viewer, fan),
    "blocked": lambda v, viewer, fan, tweet: v.block(viewer, fan),
    "blocking": lambda v, viewer, fan, tweet: v.block(fan, viewer),
    "suspended": lambda v, viewer, fan, tweet: v.suspend(fan),
    "unliked": lambda v, viewer, fan, tweet: v.unlike(fan, tweet),
}


@pytest.mark.parametrize("silencing", SILENCINGS)
async def test_social_proof_names_only_whom_it_may(alone, people, silencing):
    v, (viewer, author, friend, hidden) = alone, await people(4)
    tweet = await v.post(author, "liked")
    await asyncio.gather(
        v.follow(viewer, friend), v.follow(viewer, hidden), liked_by(v, [friend, hidden], tweet.id)
    )
    await v.post(friend, "first")
    first = await v.for_you(viewer, page_size=20)
    (proof,) = [item.reason for item in first.items if item.id == tweet.id]
    assert (proof.kind, set(proof.user_ids)) == (pb.REASON_KIND_LIKED_BY, {friend, hidden})

    other = await v.post(author, "liked too")
    await liked_by(v, [friend, hidden], other.id)
    await v.drain()
    await SILENCINGS[silencing](v, viewer, hidden, other.id)
    (item,) = (await v.for_you(viewer)).items
    assert item.reason.user_ids == [friend]
    assert item.reason.description == f"Liked by @{(await v.get_user(friend)).handle}"


async def test_who_to_follow_has_only_accounts_that_the_viewer_could_want(alone, people):
    v, (viewer, new, followed, muted, blocking, protected) = alone, await people(6)
    for author in (viewer, new, followed, muted, blocking, protected):
        await v.post(author, "hello")
    await asyncio.gather(v.follow(viewer, followed), v.mute(viewer, muted), v.block(blocking, viewer))
    await v.update_user(protected, protected=True)
    first = await v.for_you(viewer, page_size=1)
    assert [each.user.id for each in first.who_to_follow] == [new]
    assert not (await v.for_you(viewer, page_token=first.next_page_token)).who_to_follow


async def test_a_promoted_tweet_takes_a_slot_once_and_is_marked(alone, people):
    v, (viewer, muter, later, sponsor, *authors) = alone, await people(18)
    advert = await v.post(sponsor, "buy seed")
    await liked_by(v, authors[:4], *[(await v.post(author, "hello")).id for author in authors])
    await v.promote(advert.id)
    assert [each.tweet_id for each in await v.promotions()] == [advert.id]
    items = [item async for item in v.iter_for_you(viewer, page_size=2)]
    marked = [(at, item.id) for at, item in enumerate(items) if item.reason.kind == pb.REASON_KIND_PROMOTED]
    assert (marked, len(items)) == ([(3, advert.id)], 15)
    await v.mute(muter, sponsor)
    assert advert.id not in await everything(v, muter)
    await v.unpromote(advert.id)
    assert pb.REASON_KIND_PROMOTED not in [item.reason.kind for item in (await v.for_you(later)).items]
    with refused(veery.NotFound, "tweet_id"):
        await v.promote(404)


async def test_explain_gives_parts_that_add_up_and_serves_nothing(alone, people):
    viewer, author = await people(2)
    tweet = await alone.post(author, "hello")
    explained = await alone.explain(viewer, tweet.id, for_you=True)
    score = explained.score
    assert explained.in_feed
    assert explained.verdicts[-1].detail.endswith("number 1 of 1")
    assert {part.name: part.weight for part in score.parts}.items() >= {"like": 0.5, "reply": 13.5}.items()
    assert score.predicted == pytest.approx(sum(part.value * part.weight for part in score.parts), abs=0.002)
    assert score.total == pytest.approx(score.predicted * math.prod(each.value for each in score.factors))
    assert await everything(alone, viewer) == [tweet.id]
    assert (await alone.explain(viewer, tweet.id, for_you=True)).verdicts[-1].stage == "served"
    assert "no such tweet" in (await alone.explain(viewer, 404, for_you=True)).summary
