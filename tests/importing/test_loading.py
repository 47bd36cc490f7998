import json
from datetime import UTC, datetime

import pytest

import veery
from tests.importing.reading import tweets_of, written
from veery_servers.importer.loading import Tally

TWITTER_EPOCH_MS = 1_288_834_974_657
SNOWFLAKE = 440322224407314432
TWEETS = "author,text,created_at"
WITH_IDS = f"{TWEETS},id"


async def test_the_command_reports_bad_rows_by_line_and_loads_the_rest(v, command, tmp_path):
    rows = [("kept", "2024-01-31 09:30"), ("late", "2099-01-01"), ("vague", "01/02/2024"), ("too", 5)]
    lines = [json.dumps({"author": 101, "text": text, "created_at": time}) for text, time in rows]
    path = written(tmp_path / "t.jsonl.gz", "\n".join(lines))
    done = await command("tweets", path, "--create-users")
    assert done.returncode == 1
    assert done.stdout.startswith("tweets: 2 added, 0 already there, 2 refused, 1 users created")
    future, vague = done.stderr.splitlines()
    assert future == f"{path}: line 2: created_at is in the future"
    assert vague.startswith(f"{path}: line 3: created_at '01/02/2024' is ambiguous")
    times = [(tweet.text, tweet.created_at.seconds) for tweet in await tweets_of(v, 101)]
    assert times == [("kept", 1_706_693_400), ("too", 5)]

    again = await command("tweets", written(path, lines[0]))
    assert (again.returncode, again.stderr) == (0, "")
    assert again.stdout.startswith("tweets: 0 added, 1 already there, 0 refused")


async def test_the_command_ends_with_one_line_on_a_file_that_it_cannot_read(command, tmp_path):
    done = await command("follows", path := written(tmp_path / "f.csv", ""))
    assert (done.returncode, done.stdout, done.stderr) == (1, "", f"Error: {path}: the file is empty\n")


async def test_users(v, load):
    lines = ("id,handle,display_name", "201,Ananya,Ananya R", "202,ANANYA,", "201,kabir,", "203,a b,")
    tally, refusals = await load("users", *lines)
    assert tally == Tally(added=1, refused=3)
    assert refusals[3] == "handle ANANYA is taken"
    assert refusals[4] == "id 201 is taken, by @Ananya"
    assert refusals[5].startswith("handle must be")
    assert (await v.get_user(handle="ananya")).display_name == "Ananya R"
    assert await load("users", *lines) == (Tally(unchanged=1, refused=3), refusals)


async def test_follows_make_accounts_only_when_asked(v, load):
    lines = ("follower,followee", "301,302", "301,302", "301,301", "302,301")
    assert (await load("follows", *lines))[0] == Tally(refused=4)
    with pytest.raises(veery.NotFound):
        await v.get_user(301)
    tally, refusals = await load("follows", *lines, create_users=True)
    assert (tally, list(refusals)) == (Tally(added=2, unchanged=1, refused=1, users_created=2), [4])
    assert (await load("follows", *lines, create_users=True))[0] == Tally(unchanged=3, refused=1)
    assert (await v.get_user(302)).handle == "user302"

    assert await load("users", "id,handle", "302,named_later") == (Tally(added=1), {})
    user = await v.get_user(handle="named_later")
    assert (user.id, user.follower_count, user.following_count) == (302, 1, 1)


async def test_a_protected_account_keeps_its_followers_and_hides_from_others(v, load):
    await load("users", "id,handle,protected", "401,shy,true", "402,friend,false", "403,stranger,")
    assert await load("follows", "follower,followee", "402,401") == (Tally(added=1), {})
    await load("tweets", TWEETS, "401,between us,2020-01-01")
    (item,) = (await v.home(402)).items
    assert item.tweet.text == "between us"
    assert await v.get_tweets(403, [item.id]) == [None]


async def test_an_id_is_kept_or_minted_from_the_time(v, load, users):
    author, other = await users(2)
    lines = (f"{author},given,2014-03-03T03:06:13.747Z,{SNOWFLAKE}", f"{author},minted,1706693400.123,")
    assert await load("tweets", WITH_IDS, *lines) == (Tally(added=2), {})
    minted, given = await tweets_of(v, author)
    assert given.id == SNOWFLAKE
    assert (minted.id >> 22) + TWITTER_EPOCH_MS == minted.created_at.ToMilliseconds() == 1_706_693_400_123
    _, refusals = await load("tweets", WITH_IDS, f"{other},another,100,{SNOWFLAKE}")
    assert refusals == {2: f"id {SNOWFLAKE} belongs to another tweet"}


