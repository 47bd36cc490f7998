"""Finds the documents of one segment that match a clause.

A matcher can list its documents in a window, or tell which of some others' it keeps. The rarest part
of a conjunction lists and the rest keep, so a common word costs only a binary search for each
candidate. Windows go back from the newest document, and widen until the page is full.
"""

from collections.abc import Callable
from operator import attrgetter
from typing import Protocol

import numpy as np

from veery_servers.earlybird.postings import Postings
from veery_servers.earlybird.segment import Docs, Found, Mask, Segment
from veery_servers.ordered import among
from veery_servers.searching import clauses
from veery_servers.searching.analysis import field

# Sifting this many candidates costs little more than sifting one.
_FIRST_WINDOW = 100
_WIDENING = 8
_NO_DOCS = np.empty(0, np.intp)
_SIZE = attrgetter("size")


class Matcher(Protocol):
    #: About how many candidates it has.
    size: int

    def docs(self, start: int, stop: int) -> Docs:
        """Ascending. One may be there twice."""

    def keeps(self, docs: Docs) -> Mask:
        """`docs` are ascending, and there is at least one."""


class _Term:
    __slots__ = ("_postings", "_segment", "size")

    def __init__(self, segment: Segment, found: Found) -> None:
        self._segment = segment
        self.size, self._postings = found

    def postings(self) -> Postings:
        if callable(self._postings):
            self._postings = self._postings()
        return self._postings

    def within(self, start: int, stop: int) -> Postings:
        found, starts = self.postings(), self._segment.starts
        if start or stop < len(starts) - 1:
            first, last = found.searchsorted(starts[start : stop + 1 : stop - start]).tolist()
            return found[first:last]
        return found

    def docs(self, start: int, stop: int) -> Docs:
        return self._segment.ends.searchsorted(self.within(start, stop), "right")

    def keeps(self, docs: Docs) -> Mask:
        postings, ends = self.postings(), self._segment.ends.take(docs)
        # With no posting before a document's end, this takes the last of all, which is after it.
        last = postings.take(postings.searchsorted(ends) - 1)
        return (last >= self._segment.starts.take(docs)) & (last < ends)


class _Phrase:
    __slots__ = ("_segment", "_terms", "size")

    def __init__(self, segment: Segment, terms: list[tuple[int, int, _Term]]) -> None:
        """`terms` each come with their size and their place in the phrase."""
        terms.sort()
        self._segment = segment
        self._terms = terms
        self.size = terms[0][0]

    def docs(self, start: int, stop: int) -> Docs:
        (_, lead, rarest), *others = self._terms
        found = rarest.within(start, stop)
        for _, place, term in others:
            # Before the segment's start it wraps around, to a posting that no list has.
            if not (found := found[among(term.postings(), found + (place - lead) % 2**32)]).size:
                return _NO_DOCS
        return self._segment.ends.searchsorted(found, "right")

    def keeps(self, docs: Docs) -> Mask:
        if not (kept := self._terms[0][2].keeps(docs)).any():
            return kept
        return among(self.docs(int(docs[0]), int(docs[-1]) + 1), docs)


class _Test:
    """For what has no postings, and has to look at each document."""

    def __init__(self, size: int, keeps: Callable[[Docs], Mask]) -> None:
        self.size = size
        self._keeps = keeps

    def docs(self, start: int, stop: int) -> Docs:
        return (every := np.arange(start, stop))[self._keeps(every)]

    def keeps(self, docs: Docs) -> Mask:
        return self._keeps(docs)


class _And:
    def __init__(self, parts: list[Matcher]) -> None:
        parts.sort(key=_SIZE)
        self._parts = parts
        self.size = parts[0].size

    def docs(self, start: int, stop: int) -> Docs:
        docs = self._parts[0].docs(start, stop)
        for part in self._parts[1:]:
            if not docs.size:
                break
            docs = docs[part.keeps(docs)]
        return docs

    def keeps(self, docs: Docs) -> Mask:
        return np.logical_and.reduce([part.keeps(docs) for part in self._parts])  # type: ignore[no-any-return]


