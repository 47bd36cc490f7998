import asyncio
import json
import random
import shutil
from dataclasses import replace

import pytest

import veery
from tests.api.checking import refused, walked
from tests.deployment import APART, Deployment
from tests.erasure.traces import erased
from tests.media.samples import PIXEL
from veery.api.media.v1.media_pb2 import ReadLinkRequest
from veery.api.media.v1.media_pb2_grpc import MediaInternalServiceStub
from veery_servers.exporting import catalogue, loading, media, writing
from veery_servers.storage.folders import UnusableFolder

AWKWARD = 'plum "quoted" \\ \\. back\nslash,\t\r\n=1+1 🐦 {user}'


async def export(site, folder, user=None):
    notes = []
    await writing.export(site.settings, folder, user, notes.append)
    return notes


async def load(site, folder):
    await loading.load(site.settings, folder)
    await loading.await_servers(site.client, site.settings, folder)


async def crowd(v):
    """Accounts 1 to 8, which have done some of everything."""
    dice, users = random.Random(9), range(1, 9)
    for user in users:
        await v.create_user(f"u{user}", id=user, external_id=f"secret{user}", protected=user > 6)
    await asyncio.gather(*(v.follow(a, b) for a in users for b in users if a != b and dice.random() < 0.6))
    own = await asyncio.gather(*(v.post(user, f"#plum @u1 by {user}") for user in [*users] * 2))
    public = [tweet.id for tweet in own if tweet.author_id <= 6]
    for act in (v.like, v.retweet):
        await asyncio.gather(*(act(user, each) for user in users for each in dice.sample(public, 2)))
    await asyncio.gather(*(v.post(u, "plum", reply_to=public[u], quote=public[u + 1]) for u in users))
    await asyncio.gather(
        v.block(2, 1), v.block(1, 3), v.mute(4, 1), v.mute(1, 5), v.set_retweets(5, 6, False)
    )
    await asyncio.gather(v.mute_word(4, "private"), v.mute_word(1, "by 6"), v.follow(1, 7), v.follow(4, 1))
    await asyncio.gather(v.suspend(6), v.record_signals(1, show_less=[own[3].id]))
    image = await v.upload_media(1, PIXEL, alt_text="a dot")
    edited = await v.post(1, "first", media_ids=[image.id], metadata={"a": "b"})
    await v.edit(1, edited.id, AWKWARD)
    await v.delete_tweet(1, own[0].id)
    return users, image.id, edited.id, own[0].id


async def everything_of(v, user):
    lists = (v.iter_following, v.iter_followers, v.iter_follow_requests, v.iter_blocks, v.iter_mutes)
    pages = (
        v.home(user, page_size=200),
        v.search(user, "plum", page_size=200),
        v.mentions(user, page_size=200),
    )
    return [
        await v.get_user(handle=f"u{user}"),
        await v.muted_words(user),
        [await walked(each(user)) for each in lists],
        [list(page.items) for page in await asyncio.gather(*pages)],
        {item.id for item in (await v.for_you(user, page_size=200)).items},
    ]


@pytest.fixture(scope="module")
async def source(stores, tmp_path_factory):
    folder = tmp_path_factory.mktemp("exports")
    async with Deployment(stores.postgres.url, stores.valkey.url) as site:
        made = await crowd(site.client)
        await site.client.create_token(1)
        await site.client.post((await site.client.create_user("leaver", id=9)).id, "farewell")
        await site.client.delete_user(9)
        await export(site, folder / "all")
        await export(site, folder / "one", "U1")
        await erased(site.client, 9)
        await site.client.drain()
        yield site, folder, *made


def content_of(folder):
    return b"".join(path.read_bytes() for path in folder.rglob("*") if path.is_file())


async def test_an_import_gives_every_user_the_same_feeds(source, deploy):
    site, folder, users, image, edited, deleted = source
    target = await deploy(APART)
    v = target.client
    # What the servers remember of the empty instance must not outlast the import.
    with refused(veery.NotFound):
        await v.home(1)
    await load(target, folder / "all")
    for user in users:
        assert await everything_of(v, user) == await everything_of(site.client, user), user
    assert await v.read_media(1, image) == await site.client.read_media(1, image)
    assert [each.text for each in await v.edit_history(1, edited)] == ["first", AWKWARD]
    await v.undelete_tweet(1, deleted)
    await v.approve_follower(7, 1)
    latest = await v.post(7, "welcome")
    assert {deleted, latest.id} <= {item.tweet.id async for item in v.iter_home(1)}
    assert b"farewell" not in content_of(folder / "all")
    with refused(veery.AlreadyExists, "deleted"):
        await v.create_user("leaver", id=9)
    with pytest.raises(catalogue.Refusal, match="already has users"):
        await load(target, folder / "all")


