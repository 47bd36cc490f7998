"""A log of who engaged with which post and when, in which a post's first event creates it."""

from typing import Self

import numpy as np

from veery_servers.ranking.actions import Action
from veery_servers.ranking.arrays import Floats, Ids
from veery_servers.ranking.records import SIGNAL, TWEET, History


class Log:
    def __init__(self, times: Floats, users: Ids, posts: Ids) -> None:
        """Users and posts are numbered afresh from 1, and only a user's first event on a post is kept."""
        order = np.argsort(times, kind="stable")
        users, posts = (np.unique(ids[order], return_inverse=True)[1] + 1 for ids in (users, posts))
        first = np.sort(np.unique(users << 32 | posts, return_index=True)[1])
        self.times, self.users, self.posts = times[order][first], users[first], posts[first]

    def __len__(self) -> int:
        return len(self.times)

    def first(self, count: int) -> Self:
        return type(self)(self.times[:count], self.users[:count], self.posts[:count])

    def history(self) -> History:
        """First events as tweets and the others as likes, in time order."""
        creates = np.zeros(len(self), bool)
        creates[np.unique(self.posts, return_index=True)[1]] = True
        tweets, likes = np.zeros(creates.sum(), TWEET), np.zeros((~creates).sum(), SIGNAL)
        tweets["id"], tweets["author"], tweets["time"] = (
            x[creates] for x in (self.posts, self.users, self.times)
        )
        likes["tweet"], likes["user"], likes["time"] = (
            x[~creates] for x in (self.posts, self.users, self.times)
        )
        likes["action"] = Action.LIKE
        return History(tweets, likes)

    def tests(self, start: int) -> Ids:
        """The events from `start` on whose user and post both have a strictly earlier event."""
        known = np.ones(len(self), bool)
        for ids in (self.users, self.posts):
            known &= self.times[np.unique(ids, return_index=True)[1]][ids - 1] < self.times
        return start + np.flatnonzero(known[start:])
