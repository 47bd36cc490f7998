"""What can go wrong under a deployment. No fault may change what a feed holds."""

import asyncio
import contextlib

# One script, so that the snapshot is of one moment even while Fanout delivers.
_SNAPSHOT = """
local keys = {}
for _, key in ipairs(redis.call('KEYS', '*')) do
  keys[#keys + 1] = {key, math.max(0, redis.call('PTTL', key)), redis.call('DUMP', key)}
end
return keys"""
_RESTORE = """
for _, key in ipairs(redis.call('KEYS', ARGV[1])) do redis.call('DEL', key) end
for at = 2, #ARGV, 3 do redis.call('RESTORE', unpack(ARGV, at, at + 2)) end"""
_HOLD_RECEIPT = "INSERT INTO receipts VALUES ($1, $2, '', '', 0)"
_IS_AWAITED = """
SELECT EXISTS (SELECT FROM pg_locks WHERE NOT granted AND transactionid = pg_current_xact_id()::xid)"""
_IS_AWAITED_ON_A_SHARD = """
SELECT EXISTS (SELECT FROM citus_internal_global_blocked_processes()
               WHERE blocking_global_pid = citus_backend_gpid())"""


async def evict(redis, where):
    """Drops one key, a timeline or a bucket. `where`, from 0 to 1, is its place among the keys."""
    if keys := sorted(await redis.keys()):
        await redis.delete(key := keys[int(where * len(keys))])
        return key
    return None


def _shards(redis):
    return getattr(redis, "shards", [redis])


async def snapshot(redis):
    return [await shard.eval(_SNAPSHOT, 0) for shard in _shards(redis)]


async def roll_back(redis, snapshots, hash_tag=b""):
    """Restores a snapshot: all of it, or one hash tag's keys, as when one shard of a cluster fails over."""
    for shard, keys in zip(_shards(redis), snapshots, strict=True):
        restored = [field for key in keys if hash_tag in key[0] for field in key]
        await shard.eval(_RESTORE, 0, b"*" + hash_tag + b"*", *restored)


async def end_epoch(deployment):
    """Does to the log what a failover of Postgres does."""
    ((lease_ms,),) = await deployment.sql("UPDATE log_state SET epoch = epoch / 2 + 1 RETURNING lease_ms")
    await asyncio.sleep(4 * lease_ms / 1000)


@contextlib.asynccontextmanager
async def held_before_commit(deployment, user, request_id, write):
    """Runs `write`, and keeps it from committing until the block ends. Gives its task.

    Holding the author's row would only delay the minting of its id. A write stores its receipt after
    it has the id and before it locks the log, so an uncommitted receipt with its key stops it there.
    """
    is_awaited = _IS_AWAITED_ON_A_SHARD if deployment.node().db.sharded else _IS_AWAITED
    async with deployment.postgres() as connection:
        await connection.execute("BEGIN")
        await connection.execute(_HOLD_RECEIPT, user, request_id.encode())
        task = asyncio.ensure_future(write)
        try:
            while not task.done() and not await connection.fetchval(is_awaited):  # noqa: ASYNC110
                await asyncio.sleep(0.002)
            # Ids of one millisecond sort by worker, not by time.
            await asyncio.sleep(0.003)
            yield task
        finally:
            await connection.execute("ROLLBACK")
            await asyncio.wait([task])
