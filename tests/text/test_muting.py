import pytest

from veery_servers.text import MutedWords, fold


@pytest.mark.parametrize(
    ("word", "muted", "shown"),
    [
        ("cat", ["Cat!", "#cat", "@cat", "cat's", "ＣＡＴ", "我的cat很好"], ["category", "bobcat", "cat_2"]),
        ("cat", ["c\u200bat", "cat🐈", "Cat™"], ["cát", "c at"]),
        ("#cat", ["a #Cat.", "＃ｃａｔ"], ["cat", "@cat", "#cats", "a#cat", "example.org/#cat"]),
        ("#猫", ["好き #猫"], ["猫", "#猫好き"]),
        ("@ann", ["hi @Ann"], ["ann", "@anna", "bo@ann.org"]),
        ("$abc", ["buy $ABC"], ["abc", "$abcd"]),
        ("black  cat", ["Black\n\u00a0cat."], ["blackcat", "black cats", "black, cat", "cat black"]),
        ("café", ["CAFE\u0301"], ["cafe", "cafés"]),
        ("straße", ["STRASSE"], ["strassen"]),
        ("istanbul", ["İstanbul"], ["İstanbullu"]),
        ("don't", ["Don’t"], ["don"]),
        ("кот", ["КОТ?"], ["который"]),
        ("कम", ["बहुत कम है"], ["कमी"]),
        ("猫", ["我的猫很好"], ["狗"]),
        ("ネコ", ["黒ﾈｺです"], ["ネズミ"]),
        ("แมว", ["ฉันรักแมวมาก"], ["หมา"]),
        ("고양이", ["고양이가 좋다"], ["고양시"]),
        ("👍", ["ok👍🏽ok"], ["👎"]),
        ("❤\ufe0f", ["i❤u"], ["💙"]),
        ("🇺🇸", ["🇦🇺🇺🇸"], ["🇦🇺🇸🇪"]),
        ("c++", ["I like C++."], ["c", "ccc", "abc++"]),
        (".*", ["a.*b"], ["anything"]),
        ("(a|b", ["(a|b)"], ["a", "b"]),
    ],
)
def test_matching(word: str, muted: list[str], shown: list[str]) -> None:
    assert list(filter(MutedWords([word]).matches, muted + shown)) == muted


def test_any_word_of_a_mixed_list_mutes() -> None:
    texts = ["cat", "#dog", "a red fox", "小鳥"]
    words = MutedWords(["cat", "#dog", "red fox", "鳥"])
    assert list(filter(words.matches, [*texts, "red dog"])) == texts


@pytest.mark.parametrize("words", [[], [""], [" \n"], ["\u200b"], ["\0"]])
def test_blank_words_mute_nothing(words: list[str]) -> None:
    assert not MutedWords(words).matches("any text, at all")


def test_spellings_of_one_word_fold_alike() -> None:
    spellings = ["Black Café", " black\tCAFE\u0301 ", "Ｂｌａｃｋ\u3000ｃａｆé"]
    assert set(map(fold, spellings)) == {"black café"}


@pytest.mark.parametrize("word", ["👩\u200d🚀", "می\u200cخواهم", "고양이"])
def test_folding_keeps_a_word_readable(word: str) -> None:
    assert fold(word) == word
