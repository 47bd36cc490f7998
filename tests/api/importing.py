"""Makes many rows quickly, through the importer's RPCs."""

import secrets
from datetime import UTC, datetime

from veery.api.gizmoduck.v1 import gizmoduck_pb2, gizmoduck_pb2_grpc
from veery.api.socialgraph.v1 import socialgraph_pb2, socialgraph_pb2_grpc
from veery.api.tweetypie.v1 import tweetypie_pb2, tweetypie_pb2_grpc


def start_of(year):
    return int(datetime(year, 1, 1, tzinfo=UTC).timestamp() * 1000)


async def import_users(v, count):
    first = 1 + secrets.randbits(55)
    ids = list(range(first, first + count))
    request = gizmoduck_pb2.ImportUsersRequest(ids=ids, handles=[""] * count)
    response = await gizmoduck_pb2_grpc.GizmoduckInternalServiceStub(v.channel).ImportUsers(request)
    assert response.report.added == count
    return ids


async def import_follows(v, followers, followees):
    request = socialgraph_pb2.ImportFollowsRequest(followers=followers, followees=followees)
    response = await socialgraph_pb2_grpc.SocialGraphInternalServiceStub(v.channel).ImportFollows(request)
    assert response.report.added == len(followers)


async def import_tweets(v, author, times, ids=None):
    """Each tweet's text is its time. Gives the report."""
    request = tweetypie_pb2.ImportTweetsRequest(
        authors=[author] * len(times), texts=map(str, times), created_ms=times, ids=ids or [0] * len(times)
    )
    return (await tweetypie_pb2_grpc.TweetypieInternalServiceStub(v.channel).ImportTweets(request)).report