async def test_one_users_export_has_no_key_and_nothing_private_of_others(source, deploy):
    site, folder, _, image, edited, deleted = source
    content = content_of(folder / "one")
    ((secret,),), ((keys,),) = (
        await site.sql("SELECT secret FROM media"),
        await site.sql("SELECT keys FROM keyring"),
    )
    for private in (secret.hex(), keys.hex(), "secret4", "secret7", "private", "by 4", "by 7"):
        assert private.encode() not in content, private
    assert keys.hex().encode() not in content_of(folder / "all")
    edges = [json.loads(line) for line in (folder / "one/graph_edges.jsonl").read_text().splitlines()]
    assert [edge for edge in edges if "2" in (edge["user_id"], edge["other_id"])] == []

    target = await deploy()
    v = target.client
    await load(target, folder / "one")
    assert await v.get_user(external_id="secret1") == await site.client.get_user(1)
    for listing in ("iter_following", "iter_followers", "iter_blocks", "iter_mutes"):
        assert await walked(getattr(v, listing)(1)) == await walked(getattr(site.client, listing)(1))
    assert (await walked(v.iter_follow_requests(7)), await walked(v.iter_mutes(4))) == ([1], [])
    await v.undelete_tweet(1, deleted)
    (tweet,) = await v.get_tweets(4, [edited])
    link = {"name": tweet.media[0].url.rpartition("/")[2], "length": 1_000}
    assert (
        await MediaInternalServiceStub(v.channel).ReadLink(ReadLinkRequest(**link))
    ).piece.data == await site.client.read_media(1, image)


def change_manifest(folder, change):
    manifest = json.loads((folder / "manifest.json").read_text())
    change(manifest)
    (folder / "manifest.json").write_text(json.dumps(manifest))


async def test_a_damaged_or_later_export_is_refused_and_leaves_nothing(source, deploy, tmp_path):
    target = await deploy()
    damages = {
        "no manifest": lambda folder: (folder / "manifest.json").unlink(),
        "manifest.json is damaged": lambda folder: change_manifest(folder, lambda m: m.pop("tables")),
        "later Veery": lambda folder: change_manifest(folder, lambda m: m.update(version=2)),
        "table 'keyring'": lambda folder: change_manifest(folder, lambda m: m["tables"].update(keyring={})),
        "not known": lambda f: change_manifest(f, lambda m: m["tables"]["users"]["columns"].append("a); --")),
        "bad row": lambda f: change_manifest(f, lambda m: m["tables"]["signals"]["columns"].pop()),
        "tweets.jsonl is damaged": lambda folder: (folder / "tweets.jsonl").write_text(""),
        "is missing": lambda folder: shutil.rmtree(folder / "media"),
    }
    for number, (cause, damage) in enumerate(damages.items()):
        damage(shutil.copytree(source[1] / "all", folder := tmp_path / str(number)))
        with pytest.raises((catalogue.Refusal, UnusableFolder), match=cause):
            await load(target, folder)
        assert await target.sql("SELECT FROM users") == []
    with pytest.raises(UnusableFolder, match="not empty"):
        await export(target, tmp_path)


async def test_media_is_not_lost_to_a_store_that_is_not_the_servers(source, deploy, tmp_path, monkeypatch):
    monkeypatch.setattr(writing, "_ERASING_MEDIA_SECONDS", 0)
    site, folder, _, image, *_ = source
    elsewhere = replace(site.settings, data_folder=str(tmp_path / "elsewhere"))
    with pytest.raises(
        catalogue.Refusal, match=f"elsewhere/media lacks the files of 1 media, such as {image}"
    ):
        await writing.export(elsewhere, tmp_path / "out", None, print)
    await writing.export(elsewhere, tmp_path / "out", None, print, allow_missing_media=True)
    assert json.loads((tmp_path / "out/manifest.json").read_text())["missing_media"] == [str(image)]

    target = await deploy()
    elsewhere = replace(target.settings, data_folder=elsewhere.data_folder)
    await loading.load(elsewhere, folder / "all")
    with pytest.raises(catalogue.Refusal, match="where the servers do not look"):
        await loading.await_servers(target.client, elsewhere, folder / "all")
    shutil.copytree(folder / "all/media", target.settings.folder("media"), dirs_exist_ok=True)
    assert await target.client.read_media(1, image) == await site.client.read_media(1, image)


async def test_media_may_be_erased_during_an_export_but_not_be_cut_short(deploy, tmp_path, monkeypatch):
    monkeypatch.setattr(writing, "_ERASING_MEDIA_SECONDS", 0)
    site, copy_out = await deploy(), media.copy_out
    user = (await site.client.create_user("painter")).id
    await site.client.upload_media(user, PIXEL)
    (file,) = site.settings.folder("media").glob("*/file-*")
    file.write_bytes(file.read_bytes()[:-1])
    with pytest.raises(catalogue.Refusal, match="lacks the files"):
        await export(site, tmp_path)

    async def after_an_erasure(*arguments):
        await site.client.delete_user(user)
        await erased(site.client, user)
        return await copy_out(*arguments)

    monkeypatch.setattr(media, "copy_out", after_an_erasure)
    (note,) = await export(site, tmp_path)
    assert "1 media are not in the store" in note


async def test_an_export_is_of_one_moment(deploy, tmp_path, monkeypatch):
    site, write_rows = await deploy(), writing._write_rows
    user = (await site.client.create_user("busy")).id

    async def after_a_post(*arguments):
        await site.client.post(user, "meanwhile")
        return await write_rows(*arguments)

    await site.client.post(user, "before")
    monkeypatch.setattr(writing, "_write_rows", after_a_post)
    rows = await writing.export(site.settings, tmp_path, None, print)
    assert (rows["tweets"], rows["entries"]) == (1, 1)


async def test_every_table_is_exported_derived_or_left_out_on_purpose(source):
    tables = await source[0].sql("SELECT tablename FROM pg_tables WHERE schemaname = 'veery'")
    declared = [*catalogue.EXPORTED, *catalogue.DERIVED, *catalogue.LEFT_OUT]
    assert sorted(name for (name,) in tables) == sorted(declared), "see exporting/catalogue.py"
