"""Turns the signals that ask a process to stop into one request, acted on only where that is safe."""

import os
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager


class StopRequest:
    """Takes over the signals for the rest of the process. Repeats cannot cut a shutdown short."""

    def __init__(self, *, at_end_of_input: bool) -> None:
        self._requested = False
        self._react: Callable[[], object] | None = None
        signal.signal(signal.SIGINT, self._receive)
        signal.signal(signal.SIGTERM, self._receive)
        if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # as it is under nohup
            signal.signal(signal.SIGHUP, self._receive)
        if at_end_of_input:
            self._watch_input()

    @contextmanager
    def calling(self, react: Callable[[], object]) -> Iterator[None]:
        """Calls `react` at most once: if a stop was requested before the block, or is during it."""
        self._react = react
        try:
            self._deliver()
            yield
        finally:
            self._react = None

    def _watch_input(self) -> None:
        """A parent that holds our standard input then takes us with it, however it dies."""

        def watch() -> None:
            while os.read(0, 4096):
                pass
            os.kill(os.getpid(), signal.SIGTERM)

        threading.Thread(target=watch, name="input watcher", daemon=True).start()

    def _receive(self, *_: object) -> None:
        self._requested = True
        self._deliver()

    def _deliver(self) -> None:
        if self._requested and (react := self._react):
            self._react = None
            react()
