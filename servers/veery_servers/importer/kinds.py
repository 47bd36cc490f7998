"""What can be imported: each kind's columns, and the RPC that takes them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

from veery.api.gizmoduck.v1.gizmoduck_pb2 import ImportUsersRequest
from veery.api.socialgraph.v1 import socialgraph_pb2 as graph
from veery.api.tweetypie.v1.tweetypie_pb2 import ImportLikesRequest, ImportTweetsRequest, TweetName
from veery_servers.importer import values
from veery_servers.peers import Peers


@dataclass(frozen=True)
class Column:
    name: str
    # The request's field.
    field: str
    read: Callable[[str], Any]
    required: bool = True
    is_account: bool = False
    # It names a tweet that this one refers to.
    is_link: bool = False
    # Other names that files give it.
    aliases: tuple[str, ...] = ()

    def spellings(self) -> list[str]:
        """The likeliest first: beside `author_id`, `author` is a handle or a name."""
        endings = ("_id", "") if self.is_account or self.is_link or self.name == "tweet" else ("",)
        return [name + ending for name in (self.name, *self.aliases) for ending in endings]


@dataclass(frozen=True)
class Kind:
    name: str
    columns: tuple[Column, ...]
    request: Callable[..., Any]
    rpc: Callable[[Peers], Any]
    # Live writes by a batch's accounts wait for its transaction, and reads for a turn on the CPU.
    batch_rows: int = 2_500
    # More than one only if their order does not matter.
    batches_in_flight: int = 1
    # Rows know each other by `external_id`, for which a file's `id` column can stand.
    external: bool = False

    def place_of(self, name: str) -> int:
        return [column.name for column in self.columns].index(name)

    @property
    def external_users(self) -> bool:
        return any(column.is_account and column.read is values.external_id for column in self.columns)

    @cached_property
    def link_places(self) -> list[int]:
        return [place for place, column in enumerate(self.columns) if column.is_link]

    @cached_property
    def name_place(self) -> int:
        """Of the value by which other rows refer to this one."""
        return self.place_of("external_id" if self.external else "id")


def kind_named(name: str, *, external_users: bool = False, external_tweets: bool = False) -> Kind:
    """The options say which ids in the file are the caller's own, and not Veery's."""

    def account(column: str, field: str, *aliases: str) -> Column:
        read = values.external_id if external_users else values.identifier
        return Column(column, field, read, is_account=True, aliases=aliases)

    if name == "users":
        return _users(external_users)
    if name == "tweets":
        return _tweets(account("author", "authors", "user"), external_tweets)
    if name == "likes":
        return _likes(account("user", "users"), external_tweets)
    if name == "follows":
        columns = account("follower", "followers"), account("followee", "followees", "followed")
        return Kind(
            name, columns, graph.ImportFollowsRequest, lambda p: p.socialgraph.ImportFollows, 50_000, 2
        )
    relation, actor, other = {
        "blocks": (graph.RELATION_BLOCKING, "blocker", "blocked"),
        "mutes": (graph.RELATION_MUTING, "muter", "muted"),
    }[name]
    return Kind(
        name,
        (account("user", "users", actor), account(other, "others", "other")),
        partial(graph.ImportRestrictionsRequest, relation=relation),
        lambda peers: peers.socialgraph.ImportRestrictions,
    )


def tweet_name(name: int | str) -> TweetName:
    return TweetName(id=name) if isinstance(name, int) else TweetName(external_id=name)


_CREATED_AT = Column("created_at", "created_ms", values.unix_ms)
_OPTIONAL_ID = Column("id", "ids", values.optional(values.identifier, 0), required=False)
_OPTIONAL_EXTERNAL_ID = Column("external_id", "external_ids", values.optional(values.external_id, ""), False)


def _users(external: bool) -> Kind:
    columns = (
        _OPTIONAL_ID if external else Column("id", "ids", values.identifier),
        Column("handle", "handles", values.handle, aliases=("username", "screen_name")),
        Column("display_name", "display_names", values.display_name, required=False),
        Column("external_id", "external_ids", values.external_id) if external else _OPTIONAL_EXTERNAL_ID,
        Column("protected", "protected", values.flag, required=False, aliases=("private", "locked")),
    )
    return Kind("users", columns, ImportUsersRequest, lambda p: p.gizmoduck.ImportUsers, external=external)


def _tweets(author: Column, external: bool) -> Kind:
    def link(name: str, *aliases: str) -> Column:
        read = (_OPTIONAL_EXTERNAL_ID if external else _OPTIONAL_ID).read
        return Column(name, name, read, required=False, is_link=True, aliases=aliases)

    columns = (
        author,
        Column("text", "texts", values.text),
        _CREATED_AT,
        _OPTIONAL_ID,
        _OPTIONAL_EXTERNAL_ID,
        link("reply_to", "in_reply_to", "in_reply_to_status", "parent"),
        link("quote", "quoted", "quote_of", "quoted_status"),
        link("retweet_of", "retweeted_status", "reblog_of", "repost_of"),
        replace(
            author,
            name="reply_to_author",
            field="reply_to_author",
            read=values.optional(author.read, 0),
            required=False,
            aliases=("in_reply_to_user", "in_reply_to_account"),
        ),
    )
    return Kind("tweets", columns, _tweets_request, lambda p: p.tweetypie.ImportTweets, external=external)


def _tweets_request(
    reply_to: Any, quote: Any, retweet_of: Any, reply_to_author: Any, **columns: Any
) -> ImportTweetsRequest:
    request = ImportTweetsRequest(**columns)
    for row, links in enumerate(zip(reply_to, quote, retweet_of, reply_to_author, strict=True)):
        if any(links):
            parent, quoted, original = (tweet_name(name) if name else None for name in links[:3])
            request.links.add(
                row=row, reply_to=parent, quote=quoted, retweet_of=original, reply_to_author=links[3]
            )
    return request


def _likes(user: Column, external: bool) -> Kind:
    field, read = ("external_tweets", values.external_id) if external else ("tweets", values.identifier)
    columns = user, Column("tweet", field, read), _CREATED_AT
    return Kind("likes", columns, ImportLikesRequest, lambda peers: peers.tweetypie.ImportLikes)
