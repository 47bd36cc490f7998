"""CPU of the ranking library: taking events in, and retrieving and scoring 1,500 candidates.

    python benchmarks/ranking.py

The instance is made up: 20,000 users who follow 300 accounts each, 50,000 tweets and 400,000 likes. The
rankers have random parameters, which cost the same as trained ones.
"""

import time

import numpy as np

from veery_servers.ranking import Action, Engine, Models, Signal, Tweet, features, masknet, phoenix
from veery_servers.ranking.training.communities import find_communities
from veery_servers.ranking.training.descent import initial

USERS, TWEETS, LIKES, NOW = 20_000, 50_000, 400_000, 1_800_000_000.0
random = np.random.default_rng(0)


def skewed(limit, count):
    return (limit * random.random(count) ** 3).astype(int) + 1


def main():
    models = Models(
        communities=find_communities(
            np.column_stack([skewed(USERS, 100_000), skewed(USERS, 100_000)]), random
        ),
        scaling={name: np.ones(len(features.NAMES), np.float32) for name in ("mean", "scale")},
        heavy=initial(masknet.SHAPES, random),
        phoenix=initial(phoenix.RANKER_SHAPES, random),
        towers=initial(phoenix.TOWER_SHAPES, random),
        blend={"heavy": 0.5, "phoenix": 0.5},
    )
    engine = Engine(models)
    authors = random.integers(1, USERS, TWEETS + 1)
    tweets = [Tweet(n, int(authors[n]), NOW - 86400 - n) for n in range(TWEETS, 0, -1)]
    pairs = zip(random.integers(1, USERS, LIKES).tolist(), skewed(TWEETS, LIKES).tolist(), strict=True)
    likes = [
        Signal(user, tweet, Action.LIKE, NOW - 86400 * (1 - n / LIKES))
        for n, (user, tweet) in enumerate(pairs)
    ]
    for name, add, events in (("tweet", engine.add_tweets, tweets), ("like", engine.add_signals, likes)):
        began = time.process_time()
        for start in range(0, len(events), 1000):
            add(events[start : start + 1000])
        print(f"{(time.process_time() - began) / len(events) * 1e6:.1f} µs a {name}")

    costs = []
    for viewer in range(1, 301):
        followed = random.integers(1, USERS, 300)
        in_network = np.flatnonzero(np.isin(authors, followed))
        began = time.process_time()
        view = engine.view(viewer, followed, NOW)
        ids = view.retrieve(in_network).ids
        retrieved = time.process_time()
        view.score(ids)
        costs.append((retrieved - began, time.process_time() - retrieved))
    retrieval, scoring = np.median(costs, axis=0) * 1000
    print(f"{len(ids):,} candidates: retrieval {retrieval:.1f} ms, scoring {scoring:.1f} ms (medians)")


if __name__ == "__main__":
    main()
