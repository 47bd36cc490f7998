"""The client's methods for media."""

from veery._blocking import Blocking
from veery._connection import Connection


class Uploads(Connection):
    pass


class BlockingUploads(Blocking):
    pass
