"""Finds the documents of one segment that match a clause.

A matcher can list its documents in a window, or tell which of some others' it keeps. The rarest part
of a conjunction lists and the rest keep, so a common word costs only a binary search for each
candidate. Windows go back by rank from the highest id, and widen until the page is full.
"""

from collections.abc import Callable
from operator import attrgetter
from time import monotonic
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
# Time is checked between windows, so a costly query gets narrow ones.
_WINDOW_WORK = 2_000_000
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
        return self._docs_around(self._terms[0][2].within(start, stop))

    def keeps(self, docs: Docs) -> Mask:
        rarest, segment = self._terms[0][2].postings(), self._segment
        distinct = _distinct(docs)
        stops = rarest.searchsorted(segment.ends.take(distinct))
        counts = stops - rarest.searchsorted(segment.starts.take(distinct))
        inside = np.arange(counts.sum()) + (stops - counts.cumsum()).repeat(counts)
        return among(self._docs_around(rarest.take(inside)), docs)

    def _docs_around(self, found: Postings) -> Docs:
        """Those in which the phrase stands around these postings of its rarest term."""
        (_, lead, _), *others = self._terms
        for _, place, term in others:
            if not found.size:
                return _NO_DOCS
            # Before the segment's start it wraps around, to a posting that no list has.
            found = found[among(term.postings(), found + (place - lead) % 2**32)]
        return self._segment.ends.searchsorted(found, "right")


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


class Search:
    """One clause in one segment."""

    __slots__ = ("_segment", "_terms", "_work", "matcher")

    def __init__(self, clause: clauses.Clause, segment: Segment) -> None:
        self._segment = segment
        # A term is read once, however often the query repeats it.
        self._terms: dict[str, _Term] = {}
        # The most candidates that the parts could sift, in all.
        self._work = 0
        #: None if nothing in the segment can match.
        self.matcher = self._match(clause)

    def newest(self, before: int, limit: int, above: int, give_up_at: float) -> tuple[list[int], int]:
        """The highest matching ids below `before`, descending, and a floor if it gave up short of them."""
        segment, found = self._segment, self.matcher
        assert found
        ids: list[int] = []
        size, stop = len(segment.ids), segment.rank_of(before)
        end = segment.rank_of(above + 1) if above >= segment.oldest else 0
        width, widest = (limit + _FIRST_WINDOW) * size // (found.size or 1), _WINDOW_WORK * size // self._work
        while stop > end:
            start = max(stop - min(width, widest) - 1, end)
            if (docs := self._window(found, start, stop)).size:
                more = segment.ids.take(docs.compress(segment.marks.take(docs)))
                if before <= segment.newest:
                    more = more[more < before]
                if more.size > 2 * limit:
                    more.sort()
                    more = _distinct(more)[-limit:]
                ids = sorted({*ids, *more.tolist()}, reverse=True)[:limit]
            if start == end:
                break
            unread = int(segment.ids_by_rank[start - 1])
            if len(ids) == limit and ids[-1] > unread:
                break
            if unread + 1 < before and monotonic() > give_up_at:
                return ids, unread + 1
            stop, width = start, (stop - start) * _WIDENING
        return ids, 0

    def every(self) -> Docs:
        docs = self.matcher.docs(0, len(self._segment.ids)) if self.matcher else _NO_DOCS
        return docs.compress(self._segment.marks.take(docs))

    def _window(self, found: Matcher, start: int, stop: int) -> Docs:
        """The matches with these ranks, and perhaps others that lie among them."""
        segment = self._segment
        (first, last), size = segment.span(start, stop), len(segment.ids)
        # Tweets that came out of order may lie so far apart that testing each is less work than listing.
        if min(found.size, size) * (last - first) <= 2 * (stop - start) * size:
            return found.docs(first, last)
        docs = np.sort(segment.ranked(start, stop))
        return docs[found.keeps(docs)]

    def _match(self, clause: clauses.Clause) -> Matcher | None:
        if type(clause) is clauses.Terms:
            return self._phrase(clause.terms) if len(clause.terms) > 1 else self._term(clause.terms[0])
        if type(clause) is clauses.And:
            parts = []
            for each in clause.clauses:
                if not (part := self._match(each)):
                    return None
                parts.append(part)
            return _And(parts)
        segment, size = self._segment, len(self._segment.ids)
        self._work += size
        match clause:
            case clauses.Or():
                return _any(list(map(self._match, clause.clauses)))
            case clauses.Not():
                unwanted = self._match(clause.clause)
                return _Test(size, lambda docs: ~unwanted.keeps(docs) if unwanted else docs >= 0)
            case clauses.Authors():
                return (written := segment.by_authors(clause.ids)) and _Test(*written)
            case clauses.Days(since, until) if since <= segment.last_day and until > segment.first_day:
                return _Test(size, lambda docs: ((days := segment.days[docs]) >= since) & (days < until))
            case clauses.MinLikes(count):
                return _Test(size, lambda docs: segment.marks[docs] > count)
            case clauses.Conversation(root):
                _, roots = segment.locate(np.array([root]))
                replies = self._term(field("conversation_id", root))
                return _any([replies, _Test(1, lambda docs: docs == roots[0]) if roots.size else None])
        return None

    def _term(self, written: str) -> _Term | None:
        if not (term := self._terms.get(written)):
            if not (found := self._segment.find(written)):
                return None
            term = self._terms[written] = _Term(self._segment, found)
        self._work += term.size + len(self._segment.ids)
        return term

    def _phrase(self, terms: list[str]) -> Matcher | None:
        placed = []
        for place, written in enumerate(terms):
            if not (term := self._term(written)):
                return None
            placed.append((term.size, place, term))
        return _Phrase(self._segment, placed)


def _distinct(ascending: Docs) -> Docs:
    is_last = np.ones(len(ascending), np.bool_)
    np.not_equal(ascending[:-1], ascending[1:], out=is_last[:-1])
    return ascending[is_last]


def _any(choices: list[Matcher | None]) -> Matcher | None:
    parts = list(filter(None, choices))
    return _Or(parts) if len(parts) > 1 else parts[0] if parts else None
