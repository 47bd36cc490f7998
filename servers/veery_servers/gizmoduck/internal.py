"""Gizmoduck's internal RPCs."""

from collections.abc import Sequence
from typing import Any

from veery.api.gizmoduck.v1 import gizmoduck_pb2 as pb
from veery_servers.events.writer import Writer
from veery_servers.gizmoduck import prefixes, tables
from veery_servers.gizmoduck.draft import LONGEST_DISPLAY_NAME, UserChange, made_up_handles
from veery_servers.inputs import limits
from veery_servers.inputs.imports import report_of, report_on
from veery_servers.storage.database import Database

_KNOWN = "SELECT array_agg(id) FROM users WHERE id = ANY($1) AND handle <> ''"


class GizmoduckInternal:
    descriptor = pb.DESCRIPTOR.services_by_name["GizmoduckInternalService"]

    def __init__(self, db: Database, writer: Writer[UserChange]) -> None:
        self._db = db
        self._writer = writer

    async def load_users(self, request: pb.LoadUsersRequest) -> pb.LoadUsersResponse:
        rows = await tables.USERS.select(self._db, request.ids)
        return pb.LoadUsersResponse(users=[pb.StoredUser(user=r.message(), version=r.version) for r in rows])

    async def resolve_handles(self, request: pb.ResolveHandlesRequest) -> pb.ResolveHandlesResponse:
        named = await tables.resolve(self._db, map(tables.handle_name, request.handles))
        return pb.ResolveHandlesResponse(ids={name[1:]: user_id for name, user_id in named.items()})

    async def find_users_by_prefix(
        self, request: pb.FindUsersByPrefixRequest
    ) -> pb.FindUsersByPrefixResponse:
        limits.check_string("prefix", request.prefix, LONGEST_DISPLAY_NAME)
        ids = await prefixes.find(self._db, request.prefix, limits.row_limit(request.limit))
        return pb.FindUsersByPrefixResponse(ids=ids)

    async def find_unknown_users(self, request: pb.FindUnknownUsersRequest) -> pb.FindUnknownUsersResponse:
        ids = set(request.ids[:])
        ((known,),) = await self._db.fetch(_KNOWN, list(ids))
        return pb.FindUnknownUsersResponse(ids=ids.difference(known or ()))

    async def resolve_external_ids(
        self, request: pb.ResolveExternalIdsRequest
    ) -> pb.ResolveExternalIdsResponse:
        limits.check_columns(external_ids=request.external_ids)
        names = list(map(tables.external_name, request.external_ids))
        named = await tables.resolve(self._db, names)
        return pb.ResolveExternalIdsResponse(ids=[named.get(name, 0) for name in names])

    async def import_users(self, request: pb.ImportUsersRequest) -> pb.ImportUsersResponse:
        count = len(request.ids)
        columns: dict[str, Sequence[Any]] = {
            "ids": request.ids,
            "handles": request.handles,
            "display_names": request.display_names or [""] * count,
            "external_ids": request.external_ids or [""] * count,
            "protected": request.protected or [False] * count,
        }
        limits.check_columns(**columns)
        rows = list(map(tables.UserRow, *columns.values()))
        handles = (each for row in rows for each in ([row.handle] if row.handle else made_up_handles(row.id)))
        names = [*map(tables.handle_name, handles), *map(tables.external_name, request.external_ids)]
        change = UserChange(
            lambda draft: report_on(zip(rows), draft.add_imported, dry_run=request.dry_run),
            request.ids,
            names,
        )
        return pb.ImportUsersResponse(report=await report_of(self._writer.write_bulk(change)))
