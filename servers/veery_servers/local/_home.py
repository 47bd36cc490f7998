"""The folder that holds all of an instance's state, used by one process at a time."""

import fcntl
import json
import os
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Self

from ._errors import StartupError, explained
from ._private_files import stored_secret, write_private


class Home:
    """Entering creates and locks the folder, and makes `token`, the service token, available."""

    token: str

    def __init__(self, path: Path) -> None:
        self.path = path.expanduser().absolute()
        self._instance_file = self.path / "instance.json"
        self._pid_file = self.path / "pid"

    def __enter__(self) -> Self:
        with (
            explained(f"cannot use {self.path}", "set VEERY_HOME to a folder that you can write"),
            ExitStack() as cleanup,
        ):
            self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
            folder = os.open(self.path, os.O_RDONLY | os.O_DIRECTORY | os.O_CLOEXEC)
            cleanup.callback(os.close, folder)
            self._lock(folder)
            write_private(self._pid_file, str(os.getpid()))
            cleanup.callback(self._pid_file.unlink, missing_ok=True)
            self._instance_file.unlink(missing_ok=True)
            cleanup.callback(self._instance_file.unlink, missing_ok=True)
            self.token = stored_secret(self.path / "token")
            self._cleanup = cleanup.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def publish(self, info: dict[str, object]) -> None:
        """Replaces `instance.json`, where clients on this machine find the instance."""
        write_private(self._instance_file, json.dumps(info, indent=2) + "\n")

    def _lock(self, folder: int) -> None:
        try:
            fcntl.flock(folder, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            pid = "unknown"
            with suppress(FileNotFoundError):  # the holder is just starting or just leaving
                pid = self._pid_file.read_text()
            raise StartupError(
                f"Veery is already running in {self.path} (pid {pid}); "
                "stop it, or set VEERY_HOME to another folder"
            ) from None
