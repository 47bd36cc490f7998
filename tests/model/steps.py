"""The steps in which one thing happens at a time. Each takes the driver."""

from dataclasses import replace

from grpc import StatusCode

from tests.deployment import ON_DRAIN
from tests.model import checks, faults
from tests.model.checks import Walk, expect, outcome
from tests.model.chooser import USERS
from tests.model.driver import new_id
from tests.model.rules import REPEAT_WINDOW
from tests.model.world import call
from veery_servers.checkpoints.store import BUCKETS

_RESTARTED = ["gizmoduck", "socialgraph", "tweetypie", "timeline", "timeline", "fanout", "home_mixer"]
_CHANGED_SETTINGS = {
    "fanout_limit": [0, 2, 3, 4, 100],
    "fanout_interval": [0.01, ON_DRAIN],
    "timeline_length": [1, 3, 12, 48],
    "cache_megabytes": [0, 16],
    "first_page_seconds": [0, 120],
}


def writing(kind):
    async def write(run):
        await run.write(getattr(run.choose, kind)())

    return write


async def replay(run):
    if run.accepted:
        write, request_id, result = run.dice.choice(run.accepted[-run.dice.choice([5, 1000]) :])
        run.note(f"replay {write}")
        expect(f"a replay of {write}", await run.send(write, request_id), result)
        other = call("post", write.args[0], run.choose.text())
        expect("a request id used again", await run.send(other, request_id), StatusCode.INVALID_ARGUMENT)
        run.last_actor = write.args[0]


async def import_tweets(run):
    tweets = [run.choose.old_tweet() for _ in range(run.dice.choice([1, 2, 8]))]
    imported = [entry for entry in run.world.entries.values() if entry.imported]
    await run.import_tweets([*tweets, replace(run.dice.choice(imported))])


async def import_follows(run):
    await run.import_follows([(run.choose.user(), run.dice.choice(USERS)) for _ in range(2)])


