import json
import os
import subprocess
from pathlib import Path

import pytest

from veery_servers.local import Home, StartupError


def test_a_second_instance_is_refused_and_disturbs_nothing(tmp_path: Path) -> None:
    with Home(tmp_path) as home:
        home.publish({"address": "here"})
        with pytest.raises(StartupError, match=rf"pid {os.getpid()}\b.*VEERY_HOME"), Home(tmp_path):
            pass
        assert json.loads((tmp_path / "instance.json").read_text()) == {"address": "here"}


def test_children_do_not_keep_the_lock(tmp_path: Path) -> None:
    with Home(tmp_path):
        child = subprocess.Popen(["cat"], stdin=subprocess.PIPE, close_fds=False)
    with child, Home(tmp_path):
        assert child.poll() is None


def test_each_home_keeps_its_own_token(tmp_path: Path) -> None:
    with Home(tmp_path / "a") as first, Home(tmp_path / "b") as other:
        assert first.token != other.token
    with Home(tmp_path / "a") as again:
        assert again.token == first.token


def test_the_instance_file_exists_only_while_it_is_true(tmp_path: Path) -> None:
    file = tmp_path / "instance.json"
    file.write_text("stale")
    with Home(tmp_path) as home:
        assert not file.exists()
        home.publish({})
        assert file.exists()
    assert not file.exists()


def test_an_unusable_folder_is_explained(tmp_path: Path) -> None:
    (tmp_path / "file").touch()
    with pytest.raises(StartupError, match="set VEERY_HOME"), Home(tmp_path / "file"):
        pass
