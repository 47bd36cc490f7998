"""Dry runs, and runs that follow one that was cut short."""

import asyncio
import sys

import pytest

import veery
from tests.api.importing import import_users
from veery_servers.importer.journal import Journal
from veery_servers.importer.loading import Tally


class Unfinished(Journal):
    def finish(self):
        """As if the run had been killed after its last batch."""


async def test_a_dry_run_stores_nothing_and_tells_what_the_real_one_does(shared, load):
    files = {
        "users": ("id,handle", "601,rehearsed", "602,REHEARSED"),
        "follows": ("follower,followee", "601,603", "603,603"),
        "blocks": ("user,blocked", "604,601", "601,601"),
        "mutes": ("user,muted", "605,601", "601,601"),
        "tweets": ("id,author,text,created_at", "61,606,a,100", "62,606,,100"),
        "likes": ("user,tweet,created_at", "607,61,100", "607,62,100"),
    }
    for kind, lines in files.items():
        before = await shared.sql("SELECT sum(head) FROM log_heads")
        told = await load(kind, *lines, create_users=True, dry_run=True)
        assert await shared.sql("SELECT sum(head) FROM log_heads") == before
        assert told == await load(kind, *lines, create_users=True)
        assert (told[0].added, list(told[1])) == (1, [3])


async def test_the_command_resumes_after_a_kill(v, environment, tmp_path):
    ids = await import_users(v, 230)
    lines = ["follower,followee\n", *(f"{a},{b}\n" for a in ids for b in ids if a != b)]
    # It reads a pipe, so that it cannot finish before it is killed.
    arguments = "follows", "/dev/stdin", "--format", "csv", "--home", tmp_path
    argv = sys.executable, "-m", "veery_servers.cli", "import", *arguments
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), asyncio.subprocess.PIPE)
    killed = await asyncio.create_subprocess_exec(*argv, env=environment, **pipes)
    try:
        killed.stdin.write("".join(lines).encode())
        async with asyncio.timeout(90):
            while not any(journal.stat().st_size for journal in tmp_path.glob("imports/*")):  # noqa: ASYNC110
                await asyncio.sleep(0.05)
    finally:
        killed.kill()
        await killed.wait()
    again = await asyncio.create_subprocess_exec(*argv, env=environment, **pipes)
    summary, notes = await again.communicate("".join(lines).encode())
    assert summary.startswith(b"follows: 2,670 added, 50,000 already there, 0 refused")
    assert b"resumed: an earlier run had stored 50,000 rows" in notes
    assert not list(tmp_path.glob("imports/*"))
    users = await asyncio.gather(*map(v.get_user, ids))
    assert {(user.follower_count, user.following_count) for user in users} == {(229, 229)}


async def test_a_resumed_run_skips_only_what_is_there(v, load, users, tmp_path):
    a, b, c, d = await users(4)
    lines = "follower,followee", f"{a},{b}", f"{a},{c}", f"{a},701", f"{a},{d}"

    def run():
        return load("follows", *lines, batch_rows=1, journal=Unfinished(tmp_path / "journal", tmp_path))

    assert (await run())[0] == Tally(added=3, refused=1)
    await v.create_user("came_late", id=701)
    await v.unfollow(a, c)
    assert await run() == (Tally(added=2, unchanged=2, skipped=2), {})


async def test_blocks_and_mutes(v, load, users):
    reader, blocked, muted, kept = await users(4)
    for author in (blocked, muted, kept):
        await v.follow(reader, author)
        await v.follow(author, reader)
        await v.post(author, "hello")
    assert len((await v.home(reader)).items) == 3
    for kind, header, other in (("blocks", "blocker,blocked", blocked), ("mutes", "user,muted", muted)):
        tally, refusals = await load(kind, header, *[f"{reader},{other}"] * 2, f"{reader},999")
        assert (tally, list(refusals)) == (Tally(added=1, unchanged=1, refused=1), [4])
    assert [item.author.id for item in (await v.home(reader)).items] == [kept]
    user = await v.get_user(reader)
    assert (user.follower_count, user.following_count) == (2, 2)
    with pytest.raises(veery.FailedPrecondition):
        await v.follow(blocked, reader)


async def test_a_batch_that_is_split_for_the_sake_of_reads_reports_as_a_whole(v, load):
    ids = await import_users(v, 100)
    lines = [f"{a},{b}" for a in ids for b in ids if a != b]
    await v.home(ids[0])
    lines += lines[0], f"{ids[0]},{ids[0]}"
    for dry_run in (True, False):
        tally, refusals = await load("follows", "follower,followee", *lines, dry_run=dry_run)
        assert (tally, list(refusals)) == (Tally(added=9_900, unchanged=1, refused=1), [9_903])


async def test_a_batch_may_name_more_accounts_than_one_look_up_takes(load):
    lines = (f"a{number},b{number}" for number in range(26_000))
    tally, _ = await load("follows", "follower,followee", *lines, external_users=True)
    assert tally == Tally(refused=26_000)
