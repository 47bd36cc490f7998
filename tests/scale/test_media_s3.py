"""The tests of tests/media, with the files on a real S3 server."""

import json
import secrets
import subprocess
from pathlib import Path

import pytest
from obstore.exceptions import BaseError
from obstore.store import S3Store

import veery
from tests.api.checking import refused
from tests.deployment import free_port
from tests.media.samples import PIXEL, encoded, noise, opened
from tests.media.sites import Site
from tests.media.test_content import *  # noqa: F403
from tests.media.test_http import *  # noqa: F403
from tests.media.test_posts import *  # noqa: F403
from tests.media.test_uploads import *  # noqa: F403
from tests.scale.programs import conda_programs
from tests.telemetry.collector import eventually

KEY_ID, SECRET = secrets.token_hex(10), secrets.token_hex(20)


def bucket_at(endpoint):
    options = {"client_options": {"allow_http": True}, "retry_config": {"max_retries": 0}}
    return S3Store("pictures", endpoint=endpoint, access_key_id=KEY_ID, secret_access_key=SECRET, **options)


@pytest.fixture(scope="module")
def endpoint(tmp_path_factory):
    folder = tmp_path_factory.mktemp("s3")
    credentials = [{"accessKey": KEY_ID, "secretKey": SECRET}]
    identity = {"name": "veery", "credentials": credentials, "actions": ["Admin", "Read", "Write", "List"]}
    (folder / "keys.json").write_text(json.dumps({"identities": [identity]}))
    ports = {
        f"{part}.port{kind}": free_port()
        for part in ("master", "volume", "filer", "s3")
        for kind in ("", ".grpc")
    }
    flags = ports | {
        "dir": folder,
        "ip": "127.0.0.1",
        "ip.bind": "127.0.0.1",
        "s3.ip.bind": "127.0.0.1",
        "s3.config": "keys.json",
        "s3.port.iceberg": 0,
        "s3.localSocket": "s3.sock",
        "filer.localSocket": "filer.sock",
        "master.peers": "none",
        "master.telemetry": "false",
        "master.volumeSizeLimitMB": 64,
        "volume.max": 100,
        "volume.minFreeSpace": "10MiB",
    }
    weed = conda_programs("seaweedfs") / "weed"
    command = [weed, "server", "-s3", *(f"-{name}={value}" for name, value in flags.items())]
    url = f"http://127.0.0.1:{ports['s3.port']}"

    def takes_files():
        assert server.poll() is None, "SeaweedFS did not start"
        try:
            # An administrator's first write makes the bucket.
            # A later one waits until the bucket's volumes are there, which takes some seconds.
            return [bucket_at(url).put(name, bytes(2**20)) for name in ("first", "second")]
        except (BaseError, OSError):
            return None

    with subprocess.Popen(command, cwd=folder, env={}) as server:
        try:
            eventually(takes_files)
            yield url
        finally:
            server.kill()
            for port in ports.values():
                for left in Path("/tmp").glob(f"seaweedfs-*-grpc-{port}.sock"):
                    left.unlink()


class SiteOnS3(Site):
    async def file_names(self, media_id):
        files = await bucket_at(self.settings.media_s3_endpoint).list(f"veery/{media_id}").collect_async()
        return [file["path"].rpartition("/")[2] for file in files]


@pytest.fixture(scope="module")
async def site(stores, endpoint):
    keys = {"media_s3_key_id": KEY_ID, "media_s3_secret": SECRET}
    async with SiteOnS3(stores, media_bucket="pictures/veery", media_s3_endpoint=endpoint, **keys) as running:
        yield running
        assert not running.settings.folder("media").exists()


async def test_a_file_of_several_parts_comes_back_whole(site):
    v, user = await site.replica(image_megabytes=20, media_megapixels=50), await site.user()
    image = noise((2000, 2000))
    media = await v.upload_media(user, encoded(image, "PNG", compress_level=0))
    assert opened(await v.read_media(user, media.id)).tobytes() == image.tobytes()


async def test_a_wrong_key_is_an_outage_whose_cause_is_logged(site, caplog):
    v = await site.replica(media_s3_secret="wrong")
    with refused(veery.Unavailable, "media store", reason="STORE_UNAVAILABLE"):
        await v.upload_media(await site.user(), PIXEL)
    assert "403" in caplog.text
