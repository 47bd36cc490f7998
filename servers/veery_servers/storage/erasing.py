"""Deletes a user's rows a batch at a time."""

from veery_servers.storage.database import Queryable

_ROWS_AT_ONCE = 2_000


async def delete_some(db: Queryable, table: str, key: str, user_id: int) -> int:
    """The table's primary key begins with `user_id` and `key`. Gives 0 only if the user has no rows."""
    # With `=` or no order, a plan made while the table was small may read all of another index.
    query = f"SELECT {key} FROM {table} WHERE user_id = ANY($1) ORDER BY user_id LIMIT {_ROWS_AT_ONCE}"
    found = await db.fetch(query, [user_id])
    if found:
        keys = [each for (each,) in found]
        await db.fetch(f"DELETE FROM {table} WHERE user_id = $1 AND {key} = ANY($2)", user_id, keys)
    return len(found)
