import pytest

import veery
from tests.importing.archives import move, tweet, twitter_account, twitter_file, unpacked, zipped
from tests.importing.reading import tweets_of
from veery_servers.importer.archives import twitter
from veery_servers.importer.source import UnreadableFile


def load(v, path, public=True, no_circle=False, **options):
    return move(v, path, twitter, public=public, no_circle=no_circle, **options)


def others(stem, key, *numbers):
    return twitter_file(stem, key, [{"accountId": str(number)} for number in numbers])


def history(*actions):
    records = [
        {"protectedAt": f"2024-01-0{day}T00:00:00.000Z", "action": a} for day, a in enumerate(actions, 1)
    ]
    return twitter_file("protected-history", "protectedHistory", records[::-1])


async def test_the_command_loads_a_zip_and_says_what_it_left_out(v, command, tmp_path):
    first, circle = tweet("2021-01-01", "a &amp; b &lt;3 &amp;gt; 🐦"), tweet("2023-01-01", "just us")
    link = {"url": "https://t.co/x", "expanded_url": f"https://twitter.com/bird1/status/{first['id_str']}"}
    absent = {"url": "https://t.co/y", "expanded_url": "https://x.com/else/status/20?s=1"}
    answer = {"in_reply_to_status_id_str": first["id_str"], "in_reply_to_user_id_str": "1"}
    tweets = [
        tweet("2021-01-02", "and more", **answer),
        tweet("2021-01-03", "@else no", in_reply_to_status_id_str="20", in_reply_to_user_id_str="12"),
        tweet("2021-01-04", "see https://t.co/x", entities={"urls": [link]}),
        tweet("2021-01-05", "https://t.co/y", entities={"urls": [absent]}),
        tweet("2021-01-06", "RT @else: theirs"),
        circle,
        tweet("2023-01-02", "typo", edit_info={"initial": {"editTweetIds": [str(2**61)]}}),
        tweet("2023-01-03", "a long… https://t.co/z"),
    ]
    note = {"createdAt": "2023-01-03T12:00:00.000Z", "core": {"text": "a long story"}}
    files = {
        **twitter_account(1),
        **twitter_file("tweets", "tweet", tweets),
        **twitter_file("tweets-part1", "tweet", [first]),
        **twitter_file("twitter-circle-tweet", "tweet", [circle]),
        **twitter_file("deleted-tweets", "tweet", [tweet("2021-02-01", "regretted")]),
        **twitter_file("note-tweet", "noteTweet", [note]),
        **twitter_file("like", "like", [{"tweetId": first["id_str"]}, {"tweetId": "20"}]),
        **others("following", "following", 13, 14),
    }
    done = await command("twitter", zipped(tmp_path / "a.zip", files), "--public")
    assert (done.returncode, done.stderr) == (0, "")
    for said in (
        "account: @bird1, public",
        "tweets: 6 added, 0 already there, 0 refused",
        "likes: 1 added",
        *(f"left out: 1 {what}" for what in ("Circle", "deleted", "retweets", "earlier versions", "likes")),
        "left out: 2 follows",
    ):
        assert said in done.stdout
    me = (await v.get_user(external_id="twitter:1")).id
    long, unquoted, quote, away, reply, root = await tweets_of(v, me)
    assert (root.id, root.text, root.like_count) == (int(first["id_str"]), "a & b <3 &gt; 🐦", 1)
    assert (reply.reply_to_id, quote.quoted_id, quote.text) == (
        root.id,
        root.id,
        f"see {link['expanded_url']}",
    )
    assert (away.reply_to_id, away.reply_to_author_id) == (
        20,
        (await v.get_user(external_id="twitter:12")).id,
    )
    assert (long.text, unquoted.quoted_id) == ("a long story", 0)
    assert await load(v, unpacked(tmp_path / "folder" / "inner", files).parent) == 0
    assert len(await tweets_of(v, me)) == 6


@pytest.mark.parametrize(
    ("number", "actions", "public", "protected"),
    [
        (21, (), False, True),
        (22, (), True, False),
        (23, ("Unprotect", "Protect"), False, True),
        (24, ("Protect", "Unprotect"), False, False),
    ],
)
async def test_an_account_is_public_only_if_that_is_known(
    v, users, tmp_path, number, actions, public, protected
):
    posted = tweet(f"2020-01-{number}", "hello")
    files = twitter_account(number) | history(*actions) | twitter_file("tweets", "tweet", [posted])
    await load(v, unpacked(tmp_path, files), public)
    (stranger,) = await users(1)
    assert (await v.get_tweets(stranger, [int(posted["id_str"])]) == [None]) == protected
    assert len(await tweets_of(v, (await v.get_user(handle=f"bird{number}")).id)) == 1


