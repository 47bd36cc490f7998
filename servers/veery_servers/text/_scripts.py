"""Groups of scripts, each written as the inside of a `regex` character class."""

# Accents count whether they are composed or not, so that both normal forms are read alike.
LATIN = r"A-Za-z\u00c0-\u00d6\u00d8-\u00f6\u00f8-\u02af\u0300-\u036f\u1e00-\u1eff"

# Scripts in which a word's end cannot be seen. Korean has spaces, but attaches particles to its words.
# The two code points are letters that Japanese uses and Unicode assigns to no script.
UNSPACED = (
    r"\p{Han}\p{Hiragana}\p{Katakana}\u3006\u30fc\p{Bopomofo}\p{Hangul}\p{Yi}"
    r"\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}"
)
