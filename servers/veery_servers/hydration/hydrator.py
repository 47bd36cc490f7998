"""Gathers, for many viewers at once, all that visibility and rendering need of some entries."""

import asyncio
from collections.abc import Awaitable, Sequence
from itertools import chain, islice

from veery.api.socialgraph.v1.socialgraph_pb2 import LoadRestrictionsRequest
from veery.api.tweetypie.v1.tweetypie_pb2 import LoadEngagementsOfRequest
from veery_mesh import NotFound
from veery_servers.events.follower import Follower
from veery_servers.hydration import visibility
from veery_servers.hydration.caches import Caches
from veery_servers.hydration.candidate import Candidate
from veery_servers.hydration.candidates import Candidates
from veery_servers.hydration.records import UserRecord
from veery_servers.hydration.viewer import Flags, Viewer, engagement_bits, restriction_bits
from veery_servers.peers import Peers
from veery_servers.settings import Settings


class Hydrator:
    def __init__(self, follower: Follower, caches: Caches, peers: Peers, settings: Settings) -> None:
        self._candidates = Candidates(follower, caches, settings.cache_bytes(0.12))
        self._caches = caches
        self._peers = peers

    async def hydrate(
        self, viewer_ids: Sequence[int], id_lists: Sequence[Sequence[int]]
    ) -> list[tuple[Viewer, list[Candidate]]]:
        """Gives each viewer a candidate for each of their ids. The caller has confirmed its lease."""
        candidates = await self._candidates.get_many(list(chain.from_iterable(id_lists)))
        relations = await self._caches.relations.get_many(viewer_ids)
        engagements = await self._caches.engagements.get_many(viewer_ids)

        hydrated = []
        lookups: list[Awaitable[None]] = []
        remaining = iter(candidates)
        for viewer_id, ids, related, engaged in zip(
            viewer_ids, id_lists, relations, engagements, strict=True
        ):
            viewer, own = Viewer(viewer_id, related, engaged), list(islice(remaining, len(ids)))
            hydrated.append((viewer, own))
            if related.restrictions.floor:
                lookups.append(self._look_up_restrictions(viewer, _accounts_in(own)))
            if engaged.floor:
                lookups.append(self._look_up_engagements(viewer, engaged, {each.tweet.id for each in own}))
        if lookups:
            await asyncio.gather(*lookups)
        return hydrated

    async def visible(self, viewer_id: int, field: str, tweet_id: int) -> Candidate:
        """The entry that a request's `field` names. One that the viewer cannot see does not exist."""
        ((viewer, (candidate,)),) = await self.hydrate([viewer_id], [[tweet_id]])
        if visibility.unseen(viewer, candidate):
            raise no_such_tweet(field, tweet_id)
        return candidate

    async def can_see_account(self, viewer_id: int, account: UserRecord) -> bool:
        return not visibility.account_unseen(await self.viewer_of(viewer_id, {account.id}), account)

    async def viewer_of(self, viewer_id: int, account_ids: set[int]) -> Viewer:
        """The viewer, with their restrictions on these accounts."""
        relations = await self._caches.relations.get(viewer_id)
        viewer = Viewer(viewer_id, relations, await self._caches.engagements.get(viewer_id))
        if relations.restrictions.floor:
            await self._look_up_restrictions(viewer, account_ids)
        return viewer

    async def _look_up_restrictions(self, viewer: Viewer, account_ids: set[int]) -> None:
        flags = viewer.relations.restrictions
        viewer.restrictions, unknown = flags.recall(account_ids)
        if unknown:
            request = LoadRestrictionsRequest(user_id=viewer.id, other_user_ids=unknown)
            bits = restriction_bits((await self._peers.socialgraph.LoadRestrictions(request)).restrictions)
            flags.remember(unknown, bits)
            viewer.restrictions.update(bits)

    async def _look_up_engagements(self, viewer: Viewer, flags: Flags, tweet_ids: set[int]) -> None:
        viewer.engagements, unknown = flags.recall(tweet_ids)
        if unknown:
            request = LoadEngagementsOfRequest(user_id=viewer.id, tweet_ids=unknown)
            bits = engagement_bits((await self._peers.tweetypie.LoadEngagementsOf(request)).engagements)
            weight = flags.weight
            flags.remember(unknown, bits)
            self._caches.engagements.reweigh(viewer.id, flags, weight)
            viewer.engagements.update(bits)


def no_such_tweet(field: str, tweet_id: int) -> NotFound:
    return NotFound(f"{field}: there is no tweet {tweet_id} that this user can see", "TWEET_NOT_FOUND")


def _accounts_in(candidates: list[Candidate]) -> set[int]:
    accounts = {each.poster.id for each in candidates}
    for each in candidates:
        accounts.update((each.tweet.author_id, each.tweet.quoted_author_id, each.tweet.reply_to_author_id))
    return accounts - {0}
