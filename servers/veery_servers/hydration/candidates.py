"""Makes candidates from cached tweets and accounts, and remembers each until one of those changes."""

from collections import defaultdict

from veery_servers.events.follower import Follower
from veery_servers.hydration.caches import Caches
from veery_servers.hydration.candidate import MISSING, Candidate
from veery_servers.hydration.records import TweetRecord
from veery_servers.telemetry.stats import CACHE_LOOKUPS, CACHE_MISSES

_OVERHEAD_BYTES = 600


class Candidates:
    def __init__(self, follower: Follower, caches: Caches, capacity: int) -> None:
        self._follower = follower
        self._tweets, self._users = caches.tweets, caches.users
        self._capacity = capacity
        self._lookups, self._misses = CACHE_LOOKUPS.of("candidates"), CACHE_MISSES.of("candidates")
        self._forget_all()
        follower.on_reset(self._forget_all)
        self._tweets.on_change = self._users.on_change = self._forget

    async def get_many(self, ids: list[int]) -> list[Candidate]:
        self._lookups.value += len(ids)
        found = list(map(self._made.get, ids))
        if missing := [index for index, each in enumerate(found) if each is None]:
            wanted = list({ids[index] for index in missing})
            self._misses.value += len(wanted)
            made = dict(zip(wanted, await self._make(wanted), strict=True))
            for index in missing:
                found[index] = made[ids[index]]
        return found  # type: ignore[return-value]

    async def _make(self, ids: list[int]) -> list[Candidate]:
        entries = await self._tweets.get_many(ids)
        linked = await self._linked_tweets(entries)
        # Who may see a tweet is read after the tweet. Otherwise one posted just after a block,
        # during this call, could be judged by the relations from before the block.
        await self._follower.confirm_or_degrade()
        candidates = await self._with_authors(entries)
        if linked:
            _link(candidates, {each.entry.id: each for each in await self._with_authors(linked)})
        for candidate in candidates:
            self._keep(candidate)
        return candidates

    async def _linked_tweets(self, entries: list[TweetRecord]) -> list[TweetRecord]:
        """The originals of the retweets, and what those and the other entries quote."""
        tweets = self._tweets
        linking = [entry for entry in entries if not entry.stands_alone]
        originals = await tweets.get_many([entry.retweet_of_id for entry in linking if entry.retweet_of_id])
        quoted = await tweets.get_many([tweet.quoted_id for tweet in linking + originals if tweet.quoted_id])
        return originals + quoted

    async def _with_authors(self, tweets: list[TweetRecord]) -> list[Candidate]:
        return list(map(Candidate, tweets, await self._users.get_many([t.author_id for t in tweets])))

    def _keep(self, candidate: Candidate) -> None:
        entry_id, parts = candidate.entry.id, [(candidate.entry, candidate.poster)]
        if candidate.tweet is not candidate.entry:
            parts.append((candidate.tweet, candidate.author))
        if quoted := candidate.quoted:
            parts.append((quoted.tweet, quoted.author))
        for tweet, author in parts:
            # What the caches no longer hold may have changed since it was read.
            is_current = self._tweets.peek(tweet.id) is tweet and self._users.peek(author.id) is author
            if not (is_current and tweet.id and author.id):
                return
        # Forgetting one gives no room back, since it stays listed among its other parts' dependents.
        if self._room < 0:
            self._forget_all()
        for tweet, author in parts:
            self._dependents[author.id].append(entry_id)
            if tweet.id != entry_id:
                self._dependents[tweet.id].append(entry_id)
            self._room -= _OVERHEAD_BYTES + 2 * (len(tweet.piece) + len(author.piece))
        if self._room >= 0:
            self._made[entry_id] = candidate

    def _forget(self, changed_id: int) -> None:
        """It may be a tweet's or an account's. To take one for the other only forgets too much."""
        for entry_id in (changed_id, *self._dependents.pop(changed_id, ())):
            self._made.pop(entry_id, None)

    def _forget_all(self) -> None:
        self._made: dict[int, Candidate] = {}
        self._dependents: dict[int, list[int]] = defaultdict(list)
        self._room = self._capacity


def _link(candidates: list[Candidate], linked: dict[int, Candidate]) -> None:
    for candidate in candidates:
        if original_id := candidate.entry.retweet_of_id:
            original = linked.get(original_id, MISSING)
            candidate.tweet, candidate.author = original.tweet, original.author
        if quoted_id := candidate.tweet.quoted_id:
            candidate.quoted = linked.get(quoted_id, MISSING)
