"""The sources of tweets by followed accounts. The Ranker has the sources beyond them."""

from collections.abc import Sequence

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
