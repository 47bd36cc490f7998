from collections.abc import Iterator
from contextlib import contextmanager


class StartupError(Exception):
    """The instance cannot start. The message is one line that names the cause and the fix."""

    def __init__(self, message: str) -> None:
        super().__init__(" ".join(message.splitlines()))


@contextmanager
def explained(failure: str, fix: str) -> Iterator[None]:
    """Turns an `OSError` into a `StartupError`."""
    try:
        yield
    except OSError as error:
        raise StartupError(f"{failure} ({error}); {fix}") from error
