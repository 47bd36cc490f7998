"""The rules of the graph, as changes to the rows that a transaction has locked.

A change locks the nodes of both accounts, so changes to one pair never interleave. It decides by
the edges that the actor holds; the rows at the other end only mirror them.
"""

from collections import Counter
from collections.abc import Callable, Collection
from dataclasses import dataclass, fields
from itertools import chain
from operator import itemgetter

from veery.api.events.v1 import events_pb2 as events
from veery.api.events.v1.events_pb2 import Event
from veery_mesh import FailedPrecondition, InvalidArgument, NotFound
from veery_servers.socialgraph import tables
from veery_servers.socialgraph.tables import (
    BLOCKING,
    FOLLOWED_BY,
    FOLLOWING,
    MUTING,
    REQUESTING,
    RETWEETS_OFF,
    EdgeKey,
)
from veery_servers.storage.rows import Rows
from veery_servers.storage.transaction import Transaction

MAX_MUTED_WORDS = 200

_EDGE_COLUMNS = [column.name for column in fields(tables.EdgeRow)]
_FIRST, _SECOND = itemgetter(0), itemgetter(1)
MIRRORS: dict[int, int] = {
    FOLLOWING: FOLLOWED_BY,
    REQUESTING: tables.REQUESTED_BY,
    BLOCKING: tables.BLOCKED_BY,
}
# The events of removing an edge, and of adding one.
_EVENTS: dict[int, tuple[events.Kind.ValueType, events.Kind.ValueType]] = {
    FOLLOWING: (events.KIND_UNFOLLOWED, events.KIND_FOLLOWED),
    REQUESTING: (events.KIND_FOLLOW_REQUEST_ENDED, events.KIND_FOLLOW_REQUESTED),
    BLOCKING: (events.KIND_UNBLOCKED, events.KIND_BLOCKED),
    MUTING: (events.KIND_UNMUTED, events.KIND_MUTED),
    RETWEETS_OFF: (events.KIND_RETWEETS_TURNED_ON, events.KIND_RETWEETS_TURNED_OFF),
}


@dataclass(frozen=True)
class GraphChange:
    apply: Callable[["GraphDraft"], bytes | None]
    # Actor and other account. They are the same for a change to one account.
    pairs: Collection[tuple[int, int]]
    words: Collection[tuple[int, str]] = ()
    # It has no event for each edge.
    imported: bool = False
    # It only adds follows, so fewer edges are read.
    only_following: bool = False


