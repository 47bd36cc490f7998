"""No RPC that returns tweets forgets to ask who may see them."""

import secrets

import grpc
import pytest

from tests.api.checking import ids
from tests.api.rpcs import PUBLIC_RPCS, bearer, call, request_of

HIDINGS = {
    "blocked": lambda v, viewer, author, tweet: v.block(viewer, author),
    "blocking": lambda v, viewer, author, tweet: v.block(author, viewer),
    "suspended": lambda v, viewer, author, tweet: v.suspend(author),
    "deleted": lambda v, viewer, author, tweet: v.delete_tweet(author, tweet),
    "purged": lambda v, viewer, author, tweet: v.purge_tweet(author, tweet),
    "protected": lambda v, viewer, author, tweet: v.update_user(author, protected=True),
}
# Their responses have only what the caller wrote, so there is nothing that they must have at first.
WRITES = {"Post", "Edit", "Retweet"}


def has_text(message):
    return any(
        field.name == "text" or (field.message_type and has_text(field.message_type))
        for field in message.fields
    )


def requests_for(viewer, author, friend, root, tweet, retweet, quote, own_quote, poll_token):
    """By RPC, every way of asking that could bring back the tweet."""
    asking = {"viewer_id": viewer}
    acting = {"user_id": viewer}
    requests = {
        "GetHome": [asking],
        # Sent again, it gives the page that it gave before, less what is hidden by then.
        "GetForYou": [asking | {"walk_id": 1, "page_size": 200}],
        "GetUserTimeline": [asking | {"author_id": each} for each in (author, friend, viewer)],
        "GetMentions": [asking],
        "Search": [
            asking | {"query": f"from:{each}", "order": order}
            for each in (author, friend)
            for order in (1, 2)
        ],
        "GetConversation": [asking | {"tweet_id": each} for each in (root, tweet, retweet, quote)],
        "PollHome": [asking | {"poll_token": poll_token}],
        "WatchHome": [asking | {"poll_token": poll_token}],
        "GetTweets": [asking | {"ids": [each]} for each in (tweet, retweet, quote)],
        "GetEditHistory": [asking | {"tweet_id": each} for each in (tweet, retweet)],
        "Post": [acting | {"text": "hello", field: tweet} for field in ("reply_to_id", "quoted_id")],
        "Edit": [acting | {"text": "hello", "tweet_id": own_quote}],
        "Retweet": [acting | {"tweet_id": each} for each in (tweet, retweet, quote)],
    }
    batches = {f"Batch{name}": [{"requests": each}] for name, each in requests.items()}
    return requests | {name: batches[name] for name in batches.keys() & PUBLIC_RPCS.keys()}


def test_every_public_rpc_that_returns_text_is_checked():
    returning = {name for name, rpc in PUBLIC_RPCS.items() if has_text(rpc.output_type)}
    assert returning == set(requests_for(*[0] * 9))


@pytest.mark.parametrize("hiding", HIDINGS)
async def test_no_rpc_returns_anything_of_a_hidden_tweet(shared, v, users, hiding):
    viewer, friend, author = await users(3)
    await v.follow(viewer, friend)
    if hiding != "protected":
        await v.follow(viewer, author)
    poll_token = (await v.home(viewer)).poll_token
    secret = f"s{secrets.token_hex(8)}"
    root = await v.post(viewer, "root")
    tweet = await v.post(author, f"#{secret}", reply_to=root.id, metadata={"key": secret})
    await v.edit(author, tweet.id, f"edited #{secret}")
    retweet = await v.retweet(friend, tweet.id)
    quote, own_quote = [
        await v.post(user, "look", reply_to=root.id, quote=tweet.id) for user in (friend, viewer)
    ]
    await v.retweet(friend, own_quote.id)
    requests = requests_for(
        viewer, author, friend, *ids([root, tweet, retweet, quote, own_quote]), poll_token
    )

    async def showing(channel, name, fields):
        try:
            response = await call(channel, name, request_of(name, **fields), bearer(shared.settings.token))
        except grpc.aio.AioRpcError as error:
            if error.code() != grpc.StatusCode.NOT_FOUND:
                raise
            return secret in error.details()
        return secret.encode() in response.SerializeToString()

    async with grpc.aio.insecure_channel(shared.address) as channel:
        for name in requests.keys() - WRITES:
            assert all([await showing(channel, name, fields) for fields in requests[name]]), name
        await HIDINGS[hiding](v, viewer, author, tweet.id)
        for name in requests:
            assert not any([await showing(channel, name, fields) for fields in requests[name]]), name
