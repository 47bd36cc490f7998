"""Ranker's rows."""

from dataclasses import dataclass

from veery_servers.storage.table import Table

# The key of a table that has one row.
ONLY = 0


@dataclass(slots=True)
class SignallerRow:
    id: int
    version: int = 0
    erased: bool = False


@dataclass(slots=True)
class SignalRow:
    user_id: int
    tweet_id: int
    kind: int
    author_id: int
    at_ms: int
    dwell_ms: int


@dataclass(slots=True)
class PromotionsRow:
    id: int
    listed: bytes = b""


@dataclass(slots=True)
class ModelsRow:
    id: int
    upload_id: int = 0
    version: int = 0


SIGNALLERS = Table("signallers", SignallerRow)
SIGNALS = Table("signals", SignalRow, key_size=3)
PROMOTIONS = Table("promotions", PromotionsRow)
MODELS = Table("models", ModelsRow)
