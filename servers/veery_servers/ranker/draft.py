"""The changes that a transaction makes to signals, promotions and the models in use."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from veery.api.events.v1 import events_pb2 as events
from veery.api.ranker.v1.ranker_pb2 import ListPromotionsResponse
from veery_mesh import FailedPrecondition
from veery_servers.ranker import tables
from veery_servers.ranker.tables import ONLY, SignalRow
from veery_servers.storage.rows import Rows
from veery_servers.storage.snowflake import now_ms
from veery_servers.storage.transaction import Transaction

_MOST_PROMOTED = 100


@dataclass(frozen=True)
class RankerChange:
    apply: Callable[["RankerDraft"], None]
    # What it records; None if it changes promotions or models.
    signals: Sequence[SignalRow] | None = None


def current_promotions(listed: bytes) -> ListPromotionsResponse:
    stored, now = ListPromotionsResponse.FromString(listed), now_ms()
    current = [each for each in stored.promotions if each.ends_at.ToMilliseconds() > now]
    return ListPromotionsResponse(version=stored.version, promotions=current)


class RankerDraft:
    def __init__(self, transaction: Transaction) -> None:
        self._transaction = transaction
        self._signallers = Rows(transaction, tables.SIGNALLERS)
        self._signals = Rows(transaction, tables.SIGNALS)
        self._promotions = Rows(transaction, tables.PROMOTIONS)
        self._models = Rows(transaction, tables.MODELS)
        self._events: list[events.Event] = []

    @staticmethod
    async def load(transaction: Transaction, changes: list[RankerChange]) -> "RankerDraft":
        draft = RankerDraft(transaction)
        signals = [signal for change in changes for signal in change.signals or ()]
        await draft._signallers.load({signal.user_id for signal in signals}, lock=True)
        await draft._signals.load(set(map(tables.SIGNALS.key_of, signals)))
        if any(change.signals is None for change in changes):
            await draft._promotions.load([ONLY], lock=True)
            await draft._models.load([ONLY], lock=True)
        return draft

    async def save(self) -> list[events.Event]:
        for rows in (self._signallers, self._signals, self._promotions, self._models):
            await rows.save()
        return self._events

    def record(self, signals: Sequence[SignalRow]) -> None:
        for signal in signals:
            if (signaller := self._signallers.get(signal.user_id)) and signaller.erased:
                continue
            key = tables.SIGNALS.key_of(signal)
            if not (earlier := self._signals.get(key)):
                self._signals.add(signal)
            elif signal.dwell_ms > earlier.dwell_ms:
                self._signals.edit(key).dwell_ms = signal.dwell_ms
            else:
                continue
            user = self._signallers.edit(signal.user_id)
            user.version += 1
            self._events.append(
                events.Event(
                    kind=events.KIND_SIGNALLED,
                    user_id=user.id,
                    tweet_id=signal.tweet_id,
                    version=user.version,
                )
            )

    def promote(self, tweet_id: int, seconds: int) -> None:
        row = self._promotions.get(ONLY)
        earlier = current_promotions(row.listed if row else b"")
        others = [each for each in earlier.promotions if each.tweet_id != tweet_id]
        listed = ListPromotionsResponse(version=earlier.version + 1, promotions=others)
        if seconds:
            if len(others) >= _MOST_PROMOTED:
                message = f"the limit of {_MOST_PROMOTED} promoted tweets is reached: end a promotion"
                raise FailedPrecondition(message, "PROMOTION_LIMIT")
            listed.promotions.add(tweet_id=tweet_id).ends_at.FromMilliseconds(now_ms() + seconds * 1000)
        self._promotions.edit(ONLY).listed = listed.SerializeToString()
        self._events.append(events.Event(kind=events.KIND_PROMOTIONS_CHANGED, version=listed.version))

    def use_models(self, upload_id: int, replaced_version: int) -> None:
        serving = self._models.get(ONLY) or tables.ModelsRow(ONLY)
        if serving.upload_id == upload_id:
            return
        if serving.version != replaced_version:
            raise FailedPrecondition("other models were put to use meanwhile: train again", "MODELS_CHANGED")
        row = self._models.edit(ONLY)
        row.upload_id, row.version = upload_id, row.version + 1
        # Those of uploads that were cut short go too.
        self._transaction.defer("DELETE FROM model_parts WHERE upload_id <> $1", upload_id)
        self._events.append(events.Event(kind=events.KIND_MODELS_CHANGED, version=row.version))
