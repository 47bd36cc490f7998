"""For You's own filters. Each gives the reason for leaving a candidate out, or None to keep it."""

from collections.abc import Callable, Iterable, Mapping

from veery_servers.home_mixer.for_you.context import DAY_MS, Context
from veery_servers.hydration.candidate import Candidate
from veery_servers.hydration.viewer import Viewer

Filter = Callable[[Context, Viewer, Candidate], str | None]

HIDDEN_DAYS = 14


async def passing(
    context: Context, filters: Mapping[str, Filter], ids: Iterable[int]
) -> tuple[Viewer, dict[int, Candidate]]:
    """Hydrates some tweets, and gives by id those that every filter keeps."""
    ((viewer, candidates),) = await context.node.hydrator.hydrate([context.viewer_id], [list(ids)])
    for rule in filters.values():
        candidates = [candidate for candidate in candidates if not rule(context, viewer, candidate)]
    return viewer, {candidate.tweet.id: candidate for candidate in candidates}


def retweet(context: Context, viewer: Viewer, candidate: Candidate) -> str | None:
    if candidate.entry is not candidate.tweet:
        return f"it is a retweet, and For You shows the original, {candidate.tweet.id}"
    return None


def own(context: Context, viewer: Viewer, candidate: Candidate) -> str | None:
    return "it is the viewer's own" if candidate.author.id == viewer.id else None


def too_old(context: Context, viewer: Viewer, candidate: Candidate) -> str | None:
    if candidate.tweet.id <= context.age_floor and candidate.tweet.id not in context.promoted:
        return f"it is older than {context.node.settings.for_you_days:g} days"
    return None


def engaged(context: Context, viewer: Viewer, candidate: Candidate) -> str | None:
    if viewer.engagements.get(candidate.tweet.id):
        return "the viewer has liked or retweeted it"
    return "the viewer has replied to it or quoted it" if candidate.tweet.id in context.answered else None


def disliked(context: Context, viewer: Viewer, candidate: Candidate) -> str | None:
    if context.disliked_ms.get(candidate.author.id, 0) > context.now_ms - HIDDEN_DAYS * DAY_MS:
        return f"the viewer has asked for less of the author within {HIDDEN_DAYS} days"
    return None


def seen(context: Context, viewer: Viewer, candidate: Candidate) -> str | None:
    return "the viewer has seen it" if candidate.tweet.id in context.seen else None


def served(context: Context, viewer: Viewer, candidate: Candidate) -> str | None:
    return "an earlier page had it" if candidate.tweet.id in context.served else None
