"""The client's methods for For You."""

from veery._blocking import Blocking
from veery._connection import Connection


class ForYou(Connection):
    pass


class BlockingForYou(Blocking):
    pass
