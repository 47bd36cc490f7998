"""Steps in which calls overlap."""

import asyncio
from itertools import combinations, permutations

from tests.model import faults
from tests.model.checks import expect, ids, poll_to_end
from tests.model.driver import new_id
from tests.model.world import call

_RACERS = 4


async def late_commit(run):
    """An entry takes its id, and commits only after higher ones have been delivered, read and polled."""
    viewer, world = run.choose.user(), run.world
    authors = [user for user in [viewer, *world.related(viewer)["following"]] if user not in world.suspended]
    if len(authors) < 2:
        return
    slow, quick = run.dice.sample(authors, 2)
    # A process commits one group of writes at a time, so the overtaking ones go to the other.
    held_on, other = run.dice.sample(run.replicas, 2)
    write, request_id = call("post", slow, run.choose.text()), run.request_id()
    await run.glance(viewer)
    sending = run.send(write, request_id, held_on)
    async with faults.held_before_commit(run.deployment, slow, request_id, sending) as held:
        for _ in range(run.dice.choice([1, 1, 2, 5])):
            overtaking = await run.write(call("post", quick, run.choose.text()), other)
        if run.dice.random() < 0.7:
            await run.drain()
        await run.poll(viewer)
        run.open_walks.append(await run.glance(viewer))
    run.record(write, request_id, held.result())
    assert new_id(held.result()) < new_id(overtaking), "the commit was not late"
    run.tally["late commits"] += 1
    if run.dice.random() < 0.5:
        await run.drain()
    await run.poll(viewer)
    await run.finish(await run.glance(viewer))


async def race(run):
    """Writes, their duplicates, readers, Fanout and a loss in Redis, all at once.

    The writes are such that their order does not matter, so the outcome is known. A reader may see
    any of them that had not returned when it began, and must see the rest.
    """
    before, writes = run.world.copy(), _commuting_writes(run)
    request_ids, returned, readings = [run.request_id() for _ in writes], set(), []
    redis = run.deployment.redis

    async def read(viewer, size, first, second):
        settled, pages = set(returned), [await first.home(viewer, page_size=size)]
        while token := pages[-1].next_page_token:
            pages.append(await second.home(viewer, page_size=size * 5 ** len(pages), page_token=token))
        walked = [item.id for page in pages for item in page.items]
        readings.append((viewer, settled, walked, pages[0].poll_token))

    async def write_then_read(index, clients, reader):
        results = await asyncio.gather(*(run.send(writes[index], request_ids[index], to) for to in clients))
        expect(f"the results of {writes[index]} sent twice at once", results[-1], results[0])
        returned.add(index)
        await read(*reader)
        return results[0]

    def reader():
        return run.choose.user(), run.page_size(), run.client(), run.client()

    async def after(delay, action, *args):
        await asyncio.sleep(delay)
        await action(*args)

    meanwhile = [(read, *reader()) for _ in range(2)]
    meanwhile += [(client.drain,) for client in run.replicas]
    meanwhile.append(
        run.dice.choice([(redis.flushdb,), (faults.evict, redis, run.dice.random()), (redis.ping,)])
    )
    run.note(f"race {', '.join(map(str, writes))}")
    async with asyncio.TaskGroup() as group:
        writing = [
            group.create_task(
                write_then_read(index, run.dice.sample(run.replicas, run.dice.choice([1, 2])), reader())
            )
            for index in range(len(writes))
        ]
        for action in meanwhile:
            group.create_task(after(run.dice.random() * 0.015, *action))
    results = [task.result() for task in writing]
    for write, request_id, result in zip(writes, request_ids, results, strict=True):
        run.record(write, request_id, result)

    worlds = _partial_worlds(before, writes, results)
    for viewer, settled, walked, poll_token in readings:
        feeds = [ids(world.home(viewer)) for applied, world in worlds.items() if settled <= applied]
        _check_racing_walk(run.world, viewer, walked, feeds)
        polled, _ = await poll_to_end(run.clients, viewer, poll_token, 200)
        _check_nothing_missed(run.world, viewer, before, worlds.values(), walked + ids(polled))


def _commuting_writes(run):
    writes = []
    for _ in range(_RACERS):
        candidate = run.choose.any_write()
        contexts = [[], writes] if len(writes) > 1 else [[]]
        if all(
            _commute(run.world, [each for each in context if each is not other], candidate, other)
            for other in writes
            for context in contexts
        ):
            writes.append(candidate)
    return writes


def _commute(world, first, *pair):
    outcomes = []
    for order in permutations(pair):
        after, results = world.copy(), {}
        for write in [*first, *order]:
            results[id(write)] = after.apply(write, new_id=id(write))
        outcomes.append((results, after))
    return outcomes[0] == outcomes[1]


def _partial_worlds(before, writes, results):
    """The world after each subset of the writes."""
    worlds = {}
    for count in range(len(writes) + 1):
        for subset in combinations(range(len(writes)), count):
            worlds[frozenset(subset)] = world = before.copy()
            for index in subset:
                world.apply(writes[index], new_id(results[index]))
    return worlds


def _check_racing_walk(world, viewer, walked, feeds):
    """Promise 4: the walk has each entry that was in the feed throughout, and none that never was."""
    always, ever = set.intersection(*map(set, feeds)), set().union(*feeds)
    expect(f"entries that a racing walk of {viewer} must not have", set(walked) - ever, set())
    due = [world.entries[each] for each in sorted(always.union(walked), reverse=True)]
    expect(f"a racing walk of {viewer}", walked, ids(world.without_repeats(due)))


def _check_nothing_missed(world, viewer, before, worlds, received):
    """Promise 5: a tweet posted during a walk is in that walk, or in a poll from its first page."""
    tweets = {world.tweet_of(world.entries[each]).id for each in received}
    for entry in world.news(viewer, before.entries):
        if all(entry.id in ids(each.home(viewer)) for each in worlds if entry.id in each.entries):
            assert world.tweet_of(entry).id in tweets, f"{viewer} got {entry.id} from neither walk nor poll"
