"""Who sees what, stated as plainly as possible. It shares no code with the servers."""

from dataclasses import dataclass, field

REPEAT_WINDOW = 50


@dataclass
class Entry:
    """A tweet, reply, quote or retweet."""

    id: int
    author: int
    # Every version of its text, oldest first. A retweet has none.
    texts: list = field(default_factory=list)
    reply_to: int = 0
    quote: int = 0
    retweet_of: int = 0
    metadata: dict = field(default_factory=dict)
    deleted: bool = False
    purged: bool = False
    imported: bool = False
    too_old_to_edit: bool = False


@dataclass
class Rules:
    users: list
    entries: dict = field(default_factory=dict)
    protected: set = field(default_factory=set)
    suspended: set = field(default_factory=set)
    # Pairs of the acting user and the other user, the word or the tweet.
    follows: set = field(default_factory=set)
    requests: set = field(default_factory=set)
    blocks: set = field(default_factory=set)
    mutes: set = field(default_factory=set)
    retweets_off: set = field(default_factory=set)
    muted_words: set = field(default_factory=set)
    likes: set = field(default_factory=set)

    def tweet_of(self, entry):
        return self.entries[entry.retweet_of or entry.id]

    def author_of(self, entry_id):
        return self.entries[entry_id].author if entry_id else 0

    def words_in(self, tweet):
        return tweet.texts[-1].lower().split()

    def retweet_by(self, user, tweet_id):
        live = (each for each in self.entries.values() if each.retweet_of == tweet_id and not each.deleted)
        return next((each for each in live if each.author == user), None)

    def thread_of(self, tweet):
        return self.thread_of(self.entries[tweet.reply_to]) if tweet.reply_to else tweet.id

    def blocked(self, one, other):
        return (one, other) in self.blocks or (other, one) in self.blocks

    def can_see_account(self, viewer, account):
        return viewer == account or (
            account not in self.suspended
            and not self.blocked(viewer, account)
            and (account not in self.protected or (viewer, account) in self.follows)
        )

    def can_see(self, viewer, entry):
        """Rule 1."""
        both = entry, self.tweet_of(entry)
        return all(not each.deleted and self.can_see_account(viewer, each.author) for each in both)

    def is_muted(self, viewer, entry):
        """Rule 2."""
        tweet = self.tweet_of(entry)
        involved = entry.author, tweet.author, self.author_of(tweet.quote), self.author_of(tweet.reply_to)
        return entry.author != viewer and (
            any((viewer, account) in self.mutes for account in involved)
            or any((viewer, word) in self.muted_words for word in self.words_in(tweet))
            or (entry is not tweet and (viewer, entry.author) in self.retweets_off)
        )

    def is_reply_to_stranger(self, viewer, entry):
        """Rule 3."""
        if not entry.reply_to or entry.author == viewer:
            return False
        replied_to = self.author_of(entry.reply_to)
        return replied_to not in (viewer, entry.author) and (viewer, replied_to) not in self.follows

    def without_repeats(self, entries, returned=()):
        """Rule 4, for a walk that has already returned some entries."""
        walk = list(returned)
        for entry in entries:
            if self.tweet_of(entry).id not in [each.retweet_of or each.id for each in walk[-REPEAT_WINDOW:]]:
                walk.append(entry)
        return walk[len(returned) :]

    def seen_by(self, viewer):
        newest_first = (self.entries[entry_id] for entry_id in sorted(self.entries, reverse=True))
        return [entry for entry in newest_first if self.can_see(viewer, entry)]

    def home(self, viewer):
        """The Following feed before rule 4, which depends on the walk."""
        return [
            entry
            for entry in self.seen_by(viewer)
            if entry.author == viewer or (viewer, entry.author) in self.follows
            if not self.is_muted(viewer, entry) and not self.is_reply_to_stranger(viewer, entry)
        ]

    def user_timeline(self, viewer, author):
        return [entry for entry in self.seen_by(viewer) if entry.author == author]

    def mentions(self, viewer):
        return [
            tweet
            for tweet in self.seen_by(viewer)
            if not tweet.retweet_of and not self.is_muted(viewer, tweet)
            if f"@{handle(viewer)}" in self.words_in(tweet)
            or self.author_of(tweet.reply_to) == viewer != tweet.author
        ]

    def conversation(self, viewer, entry_id):
        thread = self.thread_of(self.tweet_of(self.entries[entry_id]))
        return [tweet for tweet in reversed(self.seen_by(viewer)) if self.thread_of(tweet) == thread]

    def news(self, viewer, known):
        """What a poll returns, if the entries in `known` are those from before its token."""
        return [entry for entry in self.home(viewer) if entry.id not in known and not entry.imported]

    def counts(self, tweet_id):
        """Likes, retweets, replies and quotes."""
        live = [entry for entry in self.entries.values() if not entry.deleted]
        return (
            sum(liked == tweet_id for _, liked in self.likes),
            sum(entry.retweet_of == tweet_id for entry in live),
            sum(entry.reply_to == tweet_id for entry in live),
            sum(entry.quote == tweet_id for entry in live),
        )

    def related(self, user):
        """Each paged list of accounts, by the name of the SDK's method."""
        return {
            "following": sorted(other for one, other in self.follows if one == user),
            "followers": sorted(one for one, other in self.follows if other == user),
            "follow_requests": sorted(one for one, other in self.requests if other == user),
            "blocks": sorted(other for one, other in self.blocks if one == user),
            "mutes": sorted(other for one, other in self.mutes if one == user),
        }


def handle(user):
    return f"u{user}"