async def import_likes(run):
    """At times so many that the viewer's likes are no longer all in memory."""
    user, entry_ids = run.choose.user(), [run.choose.entry_id() for _ in range(3)]
    if run.dice.random() < 0.15 and len(run.world.entries) < 300:
        await run.import_tweets([run.choose.old_tweet() for _ in range(120)])
        entry_ids = run.dice.sample(sorted(run.world.entries), len(run.world.entries) * 9 // 10)
    await run.import_likes([(user, entry_id) for entry_id in entry_ids])


async def cross_fanout_limit(run):
    """An author posts while over the limit, and again after dropping back under it."""
    author, viewer = run.dice.choice(USERS), run.choose.user()
    followers = run.world.related(author)["followers"]
    await run.import_follows([(viewer, author)])
    await run.glance(viewer)
    crowd = [user for user in USERS if user not in (author, viewer, *followers)]
    await run.import_follows([(user, author) for user in [viewer, *crowd]])
    await run.write(call("post", author, run.choose.text()))
    await run.drain()
    for user in crowd:
        await run.write(call("unfollow", user, author))
    await run.write(call("post", author, run.choose.text()))
    await run.finish(await run.glance(viewer))


async def refollow(run):
    """What was posted between an unfollow and a new follow was never delivered."""
    if run.world.follows:
        viewer, author = run.dice.choice(sorted(run.world.follows))
        await run.glance(viewer)
        await run.write(call("unfollow", viewer, author))
        await run.write(call("post", author, run.choose.text()))
        await run.drain()
        await run.write(call("follow", viewer, author))
        await run.finish(await run.glance(viewer))


async def hide_and_restore(run):
    """Tries ways of hiding an entry that involves several accounts, which chance alone seldom lines up."""
    viewer, poster, author, third = run.dice.sample(USERS, 4)
    world, link = run.world, run.dice.choice(["quote", "reply_to"])
    await run.import_follows([(viewer, poster)])
    first = new_id(await run.write(call("post", third, run.choose.text())))
    second = new_id(await run.write(call("post", author, run.choose.text(), **{link: first})))
    retweet = new_id(await run.write(call("retweet", poster, second or first or run.choose.entry_id())))
    ways = [(call("set_retweets", viewer, poster, False), call("set_retweets", viewer, poster, True))]
    for account, entry_id in ((author, second), (third, first)):
        ways += [
            (call("mute", viewer, account), call("unmute", viewer, account)),
            (call("block", viewer, account), call("unblock", viewer, account)),
            (call("block", account, viewer), call("unblock", account, viewer)),
            (call("suspend", account), call("unsuspend", account)),
            (call("update_user", account, protected=True), call("update_user", account, protected=False)),
            (call("delete_tweet", account, entry_id), call("undelete_tweet", account, entry_id)),
        ]
    for hide, restore in run.dice.sample(ways, 6):
        await run.write(hide)
        await run.glance(viewer)
        await checks.check_lookups(world, run.client(), viewer, [retweet, second, first])
        await run.write(restore)
    await run.glance(viewer)


async def retweet_at_window_edge(run):
    """Retweets a tweet that is about as far down the viewer's feed as the repeat window is long."""
    viewer, world = run.choose.user(), run.world
    feed = world.without_repeats(world.home(viewer))
    if len(feed) > REPEAT_WINDOW:
        entry = feed[REPEAT_WINDOW - run.dice.choice([0, 1])]
        await run.write(call("retweet", viewer, entry.id))
        await run.finish(Walk(world, "home", viewer))
        await checks.check_explanation(world, run.client(), viewer, entry.id)
        run.tally["retweets at the window's edge"] += 1


async def drain(run):
    await run.drain()
    if run.dice.random() < 0.3:
        await checks.check_counts(run.world, run.client(), run.choose.user())


async def flush(run):
    run.note("flush")
    await run.deployment.redis.flushdb()


async def evict(run):
    run.note(f"evict {await faults.evict(run.deployment.redis, run.dice.random())}")


async def snapshot(run):
    run.note("snapshot")
    run.snapshots.append(await faults.snapshot(run.deployment.redis))


async def roll_back(run):
    if run.snapshots:
        hash_tag = run.dice.choice([b"", b"{%d}" % (run.choose.user() % BUCKETS)])
        run.note(f"roll back {hash_tag}")
        await faults.roll_back(run.deployment.redis, run.dice.choice(run.snapshots), hash_tag)
        run.tally["rollbacks"] += 1


async def restart(run):
    server, setting = run.dice.choice(_RESTARTED), run.dice.choice(list(_CHANGED_SETTINGS))
    changed = {setting: run.dice.choice(_CHANGED_SETTINGS[setting])} if run.dice.random() < 0.5 else {}
    run.note(f"restart {server} {changed}")
    await run.deployment.restart(server, **changed)
    run.tally["restarts"] += 1


async def end_epoch(run):
    run.note("end the epoch")
    await faults.end_epoch(run.deployment)
    for poll in run.polls.values():
        poll.expired = True


async def walk_home(run):
    await run.finish(Walk(run.world, "home", run.choose.user()))


async def walk_elsewhere(run):
    viewer, world = run.choose.user(), run.world
    entry = world.entries.get(entry_id := run.choose.entry_id(lambda each: each.reply_to))
    surface, *subject = run.dice.choice(
        [("user_timeline", run.dice.choice(USERS)), ("mentions",), ("conversation", entry_id)]
    )
    if surface == "conversation" and not (entry and world.can_see(viewer, entry)):
        got = await outcome(run.client().conversation(viewer, entry_id))
        expect(f"the conversation of {entry_id} as {viewer} sees it", got, StatusCode.NOT_FOUND)
    elif run.dice.random() < 0.7:
        await run.finish(Walk(world, surface, viewer, *subject))
    else:
        await run.turn(walk := Walk(world, surface, viewer, *subject), 1)
        run.open_walks.append(walk)


async def open_walk(run):
    run.open_walks.append(await run.glance(run.choose.user()))


async def resume_walks(run):
    for walk in run.open_walks:
        if not walk.ended:
            await run.turn(walk, run.dice.choice([1, 2, 3, 8, 30]))
            run.tally["resumed pages"] += 1


async def poll(run):
    await run.poll(run.choose.user())


async def look_up(run):
    entry_ids = [run.choose.entry_id() for _ in range(8)]
    await checks.check_lookups(run.world, run.client(), run.choose.user(), entry_ids)


async def explain(run):
    viewer, world = run.choose.user(), run.world
    for entry_id in (run.choose.entry_id(), run.choose.entry_id(lambda each: world.counts(each.id)[1])):
        await checks.check_explanation(world, run.client(), viewer, entry_id)


async def list_accounts(run):
    await checks.check_lists(run.world, run.client(), run.choose.user(), run.dice.choice([1, 2, 200]))
