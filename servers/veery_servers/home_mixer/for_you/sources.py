"""The sources of tweets by followed accounts. The Ranker has the sources beyond them."""

from collections.abc import Sequence

from veery.api.earlybird_root.v1.earlybird_root_pb2 import RecentByAuthorsRequest
from veery.api.earlybird_root.v1.earlybird_root_pb2_grpc import EarlybirdRootInternalServiceStub
from veery.api.timeline.v1.timeline_pb2 import ReadThunderRequest
from veery_servers.home_mixer.for_you.context import Context
from veery_servers.inputs.limits import MAX_IDS


async def thunder(context: Context) -> Sequence[int]:
    """The newest few entries of each account, so that none crowds out the rest."""
    request = ReadThunderRequest(
        position=context.node.follower.position.packed,
        user_id=context.viewer_id,
        above_id=context.age_floor,
        limit=MAX_IDS,
    )
    return (await context.node.peers.timeline.ReadThunder(request)).ids


async def earlybird(context: Context) -> Sequence[int]:
    """The newest tweets of them all, which reaches further back into a busy account's than Thunder does."""
    if not (followed := context.followed):
        return ()
    request = RecentByAuthorsRequest(
        position=context.node.follower.position.packed, author_ids=followed, limit=MAX_IDS
    )
    found = await EarlybirdRootInternalServiceStub(context.node.peers.channel).RecentByAuthors(request)
    context.degraded |= found.degraded
    return [each for each in found.ids if each > context.age_floor]
