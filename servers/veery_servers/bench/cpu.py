"""Reads the CPU time that an instance's processes have used."""

import json
import time
from contextlib import suppress
from typing import NamedTuple

import psutil

from veery.testing import LocalInstance


class Cpu(NamedTuple):
    """Seconds, in user and kernel mode."""

    servers: float
    postgres: float
    valkey: float
    generator: float


def cpu_used(instance: LocalInstance) -> Cpu:
    stores = json.loads((instance.home / "instance.json").read_text())["store_pids"]
    postgres, valkey = _family(stores["postgres"]), _family(stores["valkey"])
    servers = _family(instance.pid) - postgres - valkey
    return Cpu(_seconds(servers), _seconds(postgres), _seconds(valkey), time.process_time())


def _family(pid: int) -> set[psutil.Process]:
    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(pid)
        return {process, *process.children(recursive=True)}
    return set()


def _seconds(processes: set[psutil.Process]) -> float:
    total = 0.0
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            used = process.cpu_times()
            # Children that have ended, such as Postgres's backends, are counted with their parent.
            total += used.user + used.system + used.children_user + used.children_system
    return total
