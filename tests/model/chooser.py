"""Makes up writes that suit the world's state: most are accepted, and some are not."""

import itertools
import re
import time

from tests.model.rules import Entry, handle
from tests.model.world import call
from veery_servers.checkpoints.store import BUCKETS

# Several share a bucket of cached timelines, and one is too large for a Lua number.
USERS = [1, 1 + BUCKETS, 2, 2**62 + 3, 1 + 2 * BUCKETS, 2 + BUCKETS, 4, 5, 6]
# Every text has one of these that no other text has, by which a leak is found in a response's bytes.
MARK = re.compile(rb"mark\d+x")
EPOCH_MS = 1288834974657

_WORDS = ["finch", "Finch", "goldfinch", "heron", "wren", "rook", "swift", "crane"]
_NO_SUCH_TWEET = 77
_DAY_MS = 86_400_000


class Chooser:
    def __init__(self, world, dice):
        self._world = world
        self._dice = dice
        self._serial = itertools.count(1)
        self._start_ms = time.time_ns() // 1_000_000

    def user(self):
        """A few users do most things, so that one step meets the effects of another."""
        return self._dice.choices(USERS, [6, 5, 4, 3, 2, 1, 1, 1, 1])[0]

    def entry_id(self, suits=lambda _: True):
        """Mostly a recent entry that suits, and at times any entry or one that does not exist."""
        entries = [self._world.entries[each] for each in sorted(self._world.entries)]
        if self._chance(0.85):
            entries = list(filter(suits, entries))[-self._dice.choice([2, 6, 20, 1000]) :]
        return self._dice.choice(entries).id if entries and self._chance(0.98) else _NO_SUCH_TWEET

    def text(self):
        words = [f"mark{next(self._serial)}x", self._dice.choice(_WORDS)]
        if self._chance(0.25):
            words.append(f"@{handle(self.user())}")
        return " ".join(words)

    def old_tweet(self):
        """A tweet to import: from long ago, or from among those that have been posted."""
        entries = self._world.entries
        posted = [each for each in sorted(entries) if not entries[each].imported]
        old = not posted or self._chance(0.4)
        if old:
            ms = self._start_ms - EPOCH_MS - self._dice.randrange(_DAY_MS, 1000 * _DAY_MS)
        else:
            ms = (self._dice.choice(posted[-12:]) >> 22) - 1
        # The low bits are those of workers that no server here is given.
        entry_id = ms << 22 | 1 << 21 | next(self._serial)
        return Entry(entry_id, self._dice.choice(USERS), [self.text()], imported=True, too_old_to_edit=old)

    def any_write(self):
        kinds = [self.post, self.post, self.revision, self.engagement, self.following, self.restriction]
        return self._dice.choice([*kinds, self.account_change])()

    def post(self):
        user, options = self._dice.choice(USERS), {}
        for option, share in (("reply_to", 0.3), ("quote", 0.2)):
            if self._chance(share):
                options[option] = self._seen_by(user)
        if self._chance(0.1):
            options["metadata"] = {"note": f"mark{next(self._serial)}x"}
        return call("post", user, self.text() if self._chance(0.98) else "", **options)

    def revision(self):
        method, suits = self._dice.choice(
            [
                ("edit", lambda entry: not entry.too_old_to_edit),
                ("edit", lambda entry: len(entry.texts) > 1),
                ("delete_tweet", lambda entry: not entry.deleted),
                ("delete_tweet", lambda entry: any(self._world.counts(entry.id)[1:])),
                ("undelete_tweet", lambda entry: entry.deleted),
                ("undelete_tweet", lambda entry: entry.deleted and not entry.purged),
                ("purge_tweet", lambda _: True),
            ]
        )
        entry = self._world.entries.get(entry_id := self.entry_id(suits))
        user = entry.author if entry and self._chance(0.9) else self.user()
        return call(method, user, entry_id, *([self.text()] if method == "edit" else []))

    def engagement(self):
        user, entries = self.user(), self._world.entries.values()
        method = self._dice.choice(["retweet", "retweet", "retweet", "like", "like", "unretweet", "unlike"])
        if method == "unlike":
            return call(method, *self._one_of(self._world.likes, (user, self.entry_id())))
        if method == "unretweet":
            retweets = {(entry.author, entry.retweet_of) for entry in entries if entry.retweet_of}
            return call(method, *self._one_of(retweets, (user, self.entry_id())))
        return call(method, user, self._seen_by(user))

    def following(self):
        world = self._world
        method = self._dice.choice(["follow", "follow", "follow", "unfollow", "remove_follower"])
        if self._chance(0.4 if world.requests else 0.05):
            return call("approve_follower", *reversed(self._one_of(world.requests, self._pair())))
        if method == "follow":
            user, other = self._pair()
            return call(method, user, self._one_of(world.protected, other) if self._chance(0.4) else other)
        pair = self._one_of(world.follows | world.requests, self._pair())
        return call(method, *(pair if method == "unfollow" else reversed(pair)))

    def restriction(self):
        world, pair = self._world, self._one_of(self._world.follows, self._pair(), 0.5)
        method, present, new = self._dice.choice(
            [
                ("block", world.blocks, pair),
                ("mute", world.mutes, pair),
                ("mute_word", world.muted_words, (self.user(), self._dice.choice(_WORDS))),
                ("set_retweets", world.retweets_off, pair),
            ]
        )
        # The more there are, the likelier one is lifted, so that feeds do not dwindle to nothing.
        lift = self._chance(0.1 + 0.2 * len(present))
        args = self._one_of(present, new) if lift else new
        if method == "set_retweets":
            return call(method, *args, lift)
        return call(f"un{method}" if lift else method, *args)

    def account_change(self):
        world, user = self._world, self.user()
        suspension = self._chance(0.35)
        present = world.suspended if suspension else world.protected
        lift = self._chance(0.1 + (0.7 if suspension else 0.3) * len(present))
        user = self._one_of(present, user) if lift else user
        if suspension:
            return call("unsuspend" if lift else "suspend", user)
        return call("update_user", user, protected=not lift)

    def _seen_by(self, user):
        return self.entry_id(lambda entry: self._world.can_see(user, entry))

    def _pair(self):
        return self.user(), self._dice.choice(USERS)

    def _one_of(self, present, otherwise, share=0.9):
        return self._dice.choice(sorted(present)) if present and self._chance(share) else otherwise

    def _chance(self, share):
        return self._dice.random() < share
