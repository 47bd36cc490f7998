"""A Twitter or X archive, as they have been since 2019."""

import re
from collections.abc import Iterator
from functools import partial
from typing import Any
from xml.sax.saxutils import unescape

from veery_servers.importer import values
from veery_servers.importer.archives.contents import MISSHAPEN, Cells, Contents, LeftOut, Owner
from veery_servers.importer.archives.package import Package
from veery_servers.importer.scratch import DiskMap
from veery_servers.importer.source import UnreadableFile
from veery_servers.storage.snowflake import decode

LANDMARK = "account.js"

# Files whose tweets may also be in tweets.js, where nothing marks them.
_RESTRICTED = {
    "twitter-circle-tweet": "Circle tweets, which were for chosen people",
    "community-tweet": "Community tweets, which were for a Community",
    "deleted-tweets?": "deleted tweets",
}
_UNREAD = {
    r"direct-messages?(-group)?(-part\d+)?\.js": "direct messages, which were not public",
    r"lists-\w+\.js": "lists, which Veery does not have",
}
_LOST = {
    rf"{stem}\.js": f"{what}, which manifest.js lists and the archive lacks"
    for stem, what in {
        "tweets?": "tweets",
        "note-tweet": "long posts",
        "block": "blocks",
        "mute": "mutes",
        "follow(ing|er)": "follows",
        "like": "likes",
    }.items()
}
# From its first trial to its end, with a day to spare.
_CIRCLE_MS = range(values.unix_ms("2022-05-02"), values.unix_ms("2023-11-02"))
_MAYBE_CIRCLE = (
    "tweets from May 2022 to October 2023, since this archive does not say which were for a Circle; "
    "if none were, give --no-circle"
)
_STATUS = re.compile(r"https?://(?:\w+\.)?(?:twitter|x)\.com/(?:\w+|i/web)/status(?:es)?/(\d+)/?(?:\?.*)?")
_SHORT_LINK = re.compile(r"https?://t\.co/\w+")
_LEADING_MENTIONS = re.compile(r"^(?:@\w+\s+)*")
_LISTED_FILE = re.compile(rb'"data/([\w-]+\.js)"')
_MANIFEST_BYTES = 1 << 20


def read(package: Package, *, public: bool, no_circle: bool) -> Contents:
    if LANDMARK not in package.names:
        raise UnreadableFile("it has no data/account.js, as Twitter's archives have had since 2019")
    archive = _Archive(package)
    try:
        contents = Contents(archive.owner(public), external_tweets=False)
        tweets = _Tweets(archive, contents, no_circle)
    except MISSHAPEN:
        raise UnreadableFile("the files that tell whose it is, and what is private, cannot be read") from None
    me = contents.owner.external_id
    for kind, stem, key, own, other in (
        ("blocks", "block", "blocking", "user", "blocked"),
        ("mutes", "mute", "muting", "user", "muted"),
        ("follows", "following", "following", "follower", "followee"),
        ("follows", "follower", "follower", "followee", "follower"),
    ):
        contents.add(kind, f"{stem}.js", archive.records(stem, key), partial(_relation, {own: me}, other))
    contents.add("tweets", "tweets.js", archive.records("tweets?", "tweet"), tweets.read)
    contents.add("likes", "like.js", archive.records("like", "like"), partial(_like, me))
    contents.pass_over(package.names, _UNREAD)
    contents.pass_over(archive.absent, _LOST)
    return contents


class _Archive:
    def __init__(self, package: Package) -> None:
        self._package = package
        self.absent: list[str] = []
        if "manifest.js" in package.names:
            with package.open("manifest.js") as manifest:
                listed = _LISTED_FILE.findall(manifest.read(_MANIFEST_BYTES))
            self.absent = [name.decode() for name in listed if name.decode() not in package.names]

    def files(self, stem: str) -> list[str]:
        pattern = re.compile(rf"{stem}(-part\d+)?\.js")
        found = list(filter(pattern.fullmatch, self._package.names))
        if found and (absent := list(filter(pattern.fullmatch, self.absent))):
            raise UnreadableFile(
                f"manifest.js lists {absent[0]}, which is not there; unpack every part into one folder"
            )
        return found

    def records(self, stem: str, key: str) -> Iterator[Any]:
        """Archives before 2020 do not wrap each record in its key."""
        records = (record for name in self.files(stem) for record in self._package.records(name, "item"))
        return (each.get(key, each) if isinstance(each, dict) else each for each in records)

    def owner(self, public: bool) -> Owner:
        (account,) = self.records("account", "account")
        # It covers six months, so an account that has been protected for longer has none.
        history = self.records("protected-history", "protectedHistory")
        _, last = max(((each["protectedAt"], each["action"].lower()) for each in history), default=("", ""))
        why = ""
        if last not in ("", "unprotect"):
            why = "it was protected on Twitter"
            if public:
                raise UnreadableFile("the account was protected, so --public does not apply")
        elif not last and not public:
            why = "neither the archive nor --public says that it was public; update_user changes that"
        name = account.get("accountDisplayName", "")
        return Owner(_account(account["accountId"]), account["username"], name, why)


