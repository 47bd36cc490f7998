"""`visibility.passing` asks no rule about most entries. It must keep exactly what the rules keep."""

from itertools import product

from veery.api.gizmoduck.v1.gizmoduck_pb2 import StoredUser
from veery.api.socialgraph.v1 import socialgraph_pb2 as graph
from veery.api.tweetypie.v1.tweetypie_pb2 import StoredTweet
from veery_servers.hydration import visibility
from veery_servers.hydration.candidate import MISSING, Candidate
from veery_servers.hydration.records import TweetRecord, UserRecord
from veery_servers.hydration.viewer import Flags, Relations, Viewer

VIEWER, AUTHOR, OTHER = 1, 2, 3
RULES = visibility.unseen, visibility.muted, visibility.reply_to_stranger
TWEETS = [
    {},
    {"deleted": True},
    {"tweet": {"retweet_of_id": 9}},
    {"tweet": {"reply_to_id": 9, "reply_to_author_id": OTHER}},
    {"tweet": {"quoted_id": 9}, "quoted_author_id": OTHER},
]
AUTHORS = [{}, {"protected": True}, {"suspended": True}, {"id": 0}]


def candidates():
    for tweet, author in product(TWEETS, AUTHORS):
        stored = StoredTweet(**tweet)
        stored.tweet.id, stored.tweet.author_id, stored.tweet.text = 10, AUTHOR, "spoiler"
        poster = UserRecord(StoredUser(user={"id": AUTHOR} | author), graph.FollowCounts())
        candidate = Candidate(TweetRecord(stored), poster)
        if stored.tweet.retweet_of_id:
            candidate.tweet, candidate.author = MISSING.tweet, MISSING.author
        yield candidate


def viewers():
    restrictions = [
        [{"other_user_id": account, "relation": relation}]
        for account, relation in product((AUTHOR, OTHER), graph.Relation.values())
    ]
    for restricted, words in product([[], *restrictions], ([], ["spoiler"])):
        stored = graph.StoredRelations(restrictions=restricted, muted_words=words)
        yield Viewer(VIEWER, Relations(VIEWER, stored), Flags(0, {}, 0))


def test_the_shortcut_keeps_what_the_rules_keep():
    every, sizes = list(candidates()), set()
    for viewer in viewers():
        kept = [each for each in every if not any(rule(viewer, each) for rule in RULES)]
        assert visibility.passing(viewer, every, RULES) == kept
        sizes.add(len(kept))
    assert sizes == {0, 1, 2}
