"""Short ways to read feeds and to expect refusals."""

import asyncio
import contextlib

import pytest

# Separates "fails" from "hangs".
PATIENCE = 30


def ids(elements):
    return [element.id for element in elements]


async def walked(iterator):
    return [element.id async for element in iterator]


async def feed(v, viewer, page_size=100):
    return await walked(v.iter_home(viewer, page_size=page_size))


async def posts(v, author, count):
    """Posts all at once, and gives the ids as a feed has them."""
    tweets = await asyncio.gather(*(v.post(author, f"tweet {number}") for number in range(count)))
    return sorted(ids(tweets), reverse=True)


async def polled(v, viewer, token, **options):
    """Polls until a page is empty. Gives the entries, highest first, and the last token."""
    found = []
    while (page := await v.poll_home(viewer, token, **options)).items:
        found, token = found + ids(page.items), page.poll_token
    return sorted(found, reverse=True), page.poll_token


async def next_of(stream):
    async with asyncio.timeout(PATIENCE):
        return await anext(stream)


async def until(condition, patience=PATIENCE):
    async with asyncio.timeout(patience):
        while not await condition():  # noqa: ASYNC110
            await asyncio.sleep(0.02)


@contextlib.contextmanager
def refused(kind, *words, reason=None):
    """Expects an error of this kind, whose message is one short line with all of these words."""
    with pytest.raises(kind) as caught:
        yield
    error = caught.value
    assert error.code == kind.code
    assert str(error).isprintable()
    assert len(str(error)) < 300
    assert [word for word in words if word not in str(error)] == [], str(error)
    assert reason in (None, error.reason)
