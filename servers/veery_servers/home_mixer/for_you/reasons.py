"""Why each item is there, and whom to follow. Both name accounts, so both ask who may be named."""

from collections.abc import Mapping, Sequence

from veery.api.types.v1 import ranking_pb2 as pb
from veery.api.types.v1.types_pb2 import Suggestion, User
from veery_servers.home_mixer.for_you.context import PROMOTED, RECENT, THREAD, Context, Pick
from veery_servers.hydration import visibility
from veery_servers.hydration.candidate import Candidate
from veery_servers.hydration.viewer import LIKED, RETWEETED

_MOST_NAMED = 2
_MOST_SUGGESTED = 3
_PROOFS = (
    (RETWEETED, pb.REASON_KIND_RETWEETED_BY, "Retweeted by"),
    (LIKED, pb.REASON_KIND_LIKED_BY, "Liked by"),
)


async def social_proof(context: Context, engagers: Mapping[int, Sequence[int]]) -> dict[int, pb.Reason]:
    """By tweet. The Ranker may trail, so each like or retweet that it tells of is checked."""
    named = await _nameable(context, {user_id for some in engagers.values() for user_id in some})
    followed = [user_id for user_id in named if context.relations.includes(user_id)]
    flags = dict(zip(followed, await context.node.caches.engagements.get_many(followed), strict=True))
    proof = {}
    for tweet_id, user_ids in engagers.items():
        for bit, kind, verb in _PROOFS:
            did = [each for each in user_ids if each in flags and flags[each].bits.get(tweet_id, 0) & bit]
            if did := did[:_MOST_NAMED]:
                names = " and ".join(f"@{named[each].handle}" for each in did)
                proof[tweet_id] = pb.Reason(kind=kind, description=f"{verb} {names}", user_ids=did)
                break
    return proof


def reason(context: Context, pick: Pick, candidate: Candidate, proof: pb.Reason | None) -> pb.Reason:
    if pick.source == PROMOTED or pick.tweet_id in context.promoted:
        given = pb.Reason(kind=pb.REASON_KIND_PROMOTED, description="Promoted")
    elif context.relations.includes(candidate.author.id):
        given = pb.Reason(kind=pb.REASON_KIND_FOLLOWING, description="From an account you follow")
    elif proof:
        given = proof
    elif pick.source == THREAD:
        given = pb.Reason(kind=pb.REASON_KIND_THREAD, description="Replied to below")
    elif pick.source not in (RECENT, "popular"):
        given = pb.Reason(kind=pb.REASON_KIND_RECOMMENDED, description="Recommended for you")
    elif (tweet := candidate.tweet.message()).like_count + tweet.retweet_count + tweet.reply_count > 1:
        given = pb.Reason(kind=pb.REASON_KIND_POPULAR, description="Popular now")
    else:
        given = pb.Reason(kind=pb.REASON_KIND_RECENT, description="Posted recently")
    # Which of GraphJet's walks found it would tell what a followed account has clicked on.
    given.source = "graphjet" if pick.source.startswith("graphjet_") else pick.source
    return given


async def who_to_follow(context: Context, user_ids: Sequence[int]) -> list[Suggestion]:
    new = [
        each for each in user_ids if not context.relations.includes(each) and each not in context.disliked_ms
    ]
    named = await _nameable(context, set(new))
    why = pb.Reason(kind=pb.REASON_KIND_RECOMMENDED, description="You might like their tweets")
    return [Suggestion(user=named[each], reason=why) for each in new if each in named][:_MOST_SUGGESTED]


async def _nameable(context: Context, user_ids: set[int]) -> dict[int, User]:
    """Those of these accounts that are public, and that the viewer can see and has not restricted."""
    accounts = await context.node.caches.users.get_many(list(user_ids))
    viewer = await context.node.hydrator.viewer_of(context.viewer_id, user_ids)
    return {
        each.id: each.message()
        for each in accounts
        if not (each.protected or viewer.restrictions.get(each.id) or visibility.account_unseen(viewer, each))
    }
