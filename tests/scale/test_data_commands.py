"""Export, import, backup, restore and the doctor, as commands on instances of their own."""

import os
import subprocess
import sys

import pytest

import veery
from tests.media.samples import PIXEL
from veery.testing import local_instance


def run(instance, *arguments, status=0, **variables):
    done = subprocess.run(
        [sys.executable, "-m", "veery_servers.cli", *map(str, arguments)],
        env=os.environ | {"VEERY_HOME": str(instance.home)} | variables,
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert done.returncode == status, done.stderr
    assert len(done.stderr.splitlines()) == status, done.stderr
    return done.stdout + done.stderr


def post_an_image(instance, text):
    with instance.client() as v:
        return v.post(1, text, media_ids=[v.upload_media(1, PIXEL).id])


def assert_has_only(instance, tweet):
    with instance.client() as v:
        for page in (v.home(1), v.search(1, "plum")):
            assert [item.tweet for item in page.items] == [tweet]
        assert v.read_media(1, tweet.media_ids[0])
    assert [path.name for path in (instance.home / "data/media").iterdir()] == [str(tweet.media_ids[0])]


@pytest.fixture(scope="module")
def source():
    with local_instance() as instance:
        with instance.client() as v:
            v.create_user("ananya", id=1)
        yield instance, post_an_image(instance, "plum")


def test_an_export_moves_an_instance(source, tmp_path):
    instance, tweet = source
    assert "1 accounts, 1 tweets" in run(instance, "export", tmp_path / "all")
    assert "not empty" in run(instance, "export", tmp_path / "all", status=1)
    assert "no user" in run(instance, "export", tmp_path / "one", "--user", "@nobody", status=1)
    assert "Not a directory" in run(instance, "export", tmp_path / "all/manifest.json/below", status=1)
    run(instance, "export", tmp_path / "one", "--user", "1")
    with local_instance() as target:
        run(target, "import", "export", tmp_path / "all")
        assert_has_only(target, tweet)
        assert "empty" in run(target, "import", "export", tmp_path / "all", status=1)
        assert run(target, "doctor", "--dry-run").count(": right.") == 6


def test_a_backup_is_restored_in_another_home_and_over_later_writes(source, tmp_path):
    instance, tweet = source
    run(instance, "backup", tmp_path / "running")
    assert "already running" in run(instance, "restore", tmp_path / "running", status=1)
    with local_instance() as target:
        target.stop()
        run(target, "restore", tmp_path / "running")
        run(target, "backup", tmp_path / "stopped")
        target.start()
        assert_has_only(target, tweet)
        later = post_an_image(target, "a later plum")
        target.stop()
        assert "--replace" in run(target, "restore", tmp_path / "stopped", status=1)
        (tmp_path / "running/postgres.dump").write_bytes(b"cut short")
        assert "damaged" in run(target, "restore", tmp_path / "running", "--replace", status=1)
        run(target, "restore", tmp_path / "stopped", "--replace")
        target.start()
        assert_has_only(target, tweet)
        with target.client() as v, pytest.raises(veery.NotFound):
            v.get_media(1, later.media_ids[0])


def test_a_backup_takes_neither_the_wrong_media_folder_nor_the_wrong_database(tmp_path):
    with local_instance(data_folder=tmp_path / "data") as instance:
        with instance.client() as v:
            v.create_user("ananya", id=1)
        (image,) = post_an_image(instance, "plum").media_ids
        instance.stop()
        saved = tmp_path / "saved"
        assert "--data-folder" in run(instance, "backup", saved, status=1)
        run(instance, "backup", saved, "--data-folder", tmp_path / "data")
        assert [path.name for path in (saved / "media").iterdir()] == [str(image)]
        run(instance, "backup", tmp_path / "bare", "--allow-missing-media")
        theirs = {"VEERY_POSTGRES_URL": "postgresql://127.0.0.1:1/theirs"}
        for arguments in (("backup", tmp_path / "other"), ("restore", saved, "--replace")):
            assert "a Postgres of yours" in run(instance, *arguments, status=1, **theirs)
