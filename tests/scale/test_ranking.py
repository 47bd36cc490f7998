"""SimClusters on public data at full size."""

import numpy as np

from veery_servers.ranking.training.communities import find_communities


def table(file):
    return np.loadtxt(file, np.int64, skiprows=1)


def test_simclusters_finds_communities_in_a_real_follow_graph(data):
    follows = table(data / "follows.tsv.gz")
    found = find_communities(follows, np.random.default_rng(0))
    ends = found["known_for"][found["users"].searchsorted(follows)]
    ends = ends[ends.all(axis=1)]
    sizes = np.bincount(found["known_for"])[1:]
    inside = (ends[:, 0] == ends[:, 1]).mean()
    print(
        f"{len(sizes)} communities of {sizes.sum()} accounts, the largest {sizes.max()}; {inside:.2f} inside"
    )
    assert len(sizes) > 500
    assert sizes.max() < sizes.sum() / 20
    assert inside > 0.2
