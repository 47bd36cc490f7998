import asyncio
from unittest.mock import patch

from veery_servers import right_of_way


async def test_bulk_work_waits_for_the_last_read():
    reads = right_of_way.RightOfWay()
    with patch.object(right_of_way, "_LONGEST_WAIT_SECONDS", 3600):
        await reads.give_way()
        with reads:
            with reads:
                work = asyncio.create_task(reads.give_way())
            for _ in range(5):
                await asyncio.sleep(0)
            assert not work.done()
        await work


async def test_reads_that_never_end_do_not_stop_it():
    reads = right_of_way.RightOfWay()
    with reads:
        assert await reads.give_way() is None
