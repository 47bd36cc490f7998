"""Tells why an entry is or is not in a Following feed, by asking the feed's own stages."""

from collections.abc import AsyncIterator

from veery.api.home_mixer.v1.home_mixer_pb2 import ExplainResponse, Verdict
from veery.api.types.v1.types_pb2 import Page
from veery_servers.hydration.candidate import Candidate
from veery_servers.inputs.limits import MAX_PAGE_SIZE
from veery_servers.node import Node
from veery_servers.pages import pipeline
from veery_servers.pages.query import REPEAT_WINDOW, Query

_PAGES_WALKED = 25


async def explain(node: Node, following: pipeline.Product, user_id: int, entry_id: int) -> ExplainResponse:
    return await summed_up(
        entry_id, f"the feed of user {user_id}", _verdicts(node, following, user_id, entry_id)
    )


async def summed_up(entry_id: int, feed: str, verdicts: AsyncIterator[Verdict]) -> ExplainResponse:
    response = ExplainResponse(in_feed=True, summary=f"{entry_id} is in {feed}.")
    async for verdict in verdicts:
        response.verdicts.append(verdict)
        if not verdict.passed:
            response.in_feed = False
            response.summary = f"{entry_id} is not in {feed}: {verdict.detail}."
            break
    return response


async def _verdicts(
    node: Node, following: pipeline.Product, user_id: int, entry_id: int
) -> AsyncIterator[Verdict]:
    ((viewer, (candidate,)),) = await node.hydrator.hydrate([user_id], [[entry_id]])
    poster = candidate.entry.author_id
    if not poster:
        yield Verdict(stage="source", detail="there is no such tweet")
    elif viewer.relations.includes(poster):
        whose = "the viewer" if poster == user_id else f"user {poster}, whom the viewer follows"
        yield Verdict(stage="source", passed=True, detail=f"posted by {whose}")
    else:
        detail = f"the viewer does not follow user {poster}, who posted it"
        also = [why for rule in following.filters.values() if (why := rule(viewer, candidate))]
        yield Verdict(stage="source", detail=", and ".join([detail, *also[:1]]))
    for stage, rule in following.filters.items():
        why = rule(viewer, candidate)
        yield Verdict(stage=stage, passed=not why, detail=why or "")
    yield await _repeats(node, following, user_id, candidate)


async def _repeats(node: Node, following: pipeline.Product, user_id: int, candidate: Candidate) -> Verdict:
    """Whether an entry repeats another depends on all that came before it, so this walks the feed."""
    if not candidate.tweet.message().retweet_count:
        return Verdict(stage="repeats", passed=True)
    token, shown_by = "", 0
    for _ in range(_PAGES_WALKED):
        query = Query(following.name, user_id, user_id, MAX_PAGE_SIZE, token, node.cipher)
        await pipeline.run(following, node.hydrator, [query])
        for item in Page.FromString(b"".join(query.items)).items:
            if item.id == candidate.entry.id:
                return Verdict(stage="repeats", passed=True)
            if item.id > candidate.entry.id and item.tweet.id == candidate.tweet.id:
                shown_by = item.id
        if query.cursor <= candidate.entry.id or not (token := query.next_page_token()):
            detail = f"retweet {shown_by} shows the same tweet within the previous {REPEAT_WINDOW} items"
            return Verdict(stage="repeats", detail=detail)
    detail = f"not checked: the entry is more than {_PAGES_WALKED * MAX_PAGE_SIZE:,} items down"
    return Verdict(stage="repeats", passed=True, detail=detail)
