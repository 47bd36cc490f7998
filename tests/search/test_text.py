import pytest

from tests.media.samples import PIXEL
from tests.search.scanning import searched

ENGLAND, SCOTLAND = (
    "🏴" + "".join(chr(0xE0000 + ord(c)) for c in f"gb{code}\x7f") for code in ("eng", "sct")
)
CASES = {
    "熱力学の本": (["熱力学", "力学の", "本"], ["熱学", "力熱"]),
    "熱い力で学ぶ": (["熱い", "力"], ["熱力学"]),
    "熱、力学": (["力学", '"熱、力"'], ["熱力"]),
    "한글은 쉽다": (["한글", '"한글은 쉽다"', "\u1112\u1161\u11ab글"], ["은쉽", "하"]),
    "ไม้ดี": (["ไม้", "ดี"], ["ไม่", "ไมดี"]),
    "कल आना": (["कल"], ["काल", "आन"]),
    "مَرْحَبًا بكم": (["مرحبا", "مـرحبا"], ["مرح"]),
    "#Synth": (["#synth", "#ｓｙｎｔｈ", "＃SYNTH", "synth"], ["#syn", "$synth", "@synth"]),
    "#ｓｙｎｔｈ": (["#Synth"], []),
    "synth": (["ＳＹＮＴＨ"], ["#synth"]),
    "#Cafe\u0301 crème": (["#café", "cafe", "creme", "CRE\u0300ME"], ["#cafe"]),
    "Straße Łódź İzmir": (["strasse", "lodz", "izmir"], []),
    "мой дом": (["МОЙ"], ["мои"]),
    "don’t stop": (["don't", '"don\'t stop"', "“don’t stop”"], ['"stop don\'t"']),
    "ok👍🏽❤️ 🇩🇪🇸🇪": (["👍", "👍🏽", "❤", "ok", "🇸🇪"], ["👍🏿", "🇪🇸"]),
    "新しいiPhone15を": (["iphone15", "いiPhone15"], ["iphone"]),
    "buy $VEE, @Some_One": (["$vee", "@some_one", "has:cashtags has:mentions"], ["@some", "has:links"]),
    "a.com/b c.org/d": (["url:a.com", 'url:"c.org/d"', "has:links"], ["url:b/c", "url:com.a"]),
    "웃겨ㅋㅋㅠㅠ": (["ㅋㅋ", "ㅠㅠ", "겨ㅋ"], ["큐"]),
    "newsℹ️ wow‼️": (["news", "‼️", "ℹ"], ["⁉️", "newsi"]),
    f"{ENGLAND} Αθήνα": ([ENGLAND, "ΑΘΗΝΑ"], [SCOTLAND]),
    "_plum_ pear_jam": (["plum", "pear_jam", "-filter:retweets -filter:links"], ["pear", "filter:replies"]),
    "at 12:30 is:reply": (["12:30", '"is:reply"'], ["is:reply"]),
}


@pytest.mark.parametrize("shared", ["together"], indirect=True)
async def test_what_folds_and_what_stays(v, users):
    (author,) = await users(1)
    for text, (hits, misses) in CASES.items():
        tweet = await v.post(author, text)
        for query in hits + misses:
            found = await searched(v, author, f"{query} conversation_id:{tweet.id}")
            assert found == [tweet.id] * (query in hits), (text, query)


@pytest.mark.parametrize("shared", ["together"], indirect=True)
async def test_media_is_found_by_its_kind(v, users):
    (author,) = await users(1)
    await v.post(author, "plain")
    tweet = await v.post(author, "", media_ids=[(await v.upload_media(author, PIXEL)).id])
    found = [await searched(v, author, f"from:{author} has:{kind}") for kind in ("media", "images", "videos")]
    assert found == [[tweet.id], [tweet.id], []]
