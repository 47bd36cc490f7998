async def test_a_tweet_is_found_by_the_first_search_after_its_post(v, users):
    author, viewer = await users(2)
    for number in range(10):
        tweet = await v.post(author, f"plum{author} number {number}")
        assert (await v.search(viewer, f"PLUM{author}")).items[0].tweet == tweet
