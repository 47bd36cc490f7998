"""Finds the accounts that rows name, by id or by external id, and adds those that are missing."""

import secrets
from collections.abc import Collection
from itertools import count

from veery.api.gizmoduck.v1 import gizmoduck_pb2 as pb
from veery_servers.inputs.limits import MAX_IMPORT_ROWS
from veery_servers.peers import Peers

_MOST_REMEMBERED = 200_000
_CREATED_AT_ONCE = 2_000


class Accounts:
    """With `protected`, nobody can come to follow a new account before its owner's own data arrives."""

    def __init__(self, peers: Peers, *, dry_run: bool = False, protected: bool = False) -> None:
        self._gizmoduck = peers.gizmoduck
        self._dry_run = dry_run
        self._protected = protected
        self._known: dict[int | str, int] = {}
        # Not made from the external id, which other users must not be able to guess from it.
        self._fresh_ids = count(2**62 + secrets.randbits(61))
        self.created = 0

    async def ids_of(self, names: set[int | str], *, create: bool) -> dict[int | str, int]:
        """Leaves out a name that has no account."""
        ids, missing = await self._look_up(names)
        if create and missing:
            await self._create(missing)
            # One that could not be made stays unknown, and its rows are refused for that.
            ids |= self._reserve(missing) if self._dry_run else (await self._look_up(set(missing)))[0]
        return ids

    async def ids_for_new(self, external_ids: set[int | str]) -> dict[int | str, int]:
        """For accounts that are about to be imported."""
        ids, missing = await self._look_up(external_ids)
        return ids | self._reserve(missing)

    async def _look_up(self, names: set[int | str]) -> tuple[dict[int | str, int], list[int | str]]:
        known = self._known
        ids = {name: known[name] for name in names if name in known}
        found: dict[int | str, int] = {}
        external = [name for name in names if name not in known and isinstance(name, str)]
        for at in range(0, len(external), MAX_IMPORT_ROWS):
            request = pb.ResolveExternalIdsRequest(external_ids=(some := external[at : at + MAX_IMPORT_ROWS]))
            resolved = zip(some, (await self._gizmoduck.ResolveExternalIds(request)).ids, strict=True)
            found |= {name: user_id for name, user_id in resolved if user_id}
        if own := {name for name in names if name not in known and isinstance(name, int)}:
            unknown = (await self._gizmoduck.FindUnknownUsers(pb.FindUnknownUsersRequest(ids=own))).ids
            found |= {user_id: user_id for user_id in own.difference(unknown)}
        ids |= self._remember(found)
        return ids, sorted(names - ids.keys())

    async def _create(self, names: list[int | str]) -> None:
        for at in range(0, len(names), _CREATED_AT_ONCE):
            some = names[at : at + _CREATED_AT_ONCE]
            request = pb.ImportUsersRequest(
                ids=map(self._new_id, some),
                handles=[""] * len(some),
                external_ids=[name if isinstance(name, str) else "" for name in some],
                protected=[self._protected] * len(some),
                dry_run=self._dry_run,
            )
            added = (await self._gizmoduck.ImportUsers(request)).report.added
            self.created += added

    def _new_id(self, name: int | str) -> int:
        return name if isinstance(name, int) else next(self._fresh_ids)

    def _reserve(self, names: Collection[int | str]) -> dict[int | str, int]:
        return self._remember({name: self._new_id(name) for name in names})

    def _remember(self, ids: dict[int | str, int]) -> dict[int | str, int]:
        if len(self._known) > _MOST_REMEMBERED:
            self._known = {}
        self._known.update(ids)
        return ids
