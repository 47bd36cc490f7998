"""A server that a test starts, kills, pauses and starts again."""

import contextlib
import signal
import subprocess
import time


def wait_until(check, what, seconds=120):
    give_up_at = time.monotonic() + seconds
    while not (found := check()):
        assert time.monotonic() < give_up_at, f"waited in vain until {what}"
        time.sleep(0.05)
    return found


class Child:
    """It is ready once it has written `ready` to `log`. Other keywords are for `Popen`."""

    def __init__(self, command, log, ready, **options):
        self._command, self._log, self._ready, self._options = command, log, ready, options
        self._process = None

    def __enter__(self):
        self.launch()
        return self

    def __exit__(self, *_):
        self.kill()

    def launch(self):
        with self._log.open("wb") as output:
            self._process = subprocess.Popen(
                self._command, stdin=subprocess.PIPE, stdout=output, stderr=output, **self._options
            )

    def wait_until_ready(self):
        def is_ready():
            said = self._log.read_text(errors="replace")
            assert self._process.poll() is None, f"{self._command[0]} ended, saying: {said[-2000:]}"
            return self._ready in said

        wait_until(is_ready, f"{self._log} says {self._ready!r}")

    def start(self):
        self.launch()
        self.wait_until_ready()

    def kill(self, how=signal.SIGKILL):
        with self._process:
            self._process.send_signal(how)

    @contextlib.contextmanager
    def paused(self):
        self._process.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self._process.send_signal(signal.SIGCONT)
