"""Pages are joined from cached pieces. What parsing would drop must not be on the wire either."""

import grpc

from tests.api.rpcs import bearer
from veery import Tweet
from veery.api.home_mixer.v1.home_mixer_pb2 import BatchGetHomeRequest


async def test_the_id_of_a_quoted_tweet_that_is_hidden_is_not_sent(shared, v, users):
    viewer, quoter, author = await users(3)
    await v.follow(viewer, quoter)
    hidden = await v.post(author, "soon hidden")
    await v.post(quoter, "twice removed", quote=(await v.post(quoter, "look", quote=hidden.id)).id)
    varint = Tweet(id=hidden.id).SerializeToString()[1:]
    request = BatchGetHomeRequest(requests=[{"viewer_id": viewer}]).SerializeToString()

    async with grpc.aio.insecure_channel(shared.address) as channel:
        read = channel.unary_unary("/veery.api.home_mixer.v1.HomeMixerService/BatchGetHome")
        assert varint in await read(request, metadata=bearer(shared.settings.token))
        await v.block(author, viewer)
        assert varint not in await read(request, metadata=bearer(shared.settings.token))
