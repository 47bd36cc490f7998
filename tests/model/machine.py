"""The state machine.

Hypothesis chooses which kinds of step each step favours, and so gives each example a bias. Dice that
it seeds choose the rest, since good operands depend on ids that only the running servers can give.
A failure is not shrunk, as it may rest on timing: it comes with the calls that led to it.
"""

import asyncio
import contextlib
import random
import sys

import hypothesis
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, rule, run_state_machine_as_test

from tests.model import races, steps
from tests.model.driver import Driver

# Each step, with its weight.
TWEETING = {steps.writing("post"): 22, steps.writing("revision"): 9, steps.writing("engagement"): 11}
RELATING = {
    steps.writing("following"): 8,
    steps.writing("restriction"): 8,
    steps.writing("account_change"): 4,
    steps.hide_and_restore: 2.5,
    steps.refollow: 1.5,
    steps.cross_fanout_limit: 0.7,
}
IMPORTING = {steps.import_tweets: 3, steps.import_follows: 1, steps.import_likes: 1}
OVERLAPPING = {races.race: 3, races.late_commit: 1.5, steps.replay: 3}
DISTURBING = {
    steps.drain: 10,
    steps.evict: 4,
    steps.snapshot: 3,
    steps.roll_back: 3,
    steps.flush: 1,
    steps.restart: 1.2,
    steps.end_epoch: 0.3,
}
READING = {
    steps.walk_home: 3,
    steps.walk_elsewhere: 5,
    steps.open_walk: 2,
    steps.resume_walks: 4,
    steps.poll: 4,
    steps.look_up: 2,
    steps.explain: 2,
    steps.list_accounts: 1,
    steps.retweet_at_window_edge: 2,
}
EVERYTHING = TWEETING | RELATING | IMPORTING | OVERLAPPING | DISTURBING | READING

_STEP_SECONDS = 120


def favouring(favoured):
    """Every kind of step stays possible: faults without writes, or writes without reads, show nothing."""
    return {step: weight * (4 if step in favoured else 1) for step, weight in EVERYTHING.items()}


class Feeds(RuleBasedStateMachine):
    """It runs in a thread, and hands each step to `loop`: grpc.aio wants one loop in a process."""

    def __init__(self, loop, deploy, seed, tally, failures):
        super().__init__()
        self._loop, self._deploy, self._seed, self._tally = loop, deploy, seed, tally
        self._stack = contextlib.AsyncExitStack()
        self._failures = failures
        self._run = None

    @initialize(salt=st.integers(0, 255))
    def start(self, salt):
        deployment = self._wait(self._stack.enter_async_context(self._deploy()))
        self._run = Driver(deployment, random.Random(f"{self._seed} {salt}"), self._tally)
        self._wait(self._run.start())

    # Hypothesis's first example repeats the rule whose name comes first.
    @rule()
    def anything(self):
        self._step(EVERYTHING)

    @rule()
    def mostly_tweet(self):
        self._step(favouring(TWEETING))

    @rule()
    def mostly_relate(self):
        self._step(favouring(RELATING))

    @rule()
    def mostly_import(self):
        self._step(favouring(IMPORTING))

    @rule()
    def mostly_overlap(self):
        self._step(favouring(OVERLAPPING))

    @rule()
    def mostly_disturb(self):
        self._step(favouring(DISTURBING))

    @rule()
    def mostly_read(self):
        self._step(favouring(READING))

    def teardown(self):
        try:
            if self._run and not sys.exception():
                self._wait(self._run.audit())
        finally:
            self._wait(self._stack.aclose())

    def _step(self, weights):
        async def step(run):
            (chosen,) = run.dice.choices(list(weights), list(weights.values()))
            await chosen(run)
            # Not after every step: a read mends the cache, and faults should get to pile up.
            if run.dice.random() < 0.7:
                near = [run.last_actor, *run.world.related(run.last_actor)["followers"]]
                await run.glance(run.dice.choice([*near, run.choose.user()]))

        self._wait(step(self._run))
        self._tally["steps"] += 1

    def _wait(self, work):
        try:
            return asyncio.run_coroutine_threadsafe(
                asyncio.wait_for(work, _STEP_SECONDS), self._loop
            ).result()
        except Exception as failure:
            history = self._run.history if self._run else ()
            failure.add_note("\n  ".join([f"With seed {self._seed}, after:", *history]))
            self._failures.append(failure)
            raise


async def explore(deploy, *, seed, steps_each, tally):
    """Runs two examples, each on an empty Veery, and counts what happened in `tally`.

    `deploy()` gives an async context manager for something like a `Deployment`. What is used of that
    is `client`, `replica`, `restart`, `node`, `redis`, `postgres` and `sql`.
    """
    loop, failures = asyncio.get_running_loop(), []
    settings = hypothesis.settings(
        max_examples=2,
        stateful_step_count=steps_each,
        phases=[hypothesis.Phase.generate],
        database=None,
        deadline=None,
        report_multiple_bugs=False,
        suppress_health_check=list(hypothesis.HealthCheck),
    )
    machine = hypothesis.seed(seed)(lambda: Feeds(loop, deploy, seed, tally, failures))
    try:
        await asyncio.to_thread(run_state_machine_as_test, machine, settings=settings)
    finally:
        # Hypothesis replays a failure, and of one that rests on timing it says only that it is flaky.
        if failures:
            raise failures[0] from None
