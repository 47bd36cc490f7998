"""A process's caches of other servers' data, and the events that invalidate each.

The servers in a process share them. Each is filled by its data's owner, straight from Postgres.
"""

import asyncio

from veery.api.events.v1 import events_pb2 as events
from veery.api.gizmoduck.v1.gizmoduck_pb2 import LoadUsersRequest, StoredUser
from veery.api.socialgraph.v1.socialgraph_pb2 import LoadCountsRequest, LoadRelationsRequest
from veery.api.tweetypie.v1.tweetypie_pb2 import LoadEngagementsRequest, LoadTweetsRequest
from veery_mesh import FailedPrecondition, NotFound
from veery_servers.events.cache import LeasedCache
from veery_servers.events.follower import Follower
from veery_servers.hydration.records import NO_TWEET, Standing, TweetRecord, UserRecord
from veery_servers.hydration.viewer import Flags, Relations, engagement_bits
from veery_servers.peers import Peers
from veery_servers.settings import Settings


def no_such_user(field: str, user_id: int) -> NotFound:
    return NotFound(f"{field}: there is no user {user_id}", "USER_NOT_FOUND")


class Caches:
    def __init__(self, follower: Follower, peers: Peers, settings: Settings) -> None:
        self._follower = follower
        self._peers = peers
        room = settings.cache_bytes
        self.tweets = tweets = LeasedCache("tweets", follower, self._load_tweets, capacity=room(0.18))
        self.users = users = LeasedCache("users", follower, self._load_users, capacity=room(0.07))
        self.relations = LeasedCache(
            "relations", follower, self._load_relations, capacity=room(0.25), fill_size=64
        )
        self.engagements = LeasedCache("engagements", follower, self._load_engagements, capacity=room(0.08))
        self.standings = LeasedCache("standings", follower, self._load_standings, capacity=room(0.03))

        on = follower.on_event
        on(
            lambda e: self.standings.replace(
                e.user_id, Standing(e.user_id, e.protected, e.suspended, e.version)
            ),
            events.KIND_USER_CREATED,
            events.KIND_USER_UPDATED,
        )
        on(lambda e: self.standings.invalidate(e.user_id, e.version), events.KIND_USER_DELETED)
        on(
            lambda e: users.invalidate(e.user_id, e.version),
            events.KIND_USER_CREATED,
            events.KIND_USER_UPDATED,
            events.KIND_USER_DELETED,
        )
        on(lambda e: users.invalidate(e.user_id, e.version, 1), events.KIND_FOLLOWERS_CHANGED)
        on(lambda e: users.invalidate(e.user_id, e.version, 2), events.KIND_RELATIONS_CHANGED)
        on(lambda e: self.relations.invalidate(e.user_id, e.version), events.KIND_RELATIONS_CHANGED)
        # Someone may have asked for the id before it was taken.
        on(lambda e: tweets.invalidate(e.tweet_id, 1), events.KIND_TWEET_POSTED)
        on(
            lambda e: tweets.invalidate(e.tweet_id, e.version),
            events.KIND_TWEET_EDITED,
            events.KIND_TWEET_DELETED,
            events.KIND_TWEET_UNDELETED,
            events.KIND_TWEET_PURGED,
        )
        on(lambda e: tweets.invalidate(e.tweet_id, e.version, 1), events.KIND_TWEET_COUNTS_CHANGED)
        on(
            lambda e: self.engagements.invalidate(e.user_id, e.version),
            events.KIND_LIKED,
            events.KIND_UNLIKED,
            events.KIND_RETWEETED,
            events.KIND_UNRETWEETED,
        )

    async def user(self, field: str, user_id: int) -> UserRecord | Standing:
        """The current state of the account that a request's `field` names."""
        await self._follower.confirm()
        user = self.users.peek(user_id) or await self.standings.get(user_id)
        if not user.id:
            raise no_such_user(field, user_id)
        return user

    async def active_user(self, field: str, user_id: int) -> UserRecord | Standing:
        user = await self.user(field, user_id)
        if user.suspended:
            raise FailedPrecondition(f"{field}: user {user_id} is suspended", "USER_SUSPENDED")
        return user

    async def is_deleted(self, user_id: int) -> bool:
        await self._follower.confirm()
        standing = await self.standings.get(user_id)
        return not standing.id and standing.versions[0] > 0

    async def check_deleted(self, user_id: int) -> None:
        """Whatever erases an account's data asks this first."""
        if not await self.is_deleted(user_id):
            raise FailedPrecondition(f"user_id: user {user_id} was not deleted", "USER_NOT_DELETED")

    async def _load_tweets(self, ids: list[int]) -> list[TweetRecord]:
        response = await self._peers.tweetypie.LoadTweets(LoadTweetsRequest(ids=ids))
        found = {record.id: record for record in map(TweetRecord, response.tweets)}
        return [found.get(tweet_id, NO_TWEET) for tweet_id in ids]

    async def _load_users(self, ids: list[int]) -> list[UserRecord]:
        counting = self._peers.socialgraph.LoadCounts(LoadCountsRequest(user_ids=ids))
        users, counted = await asyncio.gather(self._stored_users(ids), counting)
        return list(map(UserRecord, users, counted.counts))

    async def _load_standings(self, ids: list[int]) -> list[Standing]:
        stored = await self._stored_users(ids)
        return [Standing(s.user.id, s.user.protected, s.user.suspended, s.version) for s in stored]

    async def _stored_users(self, ids: list[int]) -> list[StoredUser]:
        response = await self._peers.gizmoduck.LoadUsers(LoadUsersRequest(ids=ids))
        # A deleted account is like one that never was, but for its version.
        found = {s.user.id: s if s.user.handle else StoredUser(version=s.version) for s in response.users}
        return [found.get(user_id) or StoredUser() for user_id in ids]

    async def _load_relations(self, ids: list[int]) -> list[Relations]:
        response = await self._peers.socialgraph.LoadRelations(LoadRelationsRequest(user_ids=ids))
        return list(map(Relations, ids, response.relations))

    async def _load_engagements(self, ids: list[int]) -> list[Flags]:
        response = await self._peers.tweetypie.LoadEngagements(LoadEngagementsRequest(user_ids=ids))
        return [Flags(each.version, engagement_bits(each), each.floor) for each in response.engagements]