async def test_tweets_sort_by_time_on_both_sides_of_the_snowflake_epoch(v, load, users):
    (author,) = await users(1)
    around = (-(10**11), -2, -1, 0, 1, 2, 60_000, 4_916_000, 4_917_000, 10**10)
    times = [0, 1, *(TWITTER_EPOCH_MS + ms for ms in around)]
    lines = [f"{author},at {ms},{ms / 1000:.3f}" for ms in times[::2] + times[1::2]]
    assert await load("tweets", TWEETS, *lines) == (Tally(added=len(times)), {})
    assert [tweet.created_at.ToMilliseconds() for tweet in await tweets_of(v, author)] == times[::-1]


@pytest.mark.parametrize("year", [2008, 2020])
async def test_thousands_of_tweets_with_one_time(v, load, year):
    author = (await v.create_user(f"crowd{year}", id=year)).id
    moment = int(datetime(year, 1, 1, tzinfo=UTC).timestamp())
    crowd = [f"{author},n{number},{moment}" for number in range(3_000)]
    await load("tweets", TWEETS, f"{author},before,{moment - 1}", f"{author},after,{moment + 1}")
    assert await load("tweets", TWEETS, *crowd[:2_000]) == (Tally(added=2_000), {})
    assert await load("tweets", TWEETS, *crowd[::-1]) == (Tally(added=1_000, unchanged=2_000), {})
    first, *between, last = [tweet.text for tweet in await tweets_of(v, author)]
    assert (first, last) == ("after", "before")
    assert sorted(between) == sorted(f"n{number}" for number in range(3_000))


@pytest.mark.parametrize("first_id", [None, SNOWFLAKE + 1], ids=["minted", "given"])
async def test_a_second_run_undoes_no_edit_delete_or_purge(v, load, users, first_id):
    (author,) = await users(1)
    now = int(datetime.now(UTC).timestamp())
    lines = [f"{author},t{n},{now - 9 + n},{first_id + n if first_id else ''}" for n in range(3)]
    await load("tweets", WITH_IDS, *lines)
    edited, deleted, purged = await tweets_of(v, author)
    await v.edit(author, edited.id, "second thoughts")
    await v.delete_tweet(author, deleted.id)
    await v.purge_tweet(author, purged.id)
    assert await load("tweets", WITH_IDS, *lines) == (Tally(unchanged=3), {})
    assert [tweet.text for tweet in await tweets_of(v, author)] == ["second thoughts"]


async def test_text_is_kept_as_it_is_even_past_280(v, load, users):
    (author,) = await users(1)
    text = " cafe\u0301 &amp; " + "🐦" * 90_000
    lines = [f"{author},{text},{second}" for second in range(1, 14)]
    assert await load("tweets", TWEETS, *lines) == (Tally(added=13), {})
    assert (await v.user_timeline(author, author, page_size=1)).items[0].tweet.text == text


async def test_tweets_that_the_server_refuses(v, load, users):
    (author,) = await users(1)
    causes = {
        f"{author},a,2099-01-01,": "created_at is in the future",
        f"{author},a,100,{2**63 - 1}": "the time in id is in the future",
        f"{author},a,1969-12-31,": "before 1970",
        f"{author},,100,": "text is empty",
        f"{author}, ,100,": "text is empty",
        f"{author},a\0b,100,": "NUL",
        "999,a,100,": "999",
    }
    _, refusals = await load("tweets", WITH_IDS, *causes, f"{author},fine,100,")
    for line, cause in enumerate(causes.values(), 2):
        assert cause in refusals[line]
    assert [tweet.text for tweet in await tweets_of(v, author)] == ["fine"]


async def test_likes(v, shared, load, users):
    author, fan, sharer = await users(3)
    tweet = await v.post(author, "hello")
    retweet = await v.retweet(sharer, tweet.id)
    good = (f"{fan},{tweet.id},100", f"{sharer},{retweet.id},100")
    bad = (f"{fan},{2**63 - 1},100", f"999,{tweet.id},100", f"{author},{tweet.id},2099-01-01")
    tally, refusals = await load("likes", "user,tweet,created_at", *good, *bad)
    assert (tally, list(refusals)) == (Tally(added=2, refused=3), [4, 5, 6])
    assert await load("likes", "user,tweet,created_at", *good) == (Tally(unchanged=2), {})
    assert (await v.user_timeline(fan, author)).items[0].liked
    assert (await shared.sql("SELECT likes FROM tweet_counts WHERE tweet_id = $1", tweet.id))[0][0] == 2
