import asyncio

import pytest

import veery_mesh as mesh
from tests.mesh.echo import failing, outcomes, taking, until


@pytest.mark.parametrize("merge", [True, False], ids=["in the client", "in the server"])
async def test_concurrent_calls_are_merged_and_fail_one_by_one(net, merge):
    async def act(text):
        # A server merges only the calls that arrive while it is busy.
        await busy
        if text == "7":
            raise mesh.NotFound("no note 7", "NO_NOTE")
        if text == "8" and echo.seen.count("8") == 1:
            raise mesh.Unavailable("not yet")

    echo = await net.serve(act)
    client = net.client(echo, merge=merge)
    busy = asyncio.ensure_future(asyncio.sleep(1))
    answers = await outcomes(client.Get(str(number)) for number in range(100))
    missing = answers.pop(7)
    assert (type(missing), missing.reason, missing.endpoint) == (mesh.NotFound, "NO_NOTE", echo.address)
    assert [answer.text for answer in answers] == [str(number) for number in range(100) if number != 7]
    assert sum(echo.batches) == 101
    assert max(echo.batches) >= (64 if merge else 2)


async def test_a_failed_item_names_its_endpoint_once_backups_are_in_use(net):
    fleet = await net.fleet(2, failing(mesh.NotFound, "no"))
    client = net.client(*fleet, backups=0.01)
    for _ in range(201):
        (error,) = await outcomes([client.Get()])
    assert error.endpoint in [echo.address for echo in fleet]


async def test_a_hasty_caller_does_not_end_its_batch(net):
    echo = await net.serve(taking(0.2))
    client = net.client(echo)
    with mesh.within(0.2):
        hasty = asyncio.ensure_future(client.Get("hasty"))
    patient = asyncio.ensure_future(client.Get("patient"))
    late, answer = await outcomes([hasty, patient])
    assert (type(late), answer.text, echo.batches) == (mesh.DeadlineExceeded, "patient", [2])


class Held:
    """Runs batches only once it is released."""

    def __init__(self, **options):
        self.batches = []
        self.released = asyncio.Event()
        self.submit = mesh.Batcher(self._run, max_size=10, **options).submit

    async def _run(self, items):
        self.batches.append(items)
        await self.released.wait()
        return [-item for item in items]


async def test_cancelled_callers_leave_the_others_their_own_results():
    held = Held()
    sent = [held.submit(number) for number in (1, 2)]
    await until(lambda: held.batches)
    waiting = [held.submit(number) for number in (3, 4)]
    sent[0].cancel()
    waiting[0].cancel()
    held.released.set()
    assert [await sent[1], await waiting[1]] == [-2, -4]
    assert held.batches == [[1, 2], [4]]


async def test_the_queue_is_bounded():
    held = Held(max_waiting=2)
    accepted = [held.submit(1), held.submit(2)]
    with pytest.raises(mesh.ResourceExhausted, match="2 calls are waiting"):
        held.submit(3)
    held.released.set()
    assert await asyncio.gather(*accepted) == [-1, -2]


@pytest.mark.parametrize(
    ("fault", "seen"),
    [(KeyError, KeyError), (asyncio.CancelledError, asyncio.CancelledError), (None, mesh.Internal)],
    ids=["raises", "is cancelled", "gives too few results"],
)
async def test_a_batch_that_goes_wrong_ends_its_callers_and_no_others(fault, seen):
    async def run(items):
        if len(items) > 1 and fault:
            raise fault
        return items[:1]

    submit = mesh.Batcher(run, max_size=2).submit
    async with asyncio.timeout(10):
        *failed, later = await outcomes([submit(1), submit(2), submit(3)])
    assert ([type(each) for each in failed], later) == ([seen, seen], 3)
