import pytest

from veery_servers.text import InvalidText, check, weighted_length

KISS = "👩🏽\u200d❤\ufe0f\u200d💋\u200d👨🏿"
WALES = "🏴\U000e0067\U000e0062\U000e0077\U000e006c\U000e0073\U000e007f"


@pytest.mark.parametrize(
    ("text", "weight"),
    [
        ("", 0),
        ("bird", 4),
        ("птица", 5),
        ("鳥と", 4),
        ("\u10ff\u1100", 3),
        ("“a”…", 5),
        ("e\u0301", 1),
        ("\u1109\u1162", 2),
        ("©", 1),
        ("© 👍🏽", 4),
        ("a.co", 23),
        ("鳥 https://example.org/" + "a" * 500 + " !", 28),
    ],
)
def test_weight(text: str, weight: int) -> None:
    assert weighted_length(text) == weight


@pytest.mark.parametrize("emoji", ["🐦", "👍🏽", "❤\ufe0f", "©\ufe0f", "🇳🇿", "7\ufe0f\u20e3", KISS, WALES])
def test_an_emoji_weighs_two(emoji: str) -> None:
    assert weighted_length(emoji) == 2
    assert weighted_length(emoji * 140) == 280
    check(emoji * 140, 280)


def test_joining_emoji_does_not_make_any_number_of_them_free() -> None:
    assert weighted_length("\u200d".join("🐦" * 400)) > 280


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "text is empty or only whitespace"),
        (" \n\u3000", "text is empty or only whitespace"),
        ("a\0", "text contains NUL, which is not allowed"),
        ("a\ufffe", "text contains U+FFFE, which is not allowed"),
        ("\ufeffa", "text contains U+FEFF, which is not allowed"),
        ("a\uffff", "text contains U+FFFF, which is not allowed"),
        ("a\ud800", "text contains U+D800, which is not allowed"),
        ("a" * 281, "text weighs 281, over the limit of 280"),
        ("鳥" * 156, "text weighs 312, over the limit of 280"),
        ("a.co " * 12, "text weighs 288, over the limit of 280"),
        ("\ufb2c" * 94, "text weighs 282, over the limit of 280"),
        ("\0" * 5_000_000, "text has 5000000 code points, over the cap of 4480 for a limit of 280"),
    ],
    ids=lambda value: ascii(value[:16]),
)
def test_refusal_names_the_cause(text: str, message: str) -> None:
    with pytest.raises(InvalidText) as refusal:
        check(text, 280)
    assert str(refusal.value) == message


def test_the_longest_url_fits_in_a_full_tweet() -> None:
    text = "a" * 256 + " a.org/" + "a" * 4090
    check(text, 280)
    with pytest.raises(InvalidText, match="weighs 280"):
        check(text, 279)
