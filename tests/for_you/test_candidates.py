"""How the Ranker shares out the places among its candidates."""

import pytest

from veery.api.ranker.v1.ranker_pb2 import Found, RankRequest
from veery_servers.ranker import scoring
from veery_servers.ranking import Engine, Tweet
from veery_servers.settings import Settings

VIEWER, FRIEND, STRANGER, NOW = 1, 2, 3, 1e9


@pytest.mark.parametrize("served", [0, 50, 150])
@pytest.mark.parametrize(
    ("inside", "outside", "chosen"), [(60, 400, (50, 50)), (10, 400, (10, 90)), (400, 10, (90, 10))]
)
def test_half_are_in_network_however_much_was_served(served, inside, outside, chosen):
    engine, authors = Engine(), [FRIEND] * inside + [STRANGER] * (outside + served)
    engine.add_tweets(Tweet(at, author, NOW - 1000 + at) for at, author in enumerate(authors, 1))
    request = RankRequest(
        found=[Found(source="thunder", ids=range(1, inside + 1), in_network=True)],
        excluded_ids=range(len(authors), len(authors) - served, -1),
    )
    ranked = scoring.rank(engine.view(VIEWER, [FRIEND], NOW), request, Settings(for_you_candidates=100))
    assert tuple(ranked.author_ids[:].count(author) for author in (FRIEND, STRANGER)) == chosen