class GraphDraft:
    def __init__(self, follow_limit: int, transaction: Transaction, imported: bool) -> None:
        self._follow_limit = follow_limit
        self._imported = imported
        self._transaction = transaction
        # As they were when loaded.
        self._erased: set[int] = set()
        self._loaded_edges: list[tables.EdgeRow] = []
        # As tuples, since a row object for each would be most of their cost.
        self._bulk_edges: list[tuple[int, int, int, int]] = []
        self._nodes = Rows(transaction, tables.NODES)
        self._edges = Rows(transaction, tables.EDGES)
        self._words = Rows(transaction, tables.WORDS)
        self._relations_changed: dict[int, tables.NodeRow] = {}
        self._followers_changed: dict[int, tables.NodeRow] = {}
        self._events: list[Event] = []

    @staticmethod
    async def load(follow_limit: int, transaction: Transaction, changes: list[GraphChange]) -> "GraphDraft":
        draft = GraphDraft(follow_limit, transaction, any(change.imported for change in changes))
        pairs = [pair for change in changes for pair in change.pairs]
        nodes = await draft._nodes.load(set(chain.from_iterable(pairs)), lock=True)
        draft._erased = {node.id for node in nodes if node.erased}
        only_following = all(change.only_following for change in changes)
        draft._loaded_edges = await draft._edges.load(sorted(_possible_edges(pairs, nodes, only_following)))
        await draft._words.load({key for change in changes for key in change.words})
        return draft

    async def save(self) -> list[Event]:
        await self._nodes.save()
        await self._edges.save()
        if self._bulk_edges:
            await self._transaction.copy("graph_edges", _EDGE_COLUMNS, self._bulk_edges)
        await self._words.save()
        for node in self._relations_changed.values():
            self._tell(events.KIND_RELATIONS_CHANGED, node.id, node.relations_version)
        for node in self._followers_changed.values():
            self._tell(events.KIND_FOLLOWERS_CHANGED, node.id, node.followers_version)
        return self._events

    def has(self, user: int, relation: int, other: int) -> bool:
        return (user, relation, other) in self._edges

    def follow(self, user: int, other: int, protected_at: int = 0) -> bool:
        """Tells whether anything changed. `protected_at` is the version of `other`, if it is protected."""
        edge = self._edges.get
        if user == other:
            raise InvalidArgument(f"user {user} cannot follow themselves", "SELF_RELATION")
        if edge((user, FOLLOWING, other)):
            return False
        if edge((user, REQUESTING, other)):
            if not protected_at:
                self.approve(other, user)
            return not protected_at
        if edge((user, BLOCKING, other)) or edge((other, BLOCKING, user)):
            raise FailedPrecondition(f"there is a block between users {user} and {other}", "BLOCKED")
        if self._room_to_follow(user) <= 0:
            message = f"user {user} already follows the limit of {self._follow_limit:,} accounts"
            raise FailedPrecondition(message, "FOLLOW_LIMIT")
        self._change(user, REQUESTING if protected_at else FOLLOWING, other, 1, protected_at)
        return True

    def follow_strangers(self, pairs: list[tuple[int, int]]) -> Collection[tuple[int, int]]:
        """Adds at once the follows that no rule bears on, and gives the rest, which are for `follow`."""
        wanted = Counter(map(_FIRST, pairs))
        full = {user for user, count in wanted.items() if count > self._room_to_follow(user)}
        doubtful = {(user, user) for user in wanted}
        for edge in self._loaded_edges:
            doubtful.update(((edge.user_id, edge.other_id), (edge.other_id, edge.user_id)))
        if full or self._erased or len(set(pairs)) < len(pairs):
            doubtful.update(
                pair
                for pair, count in Counter(pairs).items()
                if count > 1 or pair[0] in full or not self._erased.isdisjoint(pair)
            )
        plain = [pair for pair in pairs if pair not in doubtful]
        versions = {}
        for user, count in Counter(map(_FIRST, plain)).items():
            node = self._change_relations(user)
            node.following += count
            versions[user] = node.relations_version
        for other, count in Counter(map(_SECOND, plain)).items():
            self._change_followers(other).followers += count
        self._bulk_edges = [(user, FOLLOWING, other, versions[user]) for user, other in plain]
        self._bulk_edges += [(other, FOLLOWED_BY, user, versions[user]) for user, other in plain]
        self._bulk_edges.sort(key=_FIRST)
        return doubtful

    def unfollow(self, user: int, other: int) -> None:
        self.set(user, FOLLOWING, other, False)
        self.set(user, REQUESTING, other, False)

    def approve(self, user: int, follower: int) -> None:
        if not self.has(follower, REQUESTING, user) and not self.has(follower, FOLLOWING, user):
            raise NotFound(f"user {follower} has not asked to follow user {user}", "REQUEST_NOT_FOUND")
        self.set(follower, REQUESTING, user, False)
        self.set(follower, FOLLOWING, user, True)

    def approve_if_older(self, user: int, follower: int, public_at: int) -> None:
        """A request made after the account turned protected again must go on waiting."""
        request = self._edges.get((follower, REQUESTING, user))
        if request and request.version < public_at:
            self.approve(user, follower)

    def block(self, user: int, other: int) -> None:
        self.unfollow(user, other)
        self.unfollow(other, user)
        self.set(user, BLOCKING, other, True)

    def set(self, user: int, relation: int, other: int, present: bool) -> None:
        if self.has(user, relation, other) != present:
            self._change(user, relation, other, 1 if present else -1)

    def set_word(self, user: int, word: str, muted: bool) -> None:
        if ((user, word) in self._words) == muted or (muted and self._is_erased(user)):
            return
        if not muted:
            self._words.remove((user, word))
        elif (node := self._nodes.get(user)) and node.muted_words >= MAX_MUTED_WORDS:
            raise FailedPrecondition(
                f"user {user} has muted the limit of {MAX_MUTED_WORDS} words", "WORD_LIMIT"
            )
        else:
            self._words.add(tables.WordRow(user, word))
        self._change_relations(user).muted_words += 1 if muted else -1

    def mark_pulled(self, author: int) -> None:
        if not ((node := self._nodes.get(author)) and node.pulled):
            self._nodes.edit(author).pulled = True
            self._tell(events.KIND_AUTHOR_PULLED, author, 0)

    def mark_erased(self, user: int) -> None:
        """Writes that raced the account's deletion then add nothing, as if they had come just before it."""
        if not self._is_erased(user):
            # With these two, Fanout does nothing for each of its tweets that is purged.
            self._change_followers(user).erased = True
            self.mark_pulled(user)

    def _is_erased(self, user: int) -> bool:
        node = self._nodes.get(user)
        return node is not None and node.erased

    def _room_to_follow(self, user: int) -> int:
        node = self._nodes.get(user)
        return self._follow_limit - (node.following + node.requesting if node else 0)

    def _change(self, user: int, relation: int, other: int, step: int, version: int = 0) -> None:
        """Adds an edge if `step` is 1, and removes it if it is -1."""
        if step > 0 and (self._is_erased(user) or self._is_erased(other)):
            return
        node = self._change_relations(user)
        if relation == FOLLOWING:
            version = node.relations_version
            node.following += step
            self._change_followers(other).followers += step
        elif relation == REQUESTING:
            node.requesting += step
        elif relation == BLOCKING:
            node.blocking += step
            self._change_relations(other)
        mirror = MIRRORS.get(relation)
        if step > 0:
            self._edges.add(tables.EdgeRow(user, relation, other, version))
            if mirror:
                self._edges.add(tables.EdgeRow(other, mirror, user, version))
        else:
            self._edges.remove((user, relation, other))
            if mirror:
                self._edges.remove((other, mirror, user))
        if not self._imported:
            self._tell(_EVENTS[relation][step > 0], user, node.relations_version, other)

    def _change_relations(self, user: int) -> tables.NodeRow:
        if not (node := self._relations_changed.get(user)):
            node = self._relations_changed[user] = self._nodes.edit(user)
            node.relations_version += 1
        return node

    def _change_followers(self, user: int) -> tables.NodeRow:
        if not (node := self._followers_changed.get(user)):
            node = self._followers_changed[user] = self._nodes.edit(user)
            node.followers_version += 1
        return node

    def _tell(self, kind: events.Kind.ValueType, user: int, version: int, other: int = 0) -> None:
        self._events.append(
            Event(kind=kind, user_id=user, other_user_id=other, version=version, imported=self._imported)
        )


def _possible_edges(
    pairs: list[tuple[int, int]], nodes: list[tables.NodeRow], only_following: bool
) -> set[EdgeKey]:
    """The edges that the rules may ask about, less those that the nodes' counts rule out."""
    keys: set[EdgeKey] = set()
    for relation, both_ways, holders in (
        (FOLLOWING, not only_following, {node.id for node in nodes if node.following}),
        (REQUESTING, not only_following, {node.id for node in nodes if node.requesting}),
        (BLOCKING, True, {node.id for node in nodes if node.blocking}),
    ):
        if holders:
            keys.update([(user, relation, other) for user, other in pairs if user in holders])
            if both_ways:
                keys.update([(other, relation, user) for user, other in pairs if other in holders])
    if not only_following:
        keys.update((user, relation, other) for user, other in pairs for relation in (MUTING, RETWEETS_OFF))
    return keys
