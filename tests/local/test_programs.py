import socket
import subprocess
import sys
from pathlib import Path

import pytest

from veery_servers.local import StartupError
from veery_servers.local._programs import cache_folder, installed_programs


def test_a_failed_download_is_one_line_with_a_way_around(
    tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        for spelling in (str.upper, str.lower):
            monkeypatch.setenv(spelling("https_proxy"), f"http://127.0.0.1:{deaf.getsockname()[1]}")
            monkeypatch.delenv(spelling("no_proxy"), raising=False)
        with pytest.raises(StartupError, match=r"^cannot download .*VEERY_POSTGRES_URL.*VEERY_REDIS_URL.*$"):
            installed_programs(tmp_path)
    assert list(tmp_path.glob("*/finished")) == []


def test_a_warm_start_does_not_load_the_installer() -> None:
    installed_programs(cache_folder())
    program = """
import sys
sys.modules["rattler"] = None
from veery_servers.local._programs import cache_folder, installed_programs
print((installed_programs(cache_folder()) / "initdb").exists())
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("True\n", "")
