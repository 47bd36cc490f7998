"""A file as lines of text, plain or gzipped."""

import gzip
import io
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

# In characters. A whole table on one line must not be read into memory.
LONGEST_ROW = 2_000_000


class UnreadableFile(Exception):
    """A fault that costs the rest of the file, not one row."""


@dataclass
class Source:
    path: Path
    encoding: str = "utf-8-sig"
    # Blanks the lines that are not part of the table.
    trim: Callable[[Iterator[str]], Iterator[str]] = iter
    _file: io.BufferedReader | None = None

    def lines(self) -> Iterator[str]:
        return self.trim(self._lines())

    def _lines(self) -> Iterator[str]:
        """Keeps line endings. Undecodable bytes become lone surrogates, so that they cost only their row."""
        number = 0
        try:
            with self.path.open("rb") as self._file:
                data = gzip.GzipFile(fileobj=self._file) if self.path.suffix.lower() == ".gz" else self._file
                with io.TextIOWrapper(data, self.encoding, "surrogateescape", newline="") as text:
                    while line := text.readline(LONGEST_ROW):
                        number += 1
                        if len(line) == LONGEST_ROW:
                            raise UnreadableFile(f"line {number} is longer than {LONGEST_ROW:,} characters")
                        yield line
        except EOFError:
            raise UnreadableFile(f"the gzip data is cut short after line {number}") from None
        except (gzip.BadGzipFile, zlib.error) as error:
            raise UnreadableFile(f"the gzip data is damaged after line {number}: {error}") from None
        except UnicodeError:
            raise UnreadableFile(f"the text after line {number} is not {self.encoding}") from None
        except OSError as error:
            raise UnreadableFile(error.strerror) from None

    def share_read(self) -> float | None:
        """None for a pipe, which has no size."""
        if not self._file or not self.path.is_file():
            return None
        try:
            return self._file.tell() / max(1, self.path.stat().st_size)
        except ValueError:  # it was read to the end and closed
            return 1.0
