"""Asks for a reindex by way of the log, which reaches every replica, even one that is down."""

from veery.api.events.v1.events_pb2 import KIND_REINDEX_REQUESTED, Event
from veery_servers.storage.transaction import Transaction


class ReindexDraft:
    def __init__(self) -> None:
        self.events: list[Event] = []

    @staticmethod
    async def load(_: Transaction, __: list["Reindex"]) -> "ReindexDraft":
        return ReindexDraft()

    async def save(self) -> list[Event]:
        return self.events


class Reindex:
    @staticmethod
    async def prepare() -> "Reindex":
        return Reindex()

    def apply(self, draft: ReindexDraft) -> None:
        draft.events = [Event(kind=KIND_REINDEX_REQUESTED)]
