"""Runs the `veery` command as a person would, and looks at what it leaves behind."""

import contextlib
import json
import os
import subprocess
import sys
import time

import httpx
import psutil

PATIENCE = 90


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.005)


def working_in(folder):
    """The processes that run in this folder, as an instance's stores do in its home."""
    found = psutil.process_iter(["cwd"])
    return [process for process in found if (process.info["cwd"] or "").startswith(str(folder))]


def post_over_http(address, token):
    """Gives the status."""
    options = {"headers": {"authorization": f"Bearer {token}"}, "timeout": PATIENCE, "trust_env": False}
    return httpx.post(f"http://{address}/tweets", json={"text": "hello"}, **options).status_code


class Command:
    """Keywords are VEERY_* variables."""

    def __init__(self, log, home, *arguments, **variables):
        self.home, self._log = home, log
        named = {f"VEERY_{name.upper()}": str(value) for name, value in {"home": home, **variables}.items()}
        with log.open("wb") as output:
            self.process = subprocess.Popen(
                [sys.executable, "-m", "veery_servers.cli", *map(str, arguments)],
                env=os.environ | {"VEERY_PORT": "0"} | named,
                stdin=subprocess.PIPE,
                stdout=output,
                stderr=output,
            )

    @property
    def output(self):
        return self._log.read_text()

    @property
    def instance(self):
        return json.loads((self.home / "instance.json").read_text())

    def reach(self, condition):
        wait_until(lambda: self.process.poll() is not None or condition())
        assert self.process.poll() is None, self.output
        return self

    def ready(self):
        return self.reach(lambda: "Veery is ready" in self.output or "Serving" in self.output)

    def refusal(self):
        """The one line with which it gave up."""
        assert self.process.wait(PATIENCE) == 1, self.output
        (line,) = self.output.splitlines()
        return line

    def stop(self):
        with self.process:
            self.process.terminate()
            with contextlib.suppress(subprocess.TimeoutExpired):
                self.process.wait(PATIENCE)
            self.process.kill()
        return self.process.returncode


def descendants(up):
    return psutil.Process(up.process.pid).children(recursive=True)


def server_pids(up):
    return {replica["pid"] for replicas in up.instance["replicas"].values() for replica in replicas}


def alive(processes):
    found = []
    for process in processes:
        with contextlib.suppress(psutil.NoSuchProcess):
            if process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                found.append(process)
    return found


def assert_stops_on(up, number):
    started = descendants(up)
    assert server_pids(up) <= {process.pid for process in started}
    up.process.send_signal(number)
    assert up.process.wait(PATIENCE) == 0
    assert (alive(started), working_in(up.home)) == ([], [])
    assert not (up.home / "instance.json").exists()
    assert "Traceback" not in up.output
