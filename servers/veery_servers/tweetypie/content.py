"""Checks what a user wrote, and finds its entities."""

from collections.abc import Mapping, Sequence

from veery.api.gizmoduck.v1.gizmoduck_pb2 import ResolveHandlesRequest
from veery.api.types.v1.types_pb2 import Entity, EntityKind
from veery_mesh import InvalidArgument
from veery_servers import text
from veery_servers.inputs import limits
from veery_servers.peers import Peers

MAX_METADATA_BYTES = 4096

_MENTION = text.EntityKind.MENTION


def check_text(written: str, limit: int, *, has_media: bool = False) -> None:
    if has_media and not written:
        return
    try:
        text.check(written, limit)
    except text.InvalidText as fault:
        raise InvalidArgument(str(fault), "BAD_TEXT") from None


def check_metadata(metadata: Mapping[str, str]) -> None:
    size = 0
    for key, value in metadata.items():
        size += len(key.encode()) + len(value.encode())
        if size > MAX_METADATA_BYTES:
            raise InvalidArgument("metadata is over the limit of 4 KiB", "TOO_LONG")
        limits.check_string("metadata", key + value, MAX_METADATA_BYTES)


async def entities_of(texts: Sequence[str], peers: Peers) -> list[list[Entity]]:
    """Each text's entities, without their values and with mentions resolved to accounts."""
    found = list(map(text.entities, texts))
    handles = {entity.value for entities in found for entity in entities if entity.kind == _MENTION}
    ids: Mapping[str, int] = {}
    if handles:
        ids = (await peers.gizmoduck.ResolveHandles(ResolveHandlesRequest(handles=handles))).ids
    return [
        [
            Entity(
                kind=EntityKind.ValueType(kind),
                start=start,
                end=end,
                user_id=ids.get(value.lower(), 0) if kind == _MENTION else 0,
            )
            for kind, start, end, value in entities
        ]
        for entities in found
    ]
