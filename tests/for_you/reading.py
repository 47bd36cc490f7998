"""Short ways to read For You."""

from tests.api.checking import ids


async def rest_of(v, viewer, page, page_size=20):
    """The ids on the pages after this one."""
    found = []
    while page.next_page_token:
        page = await v.for_you(viewer, page_size=page_size, page_token=page.next_page_token)
        found += ids(page.items)
    return found


async def everything(v, viewer, page_size=20):
    return [item.id async for item in v.iter_for_you(viewer, page_size=page_size)]
