import unicodedata
from typing import Literal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from veery_servers.text import EntityKind, InvalidText, MutedWords, check, entities, fold, weighted_length
from veery_servers.text._normal_form import normalize

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=200)

# Random characters almost never spell an entity, so most of a text is made of likely pieces.
PIECES = [*"@#$./?()-_ ", *"aİßé鳥ก👍🏽🇳\u0301\u200d\ufe0f", "http://", "a.co", ".org", " @ann", " #b", " $C"]
characters = st.characters(codec="utf-8", exclude_characters="\0\ufeff\ufffe\uffff")
texts = st.lists(st.one_of(st.sampled_from(PIECES), characters), max_size=30).map("".join)


@seeded
@given(texts)
def test_entities_are_ordered_disjoint_slices_of_the_text(text: str) -> None:
    previous_end = 0
    for kind, start, end, value in entities(text):
        assert previous_end <= start < end <= len(text)
        assert value == text[start + (kind is not EntityKind.URL) : end]
        previous_end = end


@seeded
@given(texts, texts)
def test_texts_joined_by_a_space_are_read_apart(left: str, right: str) -> None:
    shift = len(left) + 1
    shifted = [found._replace(start=found.start + shift, end=found.end + shift) for found in entities(right)]
    assert entities(f"{left} {right}") == entities(left) + shifted
    assert weighted_length(f"{left} {right}") == weighted_length(left) + 1 + weighted_length(right)


@seeded
@given(texts)
def test_check_draws_the_line_at_the_weighted_length(text: str) -> None:
    text += "ok"
    weight = weighted_length(text)
    check(text, weight)
    with pytest.raises(InvalidText, match=f"weighs {weight},"):
        check(text, weight - 1)


@seeded
@given(texts.filter(fold))
def test_a_stored_word_is_stable_and_mutes_its_original(word: str) -> None:
    stored = fold(word)
    assert fold(stored) == stored
    assert MutedWords([stored]).matches(f"before {word} after")


@seeded
@given(st.sampled_from(["NFC", "NFKC"]), st.text("\u0301\u0323\u0344\u034f\u0f73\u0dda\uff9e", min_size=32))
def test_sorting_piles_of_marks_leaves_the_normal_form_alone(form: Literal["NFC", "NFKC"], pile: str) -> None:
    text = f"é{pile}ｶ{pile}" * 4
    assert normalize(form, text) == unicodedata.normalize(form, text)
