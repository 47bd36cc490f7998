import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import veery
from veery_servers.searching.clauses import And, Not, Or, Terms
from veery_servers.searching.operators import OPERATORS, Accounts
from veery_servers.searching.parser import parse

A, B, C = (Terms([word]) for word in "abc")
seeded = settings(derandomize=True, database=None, deadline=None, max_examples=300)


def parsed(query):
    return parse(query, Accounts())


@pytest.mark.parametrize(
    ("query", "clause"),
    [
        ("a b OR c", Or([And([A, B]), C])),
        ("a (b OR c)", And([A, Or([B, C])])),
        ("a -b OR c", Or([And([A, Not(B)]), C])),
        ("a -(b c)", And([A, Not(And([B, C]))])),
        ("a or b", And([A, Terms(["or"]), B])),
        ("a AND b", And([A, B])),
        ("a - b & c", And([A, B, C])),
        ("a-b", Terms(["a", "b"])),
        ('"a OR b"', Terms(["a", "or", "b"])),
        ("#a, b", And([Terms(["#a"]), B])),
        ("(" * 16 + "a" + ")" * 16, A),
        ("a" * 512, Terms(["a" * 512])),
    ],
)
def test_what_binds_to_what(query, clause):
    assert parsed(query) == clause


@pytest.mark.parametrize(
    ("query", "position", "cause"),
    [
        ("", 1, "missing"),
        ("?!", 1, "missing"),
        ("OR a", 1, "missing"),
        ("a OR", 5, "missing"),
        ("a OR OR b", 6, "missing"),
        ("a ()", 4, "missing"),
        ("a (b", 3, "never closed"),
        ("a b)", 4, "closes nothing"),
        ('a "b c', 3, "never closed"),
        ('a url:"b', 7, "never closed"),
        ("a -", 3, "negates nothing"),
        ("(a -)", 4, "negates nothing"),
        ("a --b", 3, "negates nothing"),
        (" -a -(b OR c)", 2, "only negations"),
        ("a from:", 8, "takes a handle"),
        ("a since:2024-02-30", 9, "takes a date"),
        ("a min_faves:-1", 13, "whole number"),
        (f"conversation_id:{2**63}", 17, "whole number"),
        ("a is:verified", 6, "quote or retweet"),
        ("a lang:en", 3, "not supported"),
        ("a until_id:5", 3, "not supported"),
        ("a\0", 2, "NUL"),
        ("(" * 17 + "a" + ")" * 17, 17, "16 levels"),
        ("a" * 513, 513, "512 characters"),
    ],
)
def test_a_fault_is_refused_with_its_position(query, position, cause):
    with pytest.raises(veery.InvalidArgument, match=f"{cause}.*, at position {position}$"):
        parsed(query)


def spelled(clause):
    if isinstance(clause, Terms):
        return f'"{" ".join(clause.terms)}"'
    if isinstance(clause, Not):
        return f"-({spelled(clause.clause)})"
    return f"({(' ' if isinstance(clause, And) else ' OR ').join(map(spelled, clause.clauses))})"


def wider(inner):
    several = st.lists(inner, min_size=2, max_size=3)
    return st.builds(And, several) | st.builds(Or, several) | st.builds(Not, inner)


@seeded
@given(
    st.recursive(
        st.builds(Terms, st.lists(st.sampled_from(["a", "or", "熱"]), min_size=1, max_size=1)),
        wider,
        max_leaves=8,
    )
)
def test_a_clause_that_is_spelled_out_is_parsed_back(clause):
    assert parsed(f"c {spelled(clause)}") == And([C, clause])


@seeded
@given(
    st.lists(
        st.sampled_from([*'()-" #@$:“1', " OR ", "2024-01-01", *(f"{name}:" for name in OPERATORS)])
        | st.text(max_size=3)
    ).map("".join)
)
def test_any_text_is_parsed_or_refused_at_a_place_in_it(query):
    try:
        parsed(query)
    except veery.InvalidArgument as refusal:
        message = refusal.message
    else:
        return
    assert message.isprintable()
    assert 1 <= int(message.rpartition(" ")[2]) <= len(query) + 1
