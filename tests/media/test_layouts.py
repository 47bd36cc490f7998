import veery
from tests.api.checking import refused
from tests.deployment import TOGETHER
from tests.media.samples import LARGE, PIXEL, opened


async def test_media_lives_and_ends_in_every_layout(shared, v, users):
    author, viewer = await users(2)
    media = await v.upload_media(author, LARGE)
    tweet = await v.post(author, "look", media_ids=[media.id])
    assert list((await v.get_tweets(viewer, [tweet.id]))[0].media) == [media]
    assert opened(await v.read_media(viewer, media.id)).tobytes() == opened(LARGE).tobytes()
    await v.purge_tweet(author, tweet.id)
    assert list(shared.settings.folder("media").glob(f"{media.id}/*")) == []


async def test_feeds_and_plain_posts_do_not_need_media(deploy):
    site = await deploy([tuple(name for name in TOGETHER[0] if name != "media"), ("media",)])
    v = site.client
    user = (await v.create_user("ananya")).id
    media = await v.upload_media(user, PIXEL)
    await v.post(user, media_ids=[media.id])
    await site.stop("media")
    await v.post(user, "plain")
    assert [list(item.tweet.media) for item in (await v.home(user)).items] == [[], [media]]


async def test_a_folder_that_cannot_be_written_is_an_outage(deploy):
    site = await deploy()
    site.settings.folder("media").touch()
    with refused(veery.Unavailable, "media store", reason="STORE_UNAVAILABLE"):
        await site.client.upload_media((await site.client.create_user("ananya")).id, PIXEL)
