"""Reads the CPU time that an instance's processes have used."""

import sys
import time
from collections import defaultdict
from contextlib import suppress
from typing import NamedTuple

import psutil

from veery.testing import LocalInstance
from veery_servers.bench.instance import described


class Cpu(NamedTuple):
    """Seconds, in user and kernel mode."""

    servers: float
    postgres: float
    valkey: float
    generator: float

    def us_per_call(self, before: "Cpu", calls: int) -> dict[str, float]:
        """`total` is the servers and both stores; `generator` is the caller, which is not part of it."""
        used = {part: end - start for part, start, end in zip(self._fields, before, self, strict=True)}
        used["total"] = used["servers"] + used["postgres"] + used["valkey"]
        return {part: round(seconds * 1e6 / max(calls, 1), 1) for part, seconds in used.items()}


def cpu_used(instance: LocalInstance) -> Cpu:
    stores = {pid: name for name, pid in described(instance)["store_pids"].items()}
    used, root = defaultdict[str, float](float), psutil.Process(instance.pid)
    for process in (root, *root.children(recursive=True)):
        with suppress(psutil.NoSuchProcess, OSError):
            used[stores.get(process.pid) or stores.get(process.ppid(), "servers")] += _seconds(process)
    return Cpu(used["servers"], used["postgres"], used["valkey"], time.process_time())


def _seconds(process: psutil.Process) -> float:
    used = process.cpu_times()
    own = _exact_seconds(process.pid) if sys.platform == "linux" else used.user + used.system
    # Children that have ended, such as Postgres's backends, are counted with their parent.
    return own + used.children_user + used.children_system


def _exact_seconds(pid: int) -> float:
    """/proc counts in ticks of 10 ms. This is the clock that C's `clock_getcpuclockid` gives."""
    return time.clock_gettime(~pid << 3 | 2)
