"""What an import says: progress and refused rows on stderr, and a summary on stdout."""

import sys
import time
from collections.abc import Callable
from typing import Self

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

from veery_servers.importer.formats import Refusal
from veery_servers.importer.loading import Loader, Tally

_PLAIN_LINE_SECONDS = 10


class Reporter:
    """Leaving it prints the summary, also of an import that was cut short."""

    def __init__(
        self, loader: Loader, file: str, share_read: Callable[[], float | None], unit: str = "line"
    ) -> None:
        self._loader = loader
        self._tally = loader.tally
        self._file = file
        self._share_read = share_read
        self._unit = unit
        self._bar = Progress(
            BarColumn(),
            TaskProgressColumn(),
            TimeRemainingColumn(),
            TextColumn("{task.description}"),
            console=Console(stderr=True, soft_wrap=True),
            transient=True,
            refresh_per_second=4,
        )
        self._task = self._bar.add_task(loader.kind.name, total=None)
        self._started = self._last_line = time.monotonic()

    def __enter__(self) -> Self:
        if sys.stderr.isatty():
            self._bar.start()
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        if self._bar.live.is_started:
            self._bar.stop()
        if self._tally.skipped:
            self.note(f"resumed: an earlier run had stored {self._tally.skipped:,} rows")
        if not failure or self._tally != Tally():
            dry = " (a dry run: nothing was stored)" if self._loader.dry_run else ""
            print(f"{self._counts()} in {time.monotonic() - self._started:.1f} s{dry}", flush=True)

    def note(self, message: str) -> None:
        print(f"{self._file}: {message}", file=sys.stderr)

    def on_batch(self, refusals: list[Refusal]) -> None:
        for line, cause in refusals:
            self.note(f"{self._unit} {line}: {cause}")
        share = self._share_read()
        self._bar.update(self._task, description=self._counts(), completed=share, total=share and 1)
        if not self._bar.live.is_started and time.monotonic() > self._last_line + _PLAIN_LINE_SECONDS:
            self._last_line = time.monotonic()
            self.note(f"{self._counts()} so far" + (f" ({share:.0%} read)" if share else ""))

    def _counts(self) -> str:
        tally = self._tally
        counts = f"{tally.added:,} added, {tally.unchanged:,} already there, {tally.refused:,} refused"
        created = f", {tally.users_created:,} users created" if tally.users_created else ""
        return f"{self._loader.kind.name}: {counts}{created}"
