"""What each write does to the rules' state, or why it is refused. Methods are named as in the SDK."""

import pickle
from typing import NamedTuple

from grpc import StatusCode

from tests.model.rules import Entry, Rules

MOST_EDITS = 5


class Call(NamedTuple):
    method: str
    args: tuple
    options: dict

    def __str__(self):
        written = [*map(repr, self.args), *(f"{name}={value!r}" for name, value in self.options.items())]
        return f"{self.method}({', '.join(written)})"


def call(method, *args, **options):
    return Call(method, args, options)


class Refused(Exception):
    pass


def refuse_if(condition, code):
    if condition:
        raise Refused(code)


class World(Rules):
    def apply(self, write, new_id=0):
        """Gives the write's result or the code of its refusal. The servers choose a new entry's id."""
        options = {"new_id": new_id} if write.method in ("post", "retweet") else {}
        try:
            return getattr(self, write.method)(*write.args, **write.options, **options)
        except Refused as refusal:
            return refusal.args[0]

    def copy(self):
        return pickle.loads(pickle.dumps(self))

    def post(self, user, text, *, new_id, reply_to=0, quote=0, metadata=()):
        refuse_if(not text, StatusCode.INVALID_ARGUMENT)
        self._require_active(user)
        reply_to, quote = (each and self._seen_tweet(user, each).id for each in (reply_to, quote))
        self.entries[new_id] = Entry(new_id, user, [text], reply_to, quote, metadata=dict(metadata))
        return new_id, text, 1

    def edit(self, user, entry_id, text):
        self._require_active(user)
        tweet = self._own(user, entry_id)
        refuse_if(tweet.deleted, StatusCode.NOT_FOUND)
        closed = tweet.retweet_of or tweet.too_old_to_edit or len(tweet.texts) > MOST_EDITS
        refuse_if(closed, StatusCode.FAILED_PRECONDITION)
        tweet.texts.append(text)
        return entry_id, text, len(tweet.texts)

    def retweet(self, user, entry_id, *, new_id):
        self._require_active(user)
        tweet = self._seen_tweet(user, entry_id)
        refuse_if(tweet.author in self.protected, StatusCode.FAILED_PRECONDITION)
        retweet = self.retweet_by(user, tweet.id) or Entry(new_id, user, retweet_of=tweet.id)
        self.entries[retweet.id] = retweet
        return retweet.id, "", 1

    def unretweet(self, user, entry_id):
        entry = self.entries.get(entry_id)
        if entry and (retweet := self.retweet_by(user, self.tweet_of(entry).id)):
            retweet.deleted = True

    def like(self, user, entry_id):
        self._require_active(user)
        self.likes.add((user, self._seen_tweet(user, entry_id).id))

    def unlike(self, user, entry_id):
        if entry := self.entries.get(entry_id):
            self.likes.discard((user, self.tweet_of(entry).id))

    def delete_tweet(self, user, entry_id):
        self._own(user, entry_id).deleted = True

    def undelete_tweet(self, user, entry_id):
        entry = self._own(user, entry_id)
        refuse_if(entry.deleted and (entry.purged or entry.retweet_of), StatusCode.FAILED_PRECONDITION)
        entry.deleted = False

    def purge_tweet(self, user, entry_id):
        entry = self._own(user, entry_id)
        entry.deleted = entry.purged = True

    def follow(self, user, other):
        self._require_active(user)
        self._require_two(user, other)
        refuse_if(self.blocked(user, other), StatusCode.FAILED_PRECONDITION)
        pending = other in self.protected and (user, other) not in self.follows
        (self.requests if pending else self.follows).add((user, other))
        return pending

    def unfollow(self, user, other):
        self.follows.discard((user, other))
        self.requests.discard((user, other))

    def approve_follower(self, user, other):
        refuse_if((other, user) not in self.requests | self.follows, StatusCode.NOT_FOUND)
        self.requests.discard((other, user))
        self.follows.add((other, user))

    def remove_follower(self, user, other):
        self.unfollow(other, user)

    def block(self, user, other):
        self._require_two(user, other)
        self.unfollow(user, other)
        self.unfollow(other, user)
        self.blocks.add((user, other))

    def unblock(self, user, other):
        self.blocks.discard((user, other))

    def mute(self, user, other):
        self._require_two(user, other)
        self.mutes.add((user, other))

    def unmute(self, user, other):
        self.mutes.discard((user, other))

    def set_retweets(self, user, other, enabled):
        if enabled:
            self.retweets_off.discard((user, other))
        else:
            self._require_two(user, other)
            self.retweets_off.add((user, other))

    def mute_word(self, user, word):
        self.muted_words.add((user, word.lower()))

    def unmute_word(self, user, word):
        self.muted_words.discard((user, word.lower()))

    def update_user(self, user, *, protected):
        if protected:
            self.protected.add(user)
        else:
            self.protected.discard(user)
            for follower in self.related(user)["follow_requests"]:
                self.approve_follower(user, follower)

    def suspend(self, user):
        self.suspended.add(user)

    def unsuspend(self, user):
        self.suspended.discard(user)

    def import_tweet(self, entry):
        """Like the other imports, tells whether the row was new, or gives None if it is refused."""
        return self.entries.setdefault(entry.id, entry) is entry

    def import_follow(self, user, other):
        if user == other or self.blocked(user, other):
            return None
        new = (user, other) not in self.follows
        self.requests.discard((user, other))
        self.follows.add((user, other))
        return new

    def import_like(self, user, entry_id):
        entry = self.entries.get(entry_id)
        if not entry or entry.purged:
            return None
        like = user, self.tweet_of(entry).id
        new = like not in self.likes
        self.likes.add(like)
        return new

    def _require_active(self, user):
        refuse_if(user in self.suspended, StatusCode.FAILED_PRECONDITION)

    def _require_two(self, user, other):
        refuse_if(user == other, StatusCode.INVALID_ARGUMENT)

    def _seen_tweet(self, user, entry_id):
        entry = self.entries.get(entry_id)
        refuse_if(not entry or not self.can_see(user, entry), StatusCode.NOT_FOUND)
        return self.tweet_of(entry)

    def _own(self, user, entry_id):
        if entry_id not in self.entries or self.author_of(entry_id) != user:
            self._seen_tweet(user, entry_id)
            raise Refused(StatusCode.PERMISSION_DENIED)
        return self.entries[entry_id]
