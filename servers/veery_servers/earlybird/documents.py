"""A tweet as it is indexed."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from veery.api.tweetypie.v1.tweetypie_pb2 import ScanTweetsResponse
from veery.api.types.v1 import types_pb2 as types
from veery_servers.searching import analysis
from veery_servers.searching.analysis import field

_DAY_MS = 86_400_000
_HAS = {
    types.ENTITY_KIND_MENTION: field("has", "mentions"),
    types.ENTITY_KIND_HASHTAG: field("has", "hashtags"),
    types.ENTITY_KIND_CASHTAG: field("has", "cashtags"),
    types.ENTITY_KIND_URL: field("has", "links"),
}


class Document(NamedTuple):
    id: int
    author_id: int
    day: int
    likes: int
    # The words in order, and then the terms of entities and operators.
    terms: list[str]
    hashtags: Sequence[str] = ()


def documents(scanned: ScanTweetsResponse) -> Iterator[Document]:
    """Of the tweets that search returns, which retweets and deleted tweets are not."""
    columns = (
        scanned.ids,
        scanned.author_ids,
        scanned.created_ms,
        scanned.likes,
        scanned.texts,
        scanned.extras,
        scanned.reply_to_author_ids,
        scanned.conversation_ids,
        scanned.quoted_ids,
        scanned.retweet_of_ids,
        scanned.deleted,
    )
    rows = zip(*(column[:] for column in columns), strict=True)
    for id_, author, created_ms, likes, text, extras, to, conversation, quoted, original, deleted in rows:
        if original or deleted:
            continue
        terms = analysis.words(text)
        hashtags = _add_extras(terms, text, types.Tweet.FromString(extras)) if extras else ()
        # An imported reply may know only the tweet that it answers, or only the account.
        if to:
            terms.append(field("to", to))
        if to or conversation != id_:
            terms += field("is", "reply"), field("conversation_id", conversation)
        if quoted:
            terms.append(field("is", "quote"))
        yield Document(id_, author, created_ms // _DAY_MS, likes, terms, hashtags)


def _add_extras(terms: list[str], text: str, extras: types.Tweet) -> list[str]:
    """Gives the hashtags among them."""
    hashtags = []
    for entity in extras.entities:
        kind, written = entity.kind, text[entity.start : entity.end]
        # It also stands between two links, so that no phrase runs from one into the next.
        terms.append(_HAS[kind])
        if kind == types.ENTITY_KIND_URL:
            terms += analysis.url_words(written)
        else:
            terms.append(analysis.tag(written))
            if kind == types.ENTITY_KIND_HASHTAG:
                hashtags.append(terms[-1])
    for media in extras.media:
        terms += field("has", "media"), field("has", f"{media.content_type.partition('/')[0]}s")
    return hashtags
