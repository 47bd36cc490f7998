async def test_a_post_is_in_the_followers_next_read(v, users):
    ananya, kabir = await users(2)
    await v.follow(kabir, ananya)
    for text in ("before the timeline is cached", "after it is"):
        tweet = await v.post(ananya, text)
        item = (await v.home(kabir)).items[0]
        assert (item.tweet, item.author.id) == (tweet, ananya)
    await v.drain()
    assert len((await v.home(kabir)).items) == 2
