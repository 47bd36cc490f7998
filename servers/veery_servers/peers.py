"""The stubs by which servers reach each other, in this process or in another."""

from veery.api.gizmoduck.v1.gizmoduck_pb2_grpc import GizmoduckInternalServiceStub
from veery.api.socialgraph.v1.socialgraph_pb2_grpc import SocialGraphInternalServiceStub
from veery.api.timeline.v1.timeline_pb2_grpc import TimelineInternalServiceStub
from veery.api.tweetypie.v1.tweetypie_pb2_grpc import TweetypieInternalServiceStub
from veery_mesh import Channel


class Peers:
    def __init__(self, channel: Channel) -> None:
        self.gizmoduck = GizmoduckInternalServiceStub(channel)
        self.socialgraph = SocialGraphInternalServiceStub(channel)
        self.tweetypie = TweetypieInternalServiceStub(channel)
        self.timeline = TimelineInternalServiceStub(channel)
