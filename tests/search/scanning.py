"""Generated queries, each with a plain test of a tweet by which to answer it without the index."""

import re
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cached_property

from tests.api.checking import PATIENCE, until
from veery.api.tweetypie.v1.tweetypie_pb2 import ImportTweetsRequest
from veery_servers import text
from veery_servers.peers import Peers
from veery_servers.searching import analysis


@dataclass
class Known:
    id: int
    author: int
    created_ms: int
    text: str
    likes: int = 0
    reply_to: "Known | None" = None
    quotes: bool = False
    deleted: bool = False
    root: int = field(init=False)

    def __post_init__(self):
        self.root = self.reply_to.root if self.reply_to else self.id
        self.rewrite(self.text)

    def rewrite(self, written):
        self.text, self.spaced = written, f" {' '.join(analysis.words(written))} "
        found = [(each.kind.name, written[each.start : each.end]) for each in text.entities(written)]
        self.kinds = {kind for kind, _ in found}
        self.tags = [signed for kind, signed in found if kind != "URL"]
        self.folded_tags = set(map(analysis.tag, self.tags))
        self.urls = [f" {' '.join(analysis.words(url))} " for kind, url in found if kind == "URL"]

    @cached_property
    def date(self):
        return f"{datetime.fromtimestamp(self.created_ms / 1000, UTC):%Y-%m-%d}"


async def import_known(v, tweets):
    for at in range(0, len(tweets), 5_000):
        part = tweets[at : at + 5_000]
        request = ImportTweetsRequest(
            ids=[each.id for each in part],
            authors=[each.author for each in part],
            created_ms=[each.created_ms for each in part],
            texts=[each.text for each in part],
        )
        assert (await Peers(v.channel).tweetypie.ImportTweets(request)).report.added == len(part)


def _leaf(dice, sample, followed):
    """One that `sample` passes, where it can."""
    kind, word = dice.randrange(20), dice.choice(sample.spaced.split() or ["none"])
    if kind == 0:
        return f"from:{sample.author}", lambda t: t.author == sample.author
    if kind == 1:
        return f"since:{sample.date}", lambda t: t.date >= sample.date
    if kind == 2:
        return f"until:{sample.date}", lambda t: t.date < sample.date
    if kind == 3:
        return "filter:follows", lambda t: t.author in followed
    if kind == 4:
        name, entity = dice.choice([("links", "URL"), ("hashtags", "HASHTAG"), ("mentions", "MENTION")])
        return f"has:{name}", lambda t: entity in t.kinds
    if kind == 5:
        return f"min_faves:{sample.likes}", lambda t: t.likes >= sample.likes
    if kind == 6:
        return f"conversation_id:{sample.root}", lambda t: t.root == sample.root
    if kind == 7:
        return dice.choice([("is:reply", lambda t: bool(t.reply_to)), ("is:quote", lambda t: t.quotes)])
    if kind == 8 and (parent := sample.reply_to):
        return f"to:{parent.author}", lambda t: bool(t.reply_to) and t.reply_to.author == parent.author
    if kind in (9, 10) and sample.tags:
        folded = analysis.tag(tag := dice.choice(sample.tags))
        return tag, lambda t: folded in t.folded_tags
    if kind == 11 and sample.urls:
        part = dice.choice(sample.urls[0].split())
        return f"url:{part}", lambda t: any(f" {part} " in url for url in t.urls)
    if kind in range(12, 16):
        at = dice.randrange(len(sample.text))
        piece = re.sub('["“”]', " ", sample.text[at : at + dice.randint(2, 14)])
        if words := analysis.words(piece):
            spaced = f" {' '.join(words)} "
            return f'"{piece}"', lambda t: spaced in t.spaced
    word = "none" if analysis.words(word) != [word] else word
    return word, lambda t: f" {word} " in t.spaced


def query(dice, tweets, followed=(), depth=2, sample=None):
    sample = sample or dice.choice(tweets)
    shape = dice.randrange(5) if depth else 0
    if shape < 2:
        return _leaf(dice, sample, followed)
    other = sample if shape == 2 else None
    (a, left), (b, right) = (query(dice, tweets, followed, depth - 1, each) for each in (sample, other))
    if shape == 2:
        return f"({a} {b})", lambda t: left(t) and right(t)
    if shape == 3:
        return f"({a} OR {b})", lambda t: left(t) or right(t)
    return f"({a} -{b})", lambda t: left(t) and not right(t)


def scanned(newest_first, matches, most=None):
    found = []
    for tweet in newest_first:
        if not tweet.deleted and matches(tweet):
            found.append(tweet.id)
            if len(found) == most:
                break
    return found


async def searched(v, viewer, written, most=None, page_size=100, **options):
    found, token = [], ""
    while True:
        page = await v.search(viewer, written, page_size=page_size, page_token=token, **options)
        assert not page.degraded
        found += [item.id for item in page.items]
        if not (token := page.next_page_token) or len(found) >= (most or 2**63):
            return found[:most]


async def settled(v, patience=PATIENCE):
    """The status of the index, once no part of it is being rebuilt."""
    status = []

    async def is_whole():
        status[:] = (await v.index_status()).partitions
        return not any(each.rebuilding for each in status)

    await until(is_whole, patience)
    return status
