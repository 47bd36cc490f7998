"""Makes items by joining cached pieces, which costs a fraction of building their messages.

Parsing joined fields merges them, and of two values for one scalar the later wins.
"""

from collections.abc import Sequence

from veery.api.types.v1.types_pb2 import Item, Page, Tweet
from veery_mesh import embedded
from veery_servers.hydration import visibility
from veery_servers.hydration.candidate import Candidate
from veery_servers.hydration.viewer import LIKED, RETWEETED, Viewer

# What one call may render, with all its requests. Only tweets near every limit at once reach it.
MOST_BYTES = 32 * 2**20


def _tag(field_number: int) -> bytes:
    return bytes([field_number << 3 | 2])


_RETWEET = _tag(Item.RETWEET_FIELD_NUMBER)
_RETWEETER = _tag(Item.RETWEETER_FIELD_NUMBER)
_QUOTED = _tag(Item.QUOTED_FIELD_NUMBER)
_QUOTED_AUTHOR = _tag(Item.QUOTED_AUTHOR_FIELD_NUMBER)
# protobuf never writes a zero, so the `quoted_id` that overrides the real one is written by hand.
_NO_QUOTED_ID = bytes([2, Tweet.QUOTED_ID_FIELD_NUMBER << 3, 0])
_QUOTE_UNAVAILABLE = (
    _tag(Item.TWEET_FIELD_NUMBER) + _NO_QUOTED_ID + Item(quote_unavailable=True).SerializeToString()
)
_ENGAGEMENTS = [
    Item(liked=bool(bits & LIKED), retweeted=bool(bits & RETWEETED)).SerializeToString() for bits in range(4)
]


def item(viewer: Viewer, candidate: Candidate) -> bytes:
    """A serialised `Item`, of a candidate that the viewer can see."""
    entry, tweet = candidate.entry, candidate.tweet
    joined = entry.id_piece + tweet.piece + candidate.author.piece
    if entry is not tweet:
        joined += _RETWEET + entry.piece[1:] + _RETWEETER + candidate.poster.piece[1:]
    if quoted := candidate.quoted:
        if visibility.unseen(viewer, quoted):
            joined += _QUOTE_UNAVAILABLE
        else:
            joined += _QUOTED + quoted.tweet.piece[1:] + _QUOTED_AUTHOR + quoted.author.piece[1:]
            # What it quotes in turn is not hydrated, and so not known to be visible.
            joined += _QUOTED + _NO_QUOTED_ID
        # These bytes may go out as they are, and must not carry the id that was overridden.
        joined = Item.FromString(joined).SerializeToString()
    if viewer.engagements:
        joined += _ENGAGEMENTS[viewer.engagements.get(tweet.id, 0)]
    return joined


def size(candidate: Candidate) -> int:
    """Of its item, nearly."""
    return len(candidate.tweet.piece) + (size(candidate.quoted) if candidate.quoted else 0)


def repeated(items: Sequence[bytes]) -> bytes:
    """As the `items` of a `Page` or of a `GetTweetsResponse`."""
    return b"".join([embedded(Page.ITEMS_FIELD_NUMBER, each) for each in items])


def listed(viewer: Viewer, candidates: list[Candidate]) -> list[bytes]:
    """Each candidate as one of the `items` of a `Page`."""
    engaged = viewer.engagements
    return [
        each.listing if each.listing and not (engaged and each.tweet.id in engaged) else _list(viewer, each)
        for each in candidates
    ]


def _list(viewer: Viewer, candidate: Candidate) -> bytes:
    listing = embedded(Page.ITEMS_FIELD_NUMBER, item(viewer, candidate))
    if not (candidate.quoted or candidate.tweet.id in viewer.engagements):
        candidate.listing = listing
    return listing
