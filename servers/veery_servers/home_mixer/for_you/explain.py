"""Tells how a walk of For You that began now would treat a tweet. It serves nothing."""

from collections.abc import AsyncIterator

from veery.api.home_mixer.v1.home_mixer_pb2 import ExplainResponse, Verdict
from veery_servers.home_mixer.explain import summed_up
from veery_servers.home_mixer.for_you.context import RECENT
from veery_servers.home_mixer.for_you.place import Place
from veery_servers.home_mixer.for_you.product import ForYou
from veery_servers.home_mixer.for_you.ranking import rank
from veery_servers.home_mixer.for_you.stores import unpacked
from veery_servers.storage.snowflake import now_ms


async def explain_for_you(for_you: ForYou, user_id: int, tweet_id: int) -> ExplainResponse:
    context, _ = await for_you.recall(user_id, Place.of(user_id, "", 0, now_ms()), 0)
    ((viewer, (candidate,)),) = await context.node.hydrator.hydrate([user_id], [[tweet_id]])
    ranking = await rank(context, for_you.stages, for_you.patience, explained_id=candidate.tweet.id)
    picks = unpacked(ranking.picks)

    async def verdicts() -> AsyncIterator[Verdict]:
        if not candidate.entry.id:
            yield Verdict(stage="source", detail="there is no such tweet")
        for stage, rule in for_you.stages.filters.items():
            why = rule(context, viewer, candidate)
            yield Verdict(stage=stage, passed=not why, detail=why or "")
        detail = "no source found it, so it comes after the ranked tweets, by age"
        for number, pick in enumerate(picks, 1):
            if pick.tweet_id == tweet_id and pick.source != RECENT:
                detail = f"found by {pick.source}, and number {number:,} of {len(picks):,}"
        yield Verdict(stage="ranking", passed=True, detail=detail + " (degraded)" * context.degraded)

    response = await summed_up(tweet_id, f"For You of user {user_id}", verdicts())
    if ranking.score:
        response.score.CopyFrom(ranking.score)
    return response
