"""The Ranker's memory: fed by the log, built again from Postgres, and done without."""

import asyncio
import threading

import veery
from tests.api.checking import PATIENCE, ids, posts, refused, until
from tests.api.importing import import_follows, import_tweets
from tests.for_you.reading import rest_of
from veery.api.ranker.v1 import ranker_pb2 as pb
from veery_servers import process, ranking
from veery_servers.cli import training
from veery_servers.events import log
from veery_servers.home_mixer.for_you.context import DAY_MS
from veery_servers.ranker import reader
from veery_servers.ranking import Action
from veery_servers.storage.snowflake import now_ms

RANKER_APART = [("ranker",), tuple(name for name in process.SERVERS if name != "ranker")]


async def predicted(v, viewer, tweet):
    explained = await v.explain(viewer, tweet, for_you=True)
    return 0 if "degraded" in explained.verdicts[-1].detail else explained.score.predicted


async def test_training_is_given_every_kind_of_signal_and_every_follow(deploy, monkeypatch):
    monkeypatch.setattr(reader, "ROWS_AT_ONCE", 1)
    v = (await deploy()).client
    author, fan, *others = [(await v.create_user(name)).id for name in "abcdef"]
    await import_follows(v, [fan, *others], [author] * 5)
    tweet, gone = (await v.post(author, "hello")).id, (await v.post(author, "oops")).id
    await v.delete_tweet(author, gone)
    reply, quote = await v.post(fan, "hi", reply_to=tweet), await v.post(fan, "see", quote=tweet)
    await asyncio.gather(v.like(fan, tweet), v.retweet(fan, tweet), v.like(author, reply.id))
    kinds = ("impressions", "clicks", "show_less", "reports", "profile_clicks", "video_views")
    await v.record_signals(fan, dwell_ms={tweet: 1500}, **{kind: [tweet] for kind in kinds})

    version, serving, history, follows = await training.download(v)
    assert (version, serving.trained) == (0, False)
    assert history.tweets[["id", "is_reply", "is_quote"]].tolist() == [
        (tweet, False, False),
        (reply.id, True, False),
        (quote.id, False, True),
    ]
    assert sorted(history.signals[["user", "tweet", "action", "author"]].tolist()) == sorted(
        [(author, reply.id, Action.LIKE, fan), *((fan, tweet, action, author) for action in Action)]
    )
    assert history.signals["value"].sum() == 1.5
    assert history.signals["time"].min() == reply.created_at.ToMilliseconds() / 1000
    assert sorted(follows.tolist()) == [[each, author] for each in (fan, *others)]


async def test_engagements_count_until_undone_and_survive_a_restart_and_a_new_epoch(deploy):
    d = await deploy(for_you_timeout=PATIENCE)
    v = d.client
    viewer, author, *fans = [(await v.create_user(name)).id for name in "abcdef"]
    newer, tweet = await posts(v, author, 2)

    async def leads():
        return await predicted(v, viewer, tweet) > 1.5 * await predicted(v, viewer, newer) > 0

    retweets = await asyncio.gather(*(v.retweet(fan, tweet) for fan in fans))
    assert await leads()
    await asyncio.gather(*(v.delete_tweet(each.author_id, each.id) for each in retweets))
    assert not await leads()
    await asyncio.gather(*(v.like(fan, tweet) for fan in fans))
    await d.restart()
    await v.drain()
    assert await leads()

    # As a restore does, this takes the likes away without an event.
    await d.sql("DELETE FROM engagements")
    await log.end_epoch(d.node().db, d.node().follower.position.epoch)
    await asyncio.sleep(2 * d.node().follower.lease)
    await v.drain()
    assert await predicted(v, viewer, tweet) > 0
    assert not await leads()


async def test_without_the_ranker_pages_are_degraded_and_still_right(deploy):
    d = await deploy(RANKER_APART, for_you_timeout=0.5)
    v = d.client
    viewer, friend, stranger, blocked = [(await v.create_user(name)).id for name in "abcd"]
    await asyncio.gather(v.follow(viewer, friend), v.block(viewer, blocked))
    (liked, *friends), strangers = await posts(v, friend, 3), await posts(v, stranger, 2)
    await asyncio.gather(v.post(blocked, "no"), v.like(viewer, liked))
    await d.stop("ranker")
    page = await v.for_you(viewer, page_size=3)
    assert page.degraded
    assert sorted(ids(page.items) + await rest_of(v, viewer, page)) == sorted(friends + strangers)
    await d.start("ranker", for_you_timeout=4)

    async def is_whole():
        return not (await v.for_you(viewer)).degraded

    await until(is_whole)