async def test_a_protected_archive_goes_into_no_public_account(v, tmp_path):
    files = (
        twitter_account(31) | history("Protect") | twitter_file("tweets", "tweet", [tweet("2020-02-01", "a")])
    )
    with pytest.raises(UnreadableFile, match="--public does not apply"):
        await load(v, unpacked(tmp_path, files))
    user = await v.create_user("known_here", external_id="twitter:31")
    with pytest.raises(UnreadableFile, match="already there and is public"):
        await load(v, tmp_path, public=False)
    assert not await tweets_of(v, user.id)


async def test_without_a_list_of_circle_tweets_their_months_are_left_out(v, tmp_path, capsys):
    tweets = [tweet(day, day) for day in ("2022-04-01", "2023-03-15", "2023-12-01")]
    await load(v, unpacked(tmp_path, twitter_account(41) | twitter_file("tweets", "tweet", tweets)))
    assert "give --no-circle" in capsys.readouterr().out
    me = (await v.get_user(handle="bird41")).id
    assert [each.text for each in await tweets_of(v, me)] == ["2023-12-01", "2022-04-01"]
    await load(v, tmp_path, no_circle=True)
    assert len(await tweets_of(v, me)) == 3


async def test_archives_link_up_and_never_to_whoever_has_the_same_number_here(v, tmp_path):
    bystander = await v.create_user("bird52", id=52)
    first = twitter_account(51) | others("follower", "follower", 52) | others("block", "blocking", 53)
    await load(v, unpacked(tmp_path / "a", first), create_users=True)
    second = unpacked(tmp_path / "b", twitter_account(52))
    with pytest.raises(UnreadableFile, match="is taken; give another with --handle"):
        await load(v, second)
    await load(v, second, handle="the_real_one")
    await load(v, unpacked(tmp_path / "c", twitter_account(53)))
    me, follower, blocked = [await v.get_user(external_id=f"twitter:{n}") for n in (51, 52, 53)]
    assert (follower.handle, follower.protected, follower.following_count) == ("the_real_one", False, 1)
    assert (await v.get_user(bystander.id)).following_count == 0
    with pytest.raises(veery.FailedPrecondition):
        await v.follow(blocked.id, me.id)


async def test_a_dry_run_and_a_misshapen_record(v, tmp_path, capsys):
    files = twitter_account(61) | twitter_file("tweets", "tweet", [5, {}, tweet("2020-03-01", "fine")])
    assert await load(v, unpacked(tmp_path, files), dry_run=True) == 2
    said = capsys.readouterr()
    assert "tweets: 1 added, 0 already there, 2 refused" in said.out
    assert said.err.startswith("tweets.js: record 1: ")
    with pytest.raises(veery.NotFound):
        await v.get_user(handle="bird61")


@pytest.mark.parametrize(
    ("more", "cause"),
    [
        ({"data/twitter-circle-tweet.js": "window.YTD.x.part0 = [{"}, "cut short"),
        (twitter_file("twitter-circle-tweet", "tweet", [{}]), "what is private"),
        (twitter_file("tweets", "tweet", []) | {"data/manifest.js": '["data/tweets-part1.js"]'}, "not there"),
    ],
)
async def test_a_damaged_archive_adds_nothing(v, tmp_path, more, cause):
    with pytest.raises(UnreadableFile, match=cause):
        await load(v, unpacked(tmp_path, twitter_account(71) | more))
    with pytest.raises(veery.NotFound):
        await v.get_user(handle="bird71")


async def test_a_tweet_that_was_cut_short_is_kept_and_the_summary_says_what_is_lost(v, tmp_path, capsys):
    cut = tweet("2020-04-01", "a long… https://t.co/z")
    itself = f"https://twitter.com/i/web/status/{cut['id_str']}"
    cut["entities"] = {"urls": [{"url": "https://t.co/z", "expanded_url": itself}]}
    note = {"createdAt": "2020-04-01T12:00:00.000Z", "core": {"text": "another story"}}
    files = {
        **twitter_account(81),
        **twitter_file("tweets", "tweet", [cut]),
        **twitter_file("note-tweet", "noteTweet", [note]),
        **twitter_file("direct-messages", "dmConversation", [{}]),
        "data/manifest.js": '["data/tweets.js", "data/block.js", "data/ad-impressions.js"]',
    }
    assert await load(v, unpacked(tmp_path, files)) == 0
    (kept,) = await tweets_of(v, (await v.get_user(handle="bird81")).id)
    assert (kept.text, kept.quoted_id) == (f"a long… {itself}", 0)
    said = capsys.readouterr().out
    assert said.count("left out") == 3
    for what in ("ends of long posts", "files of direct messages", "files of blocks, which manifest.js"):
        assert f"left out: 1 {what}" in said
