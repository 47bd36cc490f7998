import json

import pytest

from tests.api.checking import walked
from tests.importing.archives import move, unpacked, zipped
from tests.importing.reading import tweets_of, written
from veery_servers.importer.archives import mastodon
from veery_servers.importer.archives.markup import text_of

EVERYONE = "https://www.w3.org/ns/activitystreams#Public"


def actor_of(name):
    return f"https://social.example/users/{name}"


def post(name, number, text, to=(EVERYONE,), cc=(), **fields):
    shared = {"to": to, "cc": cc, "published": f"2021-01-{number:02}T12:00:00Z"}
    note = {"id": f"{actor_of(name)}/statuses/{number}", "content": f"<p>{text}</p>", **shared, **fields}
    return {"id": f"{note['id']}/activity", "type": "Create", "object": note, **shared}


def boost(name, number, original, **audience):
    return post(name, number, "", **audience) | {"type": "Announce", "object": original}


def archive(name, items, likes=(), **actor):
    return {
        "actor.json": json.dumps({"id": actor_of(name), "preferredUsername": name, **actor}),
        "outbox.json": json.dumps({"totalItems": 1, "orderedItems": items}),
        "likes.json": json.dumps({"orderedItems": likes}),
    }


async def test_only_public_posts_arrive(v, command, tmp_path):
    mine, followers = f"{actor_of('ada')}/statuses/", f"{actor_of('ada')}/followers"
    items = [
        post("ada", 2, "second", inReplyTo=f"{mine}1", summary="long"),
        post("ada", 1, "first", attachment=[{}]),
        post("ada", 3, "secret", to=[followers]),
        post("ada", 4, "secret", to=[actor_of("bo")]),
        post("ada", 5, "secret", to=None, cc=None),
        post("ada", 6, "secret", localOnly=True),
        post("ada", 7, "unlisted", to=[followers], cc=[EVERYONE]),
        boost("ada", 8, f"{mine}1", to=[followers]),
        boost("ada", 9, f"{mine}3"),
    ]
    path = zipped(tmp_path / "a.zip", archive("ada", items))
    follows = written(
        tmp_path / "following_accounts.csv", "\nBo@social.example,true\n\ncy@far.example,false\n"
    )
    done = await command("mastodon", path, follows, "--create-users")
    assert (done.returncode, done.stderr) == (0, "")
    for said in ("4 followers-only and direct", "1 local-only", "1 unlisted", "1 attachments", "1 retweets"):
        assert f"left out: {said}" in done.stdout
    ada = await v.get_user(handle="ada")
    second, first = await tweets_of(v, ada.id)
    assert (first.text, second.text, second.reply_to_id) == ("first", "CW: long\n\nsecond", first.id)
    assert (ada.following_count, ada.protected) == (2, False)

    await move(v, path, mastodon, lists=(), unlisted=True)
    assert [each.text for each in await tweets_of(v, ada.id)] == ["unlisted", second.text, "first"]

    theirs = [
        boost("bo", 10, f"{mine}1"),
        post("bo", 11, "agreed", inReplyTo=f"{mine}2"),
        post("bo", 12, "to a stranger", inReplyTo="https://far.example/notes/1"),
    ]
    files = archive("bo", theirs, [f"{mine}1"], manuallyApprovesFollowers=True)
    files["muted_accounts.csv"] = "Account address,Hide notifications\ncy@far.example,true\n"
    assert await move(v, unpacked(tmp_path / "bo", files), mastodon, lists=(), unlisted=False) == 0
    assert (await v.get_user(handle="bo")).protected
    reply, retweet = (await v.home(ada.id)).items[:2]
    assert (reply.tweet.reply_to_id, retweet.tweet.id, retweet.tweet.like_count) == (second.id, first.id, 1)


async def test_lists_that_were_renamed_or_saved_by_a_spreadsheet(v, tmp_path, capsys):
    files = archive("di", []) | {"blocked_accounts.csv": "b1@far.example\n", "bookmarks.json": "{}"}
    lists = {
        "blocked_accounts.csv": "b2@far.example\n",
        "Blocked_accounts.2024.CSV": "b3@far.example\n",
        "muted_accounts.csv": "\ufeffAccount address;Hide notifications\r\nm@far.example;TRUE\r\n;\r\n",
        "following_accounts.csv": "f@far.example\tFALSE\n",
    }
    paths = [written(tmp_path / name, content) for name, content in lists.items()]
    folder = unpacked(tmp_path / "di", files)
    assert await move(v, folder, mastodon, lists=paths, unlisted=False, create_users=True) == 0
    di = (await v.get_user(handle="di")).id
    for listing, names in ((v.iter_blocks, "b1 b2 b3"), (v.iter_mutes, "m"), (v.iter_following, "f")):
        users = [await v.get_user(external_id=f"mastodon:{name}@far.example") for name in names.split()]
        assert set(await walked(listing(di))) == {user.id for user in users}
    said = capsys.readouterr().out
    assert "left out: 1 choices to hide" in said
    assert "left out: 1 files of bookmarks" in said


@pytest.mark.parametrize(
    ("html", "text"),
    [
        ("<p>a &amp; &lt;b&gt;<br />c</p><p>d</p>", "a & <b>\nc\n\nd"),
        ('<a href="https://far.example/@cy">@<span>cy</span></a> hi', "@cy@far.example hi"),
        ('<a href="https://far.example/tags/x">#<span>x</span></a>', "#x"),
        (
            '<a href="https://a.example/b"><span>https://</span>a.example<span>/b</span></a>',
            "https://a.example/b",
        ),
        ('<a href="https://a.example/b">this</a>', "this (https://a.example/b)"),
    ],
)
def test_html_becomes_text(html, text):
    assert text_of(html) == text
