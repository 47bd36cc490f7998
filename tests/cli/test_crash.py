import asyncio
import contextlib
import itertools

import psutil

from tests.deployment import free_port
from veery.testing import local_instance

POSTERS = 16


def kill_everything(instance):
    root = psutil.Process(instance.pid)
    for process in [root, *root.children(recursive=True)]:
        with contextlib.suppress(psutil.NoSuchProcess):
            process.kill()


async def test_a_kill_in_mid_posting_loses_and_repeats_nothing():
    sent, acknowledged, busy = [], {}, asyncio.Event()
    numbers = itertools.count()

    with local_instance(port=free_port()) as instance:
        async with instance.async_client(timeout=120) as v:
            author, reader = [(await v.create_user(handle)).id for handle in ("ananya", "kabir")]
            await v.follow(reader, author)
            await v.home(reader)

            async def keep_posting():
                while True:
                    sent.append(text := f"tweet {next(numbers)}")
                    acknowledged[text] = (await v.post(author, text, request_id=text)).id
                    if len(acknowledged) >= 200:
                        busy.set()

            async def feed():
                return [(item.tweet.text, item.id) async for item in v.iter_home(reader)]

            posters = [asyncio.create_task(keep_posting()) for _ in range(POSTERS)]
            await asyncio.wait([asyncio.create_task(busy.wait()), *posters], return_when="FIRST_COMPLETED")
            kill_everything(instance)
            for poster in posters:
                assert poster.cancel(), poster.exception()
            await asyncio.wait(posters)
            assert len(sent) - len(acknowledged) == POSTERS

            outlasting = asyncio.create_task(v.post(reader, "sent while it was down"))
            await asyncio.to_thread(instance.start)
            own = await outlasting
            assert acknowledged.items() <= set(await feed())

            retried = await asyncio.gather(*(v.post(author, text, request_id=text) for text in sent))
            results = {tweet.text: tweet.id for tweet in retried}
            assert acknowledged.items() <= results.items()
            assert sorted(await feed()) == sorted([*results.items(), (own.text, own.id)])
