"""Reads through the SDK, each compared with what the rules say."""

from grpc import StatusCode

import veery
from tests.model.chooser import MARK


def expect(what, got, wanted):
    assert got == wanted, f"{what}\n  got:    {got}\n  wanted: {wanted}"


async def outcome(request):
    """The response, or the code of the refusal."""
    try:
        return await request
    except veery.Error as error:
        if error.code in (StatusCode.INTERNAL, StatusCode.UNKNOWN, StatusCode.UNAVAILABLE):
            raise
        return error.code


def ids(entries):
    return [entry.id for entry in entries]


def check_items(world, viewer, items):
    for item in items:
        what, entry = f"item {item.id} as {viewer} sees it", world.entries[item.id]
        tweet = world.tweet_of(entry)
        quoted = world.entries.get(tweet.quote)
        shown = quoted if quoted and world.can_see(viewer, quoted) else None
        expect(f"the tweet of {what}", _content(item.tweet), _stated(world, tweet))
        expect(
            f"the author, retweeter, liked and retweeted of {what}",
            (item.author.id, item.retweeter.id, item.liked, item.retweeted),
            (
                tweet.author,
                entry.author if entry.retweet_of else 0,
                (viewer, tweet.id) in world.likes,
                bool(world.retweet_by(viewer, tweet.id)),
            ),
        )
        expect(
            f"the quote in {what}",
            (item.tweet.quoted_id, item.quoted_author.id, item.quote_unavailable),
            (shown.id, shown.author, False) if shown else (0, 0, bool(quoted)),
        )
        expect(
            f"the tweet quoted in {what}",
            _content(item.quoted) if item.HasField("quoted") else None,
            shown and _stated(world, shown),
        )
        allowed = repr([(each.texts[-1], each.metadata) for each in (tweet, shown) if each]).encode()
        expect(
            f"the texts in the bytes of {what}",
            set(MARK.findall(item.SerializeToString())),
            set(MARK.findall(allowed)),
        )


def _content(tweet):
    where = tweet.reply_to_id, tweet.conversation_id
    return tweet.id, tweet.author_id, tweet.text, tweet.version, dict(tweet.metadata), *where


def _stated(world, tweet):
    where = tweet.reply_to, world.thread_of(tweet)
    return tweet.id, tweet.author, tweet.texts[-1], len(tweet.texts), tweet.metadata, *where


class Walk:
    """A walk of one surface. The world may change between its pages."""

    def __init__(self, world, surface, viewer, *subject):
        self._world, self._surface, self._viewer, self._subject = world, surface, viewer, subject
        self._returned, self._token = [], ""
        self.ended = False

    def __str__(self):
        return f"{self._surface}{(self._viewer, *self._subject)} after {len(self._returned)} items"

    async def turn(self, client, size):
        read = getattr(client, self._surface)
        page = await read(self._viewer, *self._subject, page_size=size, page_token=self._token)
        what, remaining = f"a page of {size} of {self}", self._remaining()
        expect(what, ids(page.items), ids(remaining[:size]))
        # After a last page that is full, the servers need not know yet that it was the last.
        if len(remaining) != size:
            expect(f"whether {what} has a next", bool(page.next_page_token), len(remaining) > size)
        expect(f"whether {what} is degraded", page.degraded, False)
        check_items(self._world, self._viewer, page.items)
        self._returned += remaining[:size]
        self._token, self.ended = page.next_page_token, not page.next_page_token
        return page

    def _remaining(self):
        entries = getattr(self._world, self._surface)(self._viewer, *self._subject)
        if self._returned:
            last, oldest_first = self._returned[-1].id, self._surface == "conversation"
            entries = [each for each in entries if (each.id > last if oldest_first else each.id < last)]
        return self._world.without_repeats(entries, self._returned) if self._surface == "home" else entries


class Poll:
    """A viewer's poll token, which is taken and used while no write is under way."""

    def __init__(self, world, viewer, token):
        self._world, self._viewer, self._token = world, viewer, token
        self._known = set(world.entries)
        self.expired = False

    async def catch_up(self, clients, size):
        if self.expired:
            got = await outcome(next(clients).poll_home(self._viewer, self._token))
            expect("a poll from an earlier epoch", got, StatusCode.FAILED_PRECONDITION)
            return
        items, self._token = await poll_to_end(clients, self._viewer, self._token, size)
        wanted = self._world.news(self._viewer, self._known)
        expect(f"the news of {self._viewer}", sorted(set(ids(items))), sorted(ids(wanted)))
        check_items(self._world, self._viewer, items)
        self._known = set(self._world.entries)


async def poll_to_end(clients, viewer, token, size):
    items = []
    while (page := await next(clients).poll_home(viewer, token, page_size=size)).items:
        assert len(page.items) <= size
        items += page.items
        token = page.poll_token
    return items, page.poll_token


async def check_lookups(world, client, viewer, entry_ids):
    entries = map(world.entries.get, entry_ids)
    wanted = [each.id if each and world.can_see(viewer, each) else None for each in entries]
    tweets, items = await client.get_tweets(viewer, entry_ids), await client.get_items(viewer, entry_ids)
    for got in (tweets, items):
        expect(f"{entry_ids} as {viewer} looks them up", [each and each.id for each in got], wanted)
    check_items(world, viewer, filter(None, items))
    history = await outcome(client.edit_history(viewer, entry_ids[0]))
    expect(
        f"the history of {entry_ids[0]} as {viewer} sees it",
        history if isinstance(history, StatusCode) else [version.text for version in history],
        world.tweet_of(world.entries[wanted[0]]).texts if wanted[0] else StatusCode.NOT_FOUND,
    )


async def check_explanation(world, client, viewer, entry_id):
    explained = await client.explain(viewer, entry_id)
    feed = ids(world.without_repeats(world.home(viewer)))
    expect(f"explain says: {explained.summary}", explained.in_feed, entry_id in feed)


async def check_lists(world, client, user, size):
    for name, wanted in world.related(user).items():
        listed = [each.id async for each in getattr(client, f"iter_{name}")(user, page_size=size)]
        expect(f"{name} of {user}", listed, wanted)
    words = sorted(word for muter, word in world.muted_words if muter == user)
    expect(f"muted words of {user}", sorted(await client.muted_words(user)), words)


async def check_counts(world, client, viewer):
    """Counts may trail, so this comes after a drain."""
    tweets = [each.id for each in world.seen_by(viewer) if not each.retweet_of][:60]
    for tweet in await client.get_tweets(viewer, tweets):
        counts = tweet.like_count, tweet.retweet_count, tweet.reply_count, tweet.quote_count
        expect(f"likes, retweets, replies and quotes of {tweet.id}", counts, world.counts(tweet.id))
    user, related = await client.get_user(viewer), world.related(viewer)
    expect(
        f"followers, following, protected and suspended of {viewer}",
        (user.follower_count, user.following_count, user.protected, user.suspended),
        (
            len(related["followers"]),
            len(related["following"]),
            viewer in world.protected,
            viewer in world.suspended,
        ),
    )
