"""SimClusters' offline half: communities of accounts that have the same followers.

Accounts are joined to those whose followers are most like theirs by cosine. Each then takes, again and again,
the community that its neighbours favour beyond what its size predicts. This is a deterministic cousin of the
original's Metropolis-Hastings sampler. A user's interests are the communities of the accounts they follow.
"""

import numpy as np
from scipy import sparse

from veery_servers.ranking.arrays import Ids, places_in_runs, top
from veery_servers.ranking.layers import Parameters
from veery_servers.ranking.simclusters import PER_USER, strongest

_MOST_EDGES = 3_000_000
_MOST_ACCOUNTS = 100_000
_MOST_USERS = 300_000
_LEAST_FOLLOWERS = 3
# The similarities cost the square of this for each follower.
_FOLLOWS_PER_USER = 100
_NEIGHBOURS = 20
_LEAST_COSINE = 0.05
_BLOCK = 1024
_ROUNDS = 20


def find_communities(follows: Ids, random: np.random.Generator) -> Parameters:
    follows = follows[random.permutation(len(follows))[:_MOST_EDGES]]
    users, numbered = np.unique(follows[follows[:, 0] != follows[:, 1]], return_inverse=True)
    followers, followees = numbered[np.argsort(numbered[:, 0], kind="stable")].T
    audiences = np.bincount(followees, minlength=len(users))
    accounts = top(audiences.astype(float), _MOST_ACCOUNTS)
    accounts = accounts[audiences[accounts] >= _LEAST_FOLLOWERS]
    if not len(accounts):
        return {}
    kept = places_in_runs(followers) < _FOLLOWS_PER_USER
    entries = np.ones(kept.sum(), np.float32), (followees[kept], followers[kept])
    audience = sparse.csr_array(entries, shape=(len(users), len(users)))[accounts]
    known_for = np.zeros(len(users), np.int64)
    known_for[accounts] = _cluster(_similar(audience), random)

    # An account is interested in its own community, so that its new tweets have a vector.
    owners = np.concatenate([followers, accounts])
    communities = known_for[np.concatenate([followees, accounts])]
    clusters, weights = strongest(
        owners, communities, (communities > 0).astype(float), (len(users), PER_USER)
    )
    stored = np.sort(top(np.bincount(numbered.ravel()).astype(float), _MOST_USERS))
    return {
        "users": users[stored],
        "known_for": known_for[stored].astype(np.int32),
        "clusters": clusters[stored].astype(np.int32),
        "weights": weights[stored].astype(np.float32),
    }


def _similar(audience: "sparse.csr_array[np.float32]") -> "sparse.csr_array[np.float32]":
    """Each account's nearest, as a symmetric matrix of cosines."""
    sizes = np.diff(audience.indptr)
    audience.data = (1 / np.sqrt(sizes.repeat(sizes))).astype(np.float32)
    transposed = audience.T.tocsr()
    found = []
    for start in range(0, len(sizes), _BLOCK):
        block = (audience[start : start + _BLOCK] @ transposed).tocoo()
        strong = (block.data >= _LEAST_COSINE) & (block.row + start != block.col)
        rows, columns, cosines = block.row[strong] + start, block.col[strong], block.data[strong]
        order = np.argsort(2.0 * rows - cosines)
        order = order[places_in_runs(rows[order].astype(np.int64)) < _NEIGHBOURS]
        found.append((cosines[order], rows[order], columns[order]))
    cosines, rows, columns = map(np.concatenate, zip(*found, strict=True))
    nearest = sparse.csr_array((cosines, (rows, columns)), shape=(len(sizes), len(sizes)))
    return sparse.csr_array(nearest + nearest.T)


def _cluster(similar: "sparse.csr_array[np.float32]", random: np.random.Generator) -> Ids:
    """Each account's community, numbered from 1, or 0 for one that is like no other."""
    degrees = np.asarray(similar.sum(axis=1), float)
    count = len(degrees)
    labels = np.arange(count)
    # Neighbours that all moved at once would only swap, so they take turns.
    turns = [turn for turn in np.array_split(random.permutation(np.flatnonzero(degrees)), 8) if len(turn)]
    for _ in range(_ROUNDS):
        before = labels.copy()
        for turn in turns:
            members = sparse.csr_array((np.ones(count), labels, np.arange(count + 1)), shape=(count, count))
            votes = sparse.coo_array(similar[turn] @ members)
            own = degrees[turn][votes.row]
            sizes = np.bincount(labels, degrees, count)[votes.col] - own * (
                labels[turn][votes.row] == votes.col
            )
            gains = votes.data - own * sizes / degrees.sum()
            best = np.full(len(turn), -np.inf)
            np.maximum.at(best, votes.row, gains)
            won = gains == best[votes.row]
            labels[turn[votes.row[won]]] = votes.col[won]
        if (labels != before).sum() <= count // 1000:
            break
    numbered = np.zeros(count, np.int64)
    numbered[degrees > 0] = np.unique(labels[degrees > 0], return_inverse=True)[1] + 1
    return numbered
