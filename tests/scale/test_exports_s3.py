"""Export and import, as commands on instances whose media is on a real S3 server."""

import json

from tests.media.samples import encoded, noise
from tests.scale.test_data_commands import run
from tests.scale.test_media_s3 import KEY_ID, SECRET, bucket_at, endpoint  # noqa: F401
from veery.testing import local_instance


def test_media_moves_from_a_bucket_to_a_folder_and_to_another_bucket(endpoint, tmp_path):  # noqa: F811
    def in_bucket(prefix):
        keys = {"media_s3_key_id": KEY_ID, "media_s3_secret": SECRET, "media_s3_endpoint": endpoint}
        return {"media_bucket": f"pictures/{prefix}", "image_megabytes": 20, **keys}

    def files_of(instance):
        with instance.client() as v:
            assert [item.tweet for item in v.home(1).items] == [tweet]
            return [v.read_media(1, tweet.media_ids[0], thumbnail=small) for small in (False, True)]

    with local_instance(**in_bucket("first")) as first:
        with first.client() as v:
            v.create_user("ananya", id=1)
            image = v.upload_media(1, encoded(noise((2000, 2000)), "PNG", compress_level=0))
            tweet = v.post(1, "plum", media_ids=[image.id])
        files = files_of(first)
        assert len(files[0]) > 8 * 2**20, "it should take several parts"
        url = json.loads((first.home / "instance.json").read_text())["postgres_url"]
        astray = {"VEERY_POSTGRES_URL": url, "VEERY_MEDIA_BUCKET": "pictures/typo"}
        assert "pictures/typo lacks" in run(first, "export", tmp_path / "0", status=1, **astray)
        run(first, "export", tmp_path / "0", VEERY_POSTGRES_URL=url)
    for number, settings in enumerate(({}, in_bucket("second"))):
        with local_instance(**settings) as target:
            run(target, "import", "export", tmp_path / str(number))
            assert files_of(target) == files
            assert (target.home / "data/media").exists() == (not settings)
            run(target, "export", tmp_path / str(number + 1))
    stored = bucket_at(endpoint).list(f"second/{image.id}").collect()
    assert sorted(file["size"] for file in stored) == sorted(map(len, files))