class _Tweets:
    def __init__(self, archive: _Archive, contents: Contents, no_circle: bool) -> None:
        self._contents = contents
        self._circle_is_known = no_circle or bool(archive.files("twitter-circle-tweet"))
        self._restricted = DiskMap()
        for stem, why in _RESTRICTED.items():
            for tweet in archive.records(stem, "tweet"):
                self._restricted.add(int(tweet["id_str"]))
                contents.left_out[why] += 1
        # Long posts have no tweet's id, so they are found by their second.
        self._long_posts = DiskMap()
        for note in archive.records("note-tweet", "noteTweet"):
            links = {url["shortUrl"]: url["expandedUrl"] for url in note["core"].get("urls", ())}
            self._long_posts.add(
                values.unix_ms(note["createdAt"]) // 1000, _expanded(note["core"]["text"], links)
            )

    def read(self, tweet: Any) -> Cells:
        tweet_id, created_ms = int(tweet["id_str"]), values.unix_ms(tweet["created_at"])
        if tweet_id in self._restricted:
            raise LeftOut
        if tweet.get("community_id_str") or "scopes" in tweet:
            raise LeftOut("tweets that were for a Community or an advertisement's audience")
        if tweet["full_text"].startswith("RT @"):
            raise LeftOut("retweets, since an archive does not name the original")
        if not self._circle_is_known and created_ms in _CIRCLE_MS:
            raise LeftOut(_MAYBE_CIRCLE)
        edits = tweet.get("edit_info", {})
        versions = edits.get("initial") or edits.get("edit", {}).get("editControlInitial", {})
        if any(int(each) > tweet_id for each in versions.get("editTweetIds", ())):
            raise LeftOut("earlier versions of edited tweets")
        entities = tweet.get("entities", {})
        if media := tweet.get("extended_entities", entities).get("media"):
            self._contents.left_out["photos and videos; their tweets keep the link"] += len(media)
        links = {
            url["url"]: url["expanded_url"] for url in entities.get("urls", ()) if url.get("expanded_url")
        }
        text = self._whole(_expanded(unescape(tweet["full_text"]), links), created_ms // 1000)
        quoted = _STATUS.fullmatch(text.split()[-1]) if text.strip() else None
        replied_to = tweet.get("in_reply_to_user_id_str")
        return {
            "id": tweet_id,
            "author": self._contents.owner.external_id,
            "text": text,
            "created_at": tweet["created_at"],
            "reply_to": tweet.get("in_reply_to_status_id_str") if replied_to else None,
            "reply_to_author": replied_to and _account(replied_to),
            # A tweet that was cut short ends in a link to itself.
            "quote": quoted[1] if quoted and int(quoted[1]) != tweet_id else None,
        }

    def _whole(self, text: str, second: int) -> str:
        """tweets.js cuts a long post short, and puts the accounts that it replies to before it."""
        start, cut, _ = text.rpartition("…")
        bare = _LEADING_MENTIONS.sub("", start)
        if cut and bare:
            wholes = [each for near in (0, -1, 1) for each in self._long_posts.get(second + near)]
            for whole in wholes:
                if (body := _LEADING_MENTIONS.sub("", whole)).startswith(bare.rstrip()):
                    return start.removesuffix(bare) + body
            if wholes:
                self._contents.left_out["ends of long posts, which begin otherwise in note-tweet.js"] += 1
        return text


def _expanded(text: str, links: dict[str, str]) -> str:
    return _SHORT_LINK.sub(lambda link: links.get(link[0], link[0]), text)


def _account(account_id: str) -> str:
    """Twitter's number for an account may be someone else's id here."""
    return f"twitter:{int(account_id)}"


def _relation(own: Cells, column: str, record: Any) -> Cells:
    return own | {column: _account(record["accountId"])}


def _like(user: str, like: Any) -> Cells:
    """An archive has no time for a like, so it takes its tweet's."""
    return {
        "user": user,
        "tweet": like["tweetId"],
        "created_at": decode(int(like["tweetId"])).unix_ms // 1000,
    }