async def test_other_calls_are_served_while_the_ranker_computes(alone, people, monkeypatch):
    viewer, author = await people(2)
    tweet = await alone.post(author, "hello")
    began, may_end, ended = (threading.Event() for _ in range(3))
    score = ranking.View.score

    def slowly(view, tweets):
        began.set()
        may_end.wait(PATIENCE)
        ended.set()
        return score(view, tweets)

    monkeypatch.setattr(ranking.View, "score", slowly)
    reading = asyncio.create_task(alone.for_you(viewer))
    assert await asyncio.to_thread(began.wait, PATIENCE)
    own = await alone.post(viewer, "meanwhile")
    assert (ids((await alone.home(viewer)).items), ended.is_set()) == ([own.id], False)
    may_end.set()
    assert ids((await reading).items) == [tweet.id]


async def test_uploaded_models_reach_every_replica_and_stale_or_damaged_ones_do_not(deploy, monkeypatch):
    monkeypatch.setattr(training, "_PART_BYTES", 16)
    used, use = [], ranking.Engine.use
    d = await deploy()
    replicas = d.client, await d.replica()
    await asyncio.gather(*(each.drain() for each in replicas))
    monkeypatch.setattr(
        ranking.Engine, "use", lambda engine, models: used.append(engine) or use(engine, models)
    )
    models = ranking.Models().to_bytes()
    await training.upload(d.client, models, 0)

    async def all_use_them():
        return len(set(used)) == len(replicas)

    await until(all_use_them)
    with refused(veery.FailedPrecondition, "train again"):
        await training.upload(d.client, models, 0)
    with refused(veery.InvalidArgument, "content"):
        await training.upload(d.client, models[:-9], 1)
    assert (await training.download(d.client))[0] == 1

    await d.sql("UPDATE model_parts SET content = 'of another version'")
    await d.restart()
    viewer, author = [(await d.client.create_user(name)).id for name in "ab"]
    tweet = await d.client.post(author, "hello")
    page = await d.client.for_you(viewer)
    assert (ids(page.items), page.degraded) == ([tweet.id], True)


async def test_old_pages_are_forgotten_and_those_of_a_live_walk_are_not(deploy):
    d = await deploy(served_hours=0, housekeeping_interval=0.05)
    old, recent, author = [(await d.client.create_user(name)).id for name in "abc"]
    await d.client.post(author, "hello")
    await asyncio.gather(d.client.for_you(old), d.client.for_you(recent))
    aging = (
        "UPDATE served_pages SET served_ms = served_ms - CASE user_id WHEN $1 THEN 25 ELSE 23 END * 3600000"
    )
    await d.sql(aging, old)

    async def only_the_recent_is_left():
        return [row[0] for row in await d.sql("SELECT user_id FROM served_pages")] == [recent]

    await until(only_the_recent_is_left)


async def test_signals_expire_with_their_tweets_but_for_complaints_and_promotions(deploy):
    d = await deploy(housekeeping_interval=0.05)
    v = d.client
    user, author = [(await v.create_user(name)).id for name in "ab"]
    await import_tweets(v, author, [now_ms() - days * DAY_MS for days in (29, 31, 32)])
    tweets = recent, old, promoted = ids((await v.user_timeline(user, author)).items)
    await v.promote(promoted)
    passing = {kind: [old] for kind in ("clicks", "profile_clicks", "video_views", "show_less", "reports")}
    await v.record_signals(user, impressions=tweets, dwell_ms={old: 200_000}, **passing)
    kept = {
        (recent, pb.SIGNAL_KIND_IMPRESSION),
        (promoted, pb.SIGNAL_KIND_IMPRESSION),
        (old, pb.SIGNAL_KIND_SHOW_LESS),
        (old, pb.SIGNAL_KIND_REPORT),
    }

    async def only_those_are_left():
        return set(map(tuple, await d.sql("SELECT tweet_id, kind FROM signals"))) == kept

    await until(only_those_are_left)


async def test_an_engine_that_fails_to_take_news_is_replaced(alone, people, monkeypatch):
    viewer, author = await people(2)
    await alone.drain()
    broken, undo = [], ranking.Engine.undo

    def undo_unless_first(engine, signals):
        broken.append(engine)
        if engine is broken[0]:
            raise IndexError("a damaged engine")
        undo(engine, signals)

    monkeypatch.setattr(ranking.Engine, "undo", undo_unless_first)
    tweet = await alone.post(author, "hello")
    await asyncio.wait_for(alone.drain(), PATIENCE)
    (item,) = (page := await alone.for_you(viewer)).items
    assert (len(broken) > 0, item.id, item.reason.source, page.degraded) == (True, tweet.id, "popular", False)
