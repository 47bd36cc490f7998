"""A Veery with low limits, whose store a test can look into."""

import secrets

import httpx

from tests.deployment import Deployment


class Site(Deployment):
    def __init__(self, stores, **settings):
        limits = {"image_megabytes": 3, "video_megabytes": 5, "media_megapixels": 1}
        super().__init__(stores.postgres.url, stores.valkey.url, **limits | settings)

    async def user(self, **fields):
        return (await self.client.create_user(f"u{secrets.token_hex(7)}", **fields)).id

    async def files(self, media_id):
        """The kinds of file that the store has for it."""
        return sorted(name.partition("-")[0] for name in await self.file_names(media_id))

    async def file_names(self, media_id):
        return [path.name for path in (self.settings.folder("media") / str(media_id)).glob("*")]

    def http(self, token=""):
        headers = {"authorization": f"Bearer {token}"} if token else {}
        return httpx.AsyncClient(
            base_url=f"http://{self.http_address}", headers=headers, timeout=60, trust_env=False, verify=False
        )
