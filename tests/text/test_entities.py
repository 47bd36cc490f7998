import pytest

from veery_servers.text import Entity, EntityKind, entities


def written(text: str) -> list[str]:
    return [text[entity.start : entity.end] for entity in entities(text)]


def test_all_kinds_come_in_order_with_code_point_offsets() -> None:
    assert entities("🐦 #birds https://example.org/a @ann $BRK.B") == [
        Entity(EntityKind.HASHTAG, 2, 8, "birds"),
        Entity(EntityKind.URL, 9, 30, "https://example.org/a"),
        Entity(EntityKind.MENTION, 31, 35, "ann"),
        Entity(EntityKind.CASHTAG, 36, 42, "BRK.B"),
    ]


def test_offsets_are_into_the_text_as_given_not_its_normal_form() -> None:
    assert entities("e\u0301 #cafe\u0301") == [Entity(EntityKind.HASHTAG, 3, 9, "cafe\u0301")]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (".@ann, (@bob_2) ＠cy", ["@ann", "@bob_2", "＠cy"]),
        ("RT@ann", ["@ann"]),
        ("@ann/birders", ["@ann"]),
        ("@" + "a" * 20, ["@" + "a" * 20]),
        ("@" + "a" * 21, []),
        ("bart@example.org josé@example.org ann.co.uk.x@example.org", []),
        ("@renée @rene\u0301e", []),
        ("#1 #2nd C# a#b &#x27;", ["#2nd"]),
        ("❤\ufe0f#love\ufe0f #\ufe0f\u20e3go", ["#love"]),
        ("#นก #鳥。", ["#นก", "#鳥"]),
        ("$AAPL, $5 US$ABC $TOOLONG", ["$AAPL"]),
    ],
)
def test_signs(text: str, expected: list[str]) -> None:
    assert written(text) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Read example.org/a.", ["example.org/a"]),
        ("Seen example.org?", ["example.org"]),
        ("Seen example.org:8080?!", ["example.org:8080"]),
        ("(at example.org/Veery_(bird))", ["example.org/Veery_(bird)"]),
        ("(example.org/?q=1).", ["example.org/?q=1"]),
        ("example.org/@ann/#top #real", ["example.org/@ann/#top", "#real"]),
        ("#鳥example.org", ["#鳥", "example.org"]),
        ("so.https://example.org", ["https://example.org"]),
        ("見てexample.orgです", ["example.org"]),
        ("http://пример.рф http://example.xn--p1ai", ["http://пример.рф", "http://example.xn--p1ai"]),
        ("http://пример.рфы", []),
        ("https://t.co/abc's", ["https://t.co/abc"]),
        ("notes.txt 3.14 e.g. bien.déjà fin.deçà", []),
        ("ftp://example.org http://localhost a_b.org a-.org", []),
    ],
)
def test_urls(text: str, expected: list[str]) -> None:
    assert written(text) == expected


@pytest.mark.parametrize(
    ("longest", "too_long"),
    [
        ("a" * 63 + ".org", "a" * 64 + ".org"),
        ("http://" + "é" * 57 + ".org", "http://" + "é" * 58 + ".org"),
        ("a." * 125 + "org", "aa." + "a." * 124 + "org"),
        ("a.org/" + "a" * 4090, "a.org/" + "a" * 4091),
    ],
    ids=["label", "label in punycode", "host", "URL"],
)
def test_size_limits(longest: str, too_long: str) -> None:
    assert written(longest) == [longest]
    assert written(too_long) == []
