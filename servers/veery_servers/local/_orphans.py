"""Finds and ends processes that an earlier run left behind, and no others."""

import json
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import psutil

from ._errors import StartupError
from ._private_files import write_private

_KILL_SECONDS = 30


def identity(folder: Path) -> str:
    """Survives a rename but not a copy, so a copied home never claims the original's processes."""
    status = folder.stat()
    return f"{status.st_dev}-{status.st_ino}"


def _started(process: psutil.Process) -> float:
    """Seconds after boot, which setting the clock does not change."""
    booted = psutil.boot_time()
    return round(process.create_time() - booted, 2)


def record(folder: Path, pid: int) -> None:
    process = {"pid": pid, "started": _started(psutil.Process(pid)), "folder": identity(folder)}
    write_private(folder / "process.json", json.dumps(process))


def recorded(folder: Path) -> list[psutil.Process]:
    """The recorded process and its descendants, unless its pid now belongs to another."""
    with suppress(FileNotFoundError, psutil.NoSuchProcess):
        saved = json.loads((folder / "process.json").read_text())
        process = psutil.Process(saved["pid"])
        if saved["started"] == _started(process) and saved["folder"] == identity(folder):
            return [process, *process.children(recursive=True)]
    return []


def titled(prefix: str, uid: int) -> list[psutil.Process]:
    """That user's processes whose title starts with `prefix`."""
    found = []
    for pid in psutil.pids():
        with suppress(psutil.Error):
            process = psutil.Process(pid)
            if process.uids().real == uid and " ".join(process.cmdline()).startswith(prefix):
                found.append(process)
    return found


def end(processes: Sequence[psutil.Process]) -> None:
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.kill()
    deadline = time.monotonic() + _KILL_SECONDS
    for process in processes:
        while is_alive(process):
            if time.monotonic() > deadline:
                raise StartupError(f"process {process.pid} of an earlier run will not end; check the disk")
            time.sleep(0.01)


def is_alive(process: psutil.Process) -> bool:
    """A zombie, which a container's first process may never reap, holds nothing once its threads end."""
    try:
        return process.is_running() and (
            process.status() != psutil.STATUS_ZOMBIE or process.num_threads() > 1
        )
    except psutil.NoSuchProcess:
        return False
