"""Does each thing to a deployment and to the world, and compares the two."""

import itertools
from collections import deque

from grpc import StatusCode

from tests.deployment import ON_DRAIN
from tests.model import checks
from tests.model.checks import Poll, Walk, expect, outcome
from tests.model.chooser import EPOCH_MS, USERS, Chooser
from tests.model.rules import handle
from tests.model.world import World
from veery.api.socialgraph.v1.socialgraph_pb2 import FollowResponse, ImportFollowsRequest
from veery.api.socialgraph.v1.socialgraph_pb2_grpc import SocialGraphInternalServiceStub
from veery.api.tweetypie.v1.tweetypie_pb2 import ImportLikesRequest, ImportTweetsRequest
from veery.api.tweetypie.v1.tweetypie_pb2_grpc import TweetypieInternalServiceStub
from veery.api.types.v1.types_pb2 import Tweet

_PAGE_SIZES = [1, 1, 2, 3, 5, 8, 20, 49, 50, 51, 200]


class Driver:
    def __init__(self, deployment, dice, tally):
        self.deployment, self.dice, self.tally = deployment, dice, tally
        self.world = World(USERS)
        self.choose = Chooser(self.world, dice)
        self.history = deque(maxlen=80)
        self.accepted = []
        self.open_walks = deque(maxlen=4)
        self.polls = {}
        self.snapshots = deque(maxlen=4)
        self.last_actor = USERS[0]
        self._request_ids = map(str, itertools.count())

    async def start(self):
        replica = await self.deployment.replica(fanout_interval=ON_DRAIN)
        self.replicas = [self.deployment.client, replica]
        # Every call goes to either replica, so what one has written the other must show at once.
        self.clients = (self.dice.choice(self.replicas) for _ in itertools.count())
        for user in USERS:
            await self.client().create_user(handle(user), id=user)
        popular = [(user, USERS[-1]) for user in USERS[:6]]
        await self.import_follows(popular + [(self.choose.user(), other) for other in USERS * 2])
        await self.import_tweets([self.choose.old_tweet() for _ in range(self.dice.choice([5, 120, 120]))])

    def client(self):
        return next(self.clients)

    def request_id(self):
        return next(self._request_ids)

    def page_size(self):
        return self.dice.choice(_PAGE_SIZES)

    def note(self, line):
        self.history.append(str(line))

    async def send(self, write, request_id, client=None):
        """Gives the write's result in the form that the world gives it."""
        method = getattr(client or self.client(), write.method)
        response = await outcome(method(*write.args, **write.options, request_id=request_id))
        if isinstance(response, Tweet):
            return response.id, response.text, response.version
        if isinstance(response, FollowResponse):
            return response.pending
        return response if isinstance(response, StatusCode) else None

    def record(self, write, request_id, result):
        """Applies to the world a write that the servers have answered."""
        self.note(f"{write} -> {result}")
        expect(f"the result of {write}", result, self.world.apply(write, new_id(result)))
        self.last_actor = write.args[0]
        if isinstance(result, StatusCode):
            self.tally[f"refused as {result.name}"] += 1
        else:
            self.tally["writes"] += 1
            self.accepted.append((write, request_id, result))

    async def write(self, write, client=None):
        request_id = self.request_id()
        self.record(write, request_id, result := await self.send(write, request_id, client))
        return result

    async def import_tweets(self, tweets):
        request = ImportTweetsRequest(
            ids=[each.id for each in tweets],
            authors=[each.author for each in tweets],
            texts=[each.texts[0] for each in tweets],
            created_ms=[(each.id >> 22) + EPOCH_MS for each in tweets],
        )
        self.note(f"import tweets {[(each.id, each.author) for each in tweets[:8]]}")
        response = await TweetypieInternalServiceStub(self.client().channel).ImportTweets(request)
        _check_report(response.report, [self.world.import_tweet(each) for each in tweets])

    async def import_follows(self, pairs):
        followers, followees = zip(*pairs, strict=True)
        request = ImportFollowsRequest(followers=followers, followees=followees)
        self.note(f"import follows {pairs}")
        response = await SocialGraphInternalServiceStub(self.client().channel).ImportFollows(request)
        _check_report(response.report, [self.world.import_follow(*pair) for pair in pairs])

    async def import_likes(self, pairs):
        users, tweets = zip(*pairs, strict=True)
        request = ImportLikesRequest(users=users, tweets=tweets, created_ms=[EPOCH_MS] * len(pairs))
        self.note(f"import likes {pairs}")
        response = await TweetypieInternalServiceStub(self.client().channel).ImportLikes(request)
        _check_report(response.report, [self.world.import_like(*pair) for pair in pairs])

    async def turn(self, walk, size=0):
        size = size or self.page_size()
        self.note(f"read {size} of {walk}")
        self.tally["pages"] += 1
        return await walk.turn(self.client(), size)

    async def finish(self, walk):
        while not walk.ended:
            await self.turn(walk)

    async def glance(self, viewer):
        """Reads the top of a feed. Later steps may go on with the walk, or poll from it."""
        walk = Walk(self.world, "home", viewer)
        page = await self.turn(walk, self.dice.choice([1, 2, 3, 5, 8, 20]))
        if viewer not in self.polls:
            self.polls[viewer] = Poll(self.world, viewer, page.poll_token)
        return walk

    async def poll(self, viewer):
        if poll := self.polls.get(viewer):
            self.note(f"poll {viewer}")
            self.tally["polls"] += 1
            await poll.catch_up(self.clients, self.dice.choice([1, 3, 200]))
            if poll.expired or self.dice.random() < 0.3:
                del self.polls[viewer]

    async def drain(self):
        self.note("drain")
        await self.client().drain()

    async def audit(self):
        """Reads every feed to its end, so that no damage goes unseen for want of a reader."""
        for user in USERS:
            await self.finish(await self.glance(user))
            await self.poll(user)
        await self.drain()
        await checks.check_counts(self.world, self.client(), self.choose.user())


def new_id(result):
    return result[0] if isinstance(result, tuple) else 0


def _check_report(report, rows):
    expect(
        "an import's added, unchanged and refused rows",
        (report.added, report.unchanged, sorted(report.failures)),
        (rows.count(True), rows.count(False), [index for index, new in enumerate(rows) if new is None]),
    )