class _Or:
    def __init__(self, parts: list[Matcher]) -> None:
        self._parts = parts
        self.size = sum(map(_SIZE, parts))

    def docs(self, start: int, stop: int) -> Docs:
        matched = np.zeros(stop, np.bool_)
        for part in self._parts:
            matched[part.docs(start, stop)] = True
        return matched[start:].nonzero()[0] + start

    def keeps(self, docs: Docs) -> Mask:
        return np.logical_or.reduce([part.keeps(docs) for part in self._parts])  # type: ignore[no-any-return]


def matcher(clause: clauses.Clause, segment: Segment) -> Matcher | None:
    """None if nothing in the segment can match."""
    if type(clause) is clauses.Terms:
        return _phrase(clause.terms, segment)
    everything = len(segment.ids)
    match clause:
        case clauses.And():
            parts = []
            for each in clause.clauses:
                if not (part := matcher(each, segment)):
                    return None
                parts.append(part)
            return _And(parts)
        case clauses.Or():
            return _any([matcher(each, segment) for each in clause.clauses])
        case clauses.Not():
            unwanted = matcher(clause.clause, segment)
            return _Test(everything, lambda docs: ~unwanted.keeps(docs) if unwanted else docs >= 0)
        case clauses.Authors():
            return (written := segment.by_authors(clause.ids)) and _Test(*written)
        case clauses.Days(since, until) if since <= segment.last_day and until > segment.first_day:
            return _Test(everything, lambda docs: ((days := segment.days[docs]) >= since) & (days < until))
        case clauses.MinLikes(count):
            return _Test(everything, lambda docs: segment.marks[docs] > count)
        case clauses.Conversation(root):
            _, roots = segment.locate(np.array([root]))
            replies = _phrase([field("conversation_id", root)], segment)
            return _any([replies, _Test(1, lambda docs: docs == roots[0]) if roots.size else None])
    return None


def newest(found: Matcher, segment: Segment, before: int, limit: int) -> list[int]:
    """The highest ids below `before` that it matches, in descending order."""
    ids: list[int] = []
    stop = segment.end_before(before)
    width = max((limit + _FIRST_WINDOW) * len(segment.ids) // (found.size or 1), 1)
    while stop:
        start = max(stop - width, 0)
        if (docs := found.docs(start, stop)).size:
            more = segment.ids.take(docs.compress(segment.marks.take(docs)))
            if before <= segment.newest:
                more = more[more < before]
            if more.size > 2 * limit:
                more = _highest(more, limit)
            ids = sorted({*ids, *more.tolist()}, reverse=True)[:limit]
        if len(ids) == limit and (not start or ids[-1] > segment.ceilings[start - 1]):
            break
        stop, width = start, width * _WIDENING
    return ids


def every(found: Matcher, segment: Segment) -> Docs:
    docs = found.docs(0, len(segment.ids))
    return docs.compress(segment.marks.take(docs))


def _highest(ids: Docs, limit: int) -> Docs:
    ids.sort()
    is_last = np.ones(len(ids), np.bool_)
    np.not_equal(ids[:-1], ids[1:], out=is_last[:-1])
    return ids[is_last][-limit:]


def _phrase(terms: list[str], segment: Segment) -> Matcher | None:
    if len(terms) == 1:
        return (found := segment.find(terms[0])) and _Term(segment, found)
    placed = []
    for place, term in enumerate(terms):
        if not (found := segment.find(term)):
            return None
        placed.append((found[0], place, _Term(segment, found)))
    return _Phrase(segment, placed)


def _any(choices: list[Matcher | None]) -> Matcher | None:
    parts = list(filter(None, choices))
    return _Or(parts) if len(parts) > 1 else parts[0] if parts else None
