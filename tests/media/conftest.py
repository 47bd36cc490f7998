import pytest

from tests.media.sites import Site


@pytest.fixture(scope="module")
async def site(stores):
    """It keeps media in a folder. tests/scale runs the same tests with one on S3."""
    async with Site(stores) as running:
        yield running
