from veery import Tweet
from veery_mesh import serialised


def test_bytes_pass_through_unless_the_message_was_opened():
    # Parsing would keep only the later id.
    wire = Tweet(id=1).SerializeToString() + Tweet(id=2, media_ids=[3]).SerializeToString()
    tweet = serialised(Tweet, wire)
    assert tweet.SerializeToString() == wire
    assert tweet.id == 2
    tweet.media_ids.append(4)
    assert tweet.SerializeToString() == Tweet(id=2, media_ids=[3, 4]).SerializeToString()
