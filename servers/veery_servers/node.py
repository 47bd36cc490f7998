"""What the servers in one process share."""

from collections.abc import Callable, Coroutine
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from veery_servers.checkpoints.store import CheckpointStore
from veery_servers.events.follower import Follower
from veery_servers.hydration.caches import Caches
from veery_servers.hydration.hydrator import Hydrator
from veery_servers.inputs.cipher import TokenCipher
from veery_servers.peers import Peers
from veery_servers.right_of_way import RightOfWay
from veery_servers.settings import Settings
from veery_servers.storage.database import Database
from veery_servers.storage.snowflake import Minter
from veery_servers.telemetry.traces import Tracers


@dataclass(frozen=True)
class Node:
    settings: Settings
    db: Database
    minter: Minter
    follower: Follower
    checkpoints: CheckpointStore
    peers: Peers
    caches: Caches
    hydrator: Hydrator
    tracer_of: Tracers
    # Runs a task for as long as the process does.
    keep_running: Callable[[Coroutine[Any, Any, None]], None]
    reads: RightOfWay = field(default_factory=RightOfWay)

    @cached_property
    def cipher(self) -> TokenCipher:
        return TokenCipher(self.settings.root_tokens())
