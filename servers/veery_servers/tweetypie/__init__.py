"""Tweetypie keeps tweets, likes and retweets."""

from functools import partial

from veery_mesh import Servicer
from veery_servers.events.writer import Writer
from veery_servers.node import Node
from veery_servers.tweetypie.activity import Activity
from veery_servers.tweetypie.draft import TweetDraft
from veery_servers.tweetypie.erasure import TweetErasure
from veery_servers.tweetypie.internal import TweetypieInternal
from veery_servers.tweetypie.service import Tweetypie
from veery_servers.tweetypie.upkeep import keep_house


def start(node: Node) -> list[Servicer]:
    writer = Writer(node.db, node.follower, partial(TweetDraft.load, node.minter))
    keep_house(node, writer)
    public = Tweetypie(node, writer)
    return [
        public,
        public.attachments,
        TweetypieInternal(node, writer),
        Activity(node.db),
        TweetErasure(node, writer),
    ]
