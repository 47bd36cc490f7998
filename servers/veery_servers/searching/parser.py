"""Parses X's query syntax. A space binds more tightly than OR, and `-` more tightly than both."""

import re

from veery_mesh import InvalidArgument
from veery_servers import text
from veery_servers.searching import analysis
from veery_servers.searching.clauses import And, Clause, Not, Or, Terms
from veery_servers.searching.operators import OPERATORS, UNSUPPORTED, Accounts

LONGEST_QUERY = 512
DEEPEST_QUERY = 16

# Phones type curly quotes.
_TOKEN = re.compile(
    r"""[()-] | (?:[A-Za-z_]+:)?["“”][^"“”]*["“”]? | [^\s()"“”]+""",
    re.VERBOSE,
)
_QUOTES = '"“”'
_SIGNS = "#＃@＠$"


def parse(query: str, accounts: Accounts) -> Clause:
    if len(query) > LONGEST_QUERY:
        raise _fault(LONGEST_QUERY, f"it is longer than the limit of {LONGEST_QUERY} characters")
    if "\0" in query:
        raise _fault(query.index("\0"), "it contains a NUL")
    return _Parser(query, accounts).whole()


def _fault(position: int, what: str) -> InvalidArgument:
    return InvalidArgument(f"query: {what}, at position {position + 1}", "BAD_QUERY")


class _Parser:
    def __init__(self, query: str, accounts: Accounts) -> None:
        self._accounts = accounts
        self._tokens = _TOKEN.finditer(query)
        self._query = query
        self._has_positive = False
        self._advance()

    def whole(self) -> Clause:
        start = self._at
        clause = self._any(0, negated=False)
        if self._token:
            raise _fault(self._at, "this ) closes nothing")
        if not self._has_positive:
            raise _fault(start, "it has only negations; add something to search for")
        return clause

    def _advance(self) -> None:
        found = next(self._tokens, None)
        self._token, self._at = (found[0], found.start()) if found else ("", len(self._query))

    def _any(self, depth: int, *, negated: bool) -> Clause:
        choices = [self._all(depth, negated)]
        while self._token == "OR":
            self._advance()
            choices.append(self._all(depth, negated))
        return Or(choices) if len(choices) > 1 else choices[0]

    def _all(self, depth: int, negated: bool) -> Clause:
        start, clauses = self._at, []
        while self._token not in ("", ")", "OR"):
            # A dash between spaces is only punctuation.
            if self._token == "-" and not self._query[self._at + 1 : self._at + 2].isspace():
                clauses.append(self._negation(depth, negated))
            elif clause := self._one(depth, negated):
                clauses.append(clause)
        if not clauses:
            raise _fault(start, "a word, phrase or operator is missing")
        return And(clauses) if len(clauses) > 1 else clauses[0]

    def _negation(self, depth: int, negated: bool) -> Clause:
        start = self._at
        self._advance()
        if self._token in ("", "-", "OR") or not (clause := self._one(depth, not negated)):
            raise _fault(start, "this - negates nothing")
        return Not(clause)

    def _one(self, depth: int, negated: bool) -> Clause | None:
        """None for what no tweet is searched by, such as bare punctuation."""
        token, start = self._token, self._at
        self._advance()
        if token == "(":
            if depth == DEEPEST_QUERY:
                raise _fault(start, f"it is nested past the limit of {DEEPEST_QUERY} levels")
            group = self._any(depth + 1, negated=negated)
            if not self._token:
                raise _fault(start, "this ( is never closed")
            self._advance()
            return group
        clause = None if token == "AND" else self._leaf(token, start)
        if clause and not negated:
            self._has_positive = True
        return clause

    def _leaf(self, token: str, start: int) -> Clause | None:
        if not token.isalnum():
            if sum(map(token.count, _QUOTES)) == 1:
                raise _fault(start + max(map(token.find, _QUOTES)), "this quotation mark is never closed")
            name, colon, value = token.partition(":")
            if colon and (name := name.lower()) in OPERATORS:
                try:
                    return OPERATORS[name](value.strip(_QUOTES), self._accounts)
                except ValueError as takes:
                    raise _fault(start + len(name) + 1, f"{name}: takes {takes}") from None
            if value and UNSUPPORTED.fullmatch(name):
                raise _fault(
                    start, "this operator is not supported; put it in quotation marks to search for it"
                )
            if token[0] in _SIGNS and (entities := text.entities(token)) and not entities[0].start:
                tag, rest = Terms([analysis.tag(token[: entities[0].end])]), _words(token[entities[0].end :])
                return And([tag, rest]) if rest else tag
        return _words(token)


def _words(written: str) -> Clause | None:
    return Terms(words) if (words := analysis.words(written)) else None
