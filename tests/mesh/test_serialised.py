from veery import Page, Tweet
from veery.api.home_mixer.v1.home_mixer_pb2 import BatchGetHomeResponse, GetHomeResponse
from veery_mesh import NotFound, batch_response, embedded, serialised


def test_bytes_pass_through_unless_the_message_was_opened():
    # Parsing would keep only the later id.
    wire = Tweet(id=1).SerializeToString() + Tweet(id=2, media_ids=[3]).SerializeToString()
    tweet = serialised(Tweet, wire)
    assert tweet.SerializeToString() == wire
    assert tweet.id == 2
    tweet.media_ids.append(4)
    assert tweet.SerializeToString() == Tweet(id=2, media_ids=[3, 4]).SerializeToString()


def test_a_batch_of_joined_bytes_is_the_message_that_protobuf_would_build():
    page = Page(items=[{"tweet": {"text": "x" * size}} for size in (0, 120, 130, 20_000)])
    wire = b"".join(embedded(Page.ITEMS_FIELD_NUMBER, item.SerializeToString()) for item in page.items)
    results = [serialised(GetHomeResponse, embedded(1, wire)), NotFound("gone", "NO_NOTE")]

    batch = batch_response(BatchGetHomeResponse, results)

    assert BatchGetHomeResponse.FromString(batch.SerializeToString()).responses == batch.responses
    assert list(batch.responses) == [GetHomeResponse(page=page), GetHomeResponse()]
    assert {index: failure.reason for index, failure in batch.failures.items()} == {1: "NO_NOTE"}
