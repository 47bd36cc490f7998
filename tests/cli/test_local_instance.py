import os
import signal
import subprocess
import sys

import pytest

import veery
from tests.cli.launching import working_in
from veery.testing import StartupError, local_instance


def test_it_takes_its_own_settings_and_cleans_up_even_after_a_kill(monkeypatch):
    monkeypatch.setenv("VEERY_POSTGRES_URL", "the caller's own")
    with local_instance(text_limit=5) as instance:
        with instance.client() as v:
            user = v.create_user("ananya").id
            assert v.post(user, "short").text == "short"
            with pytest.raises(veery.InvalidArgument):
                v.post(user, "longer")
        os.kill(instance.pid, signal.SIGKILL)
        assert working_in(instance.home)
    assert not working_in(instance.home)
    assert not instance.home.parent.exists()


def test_a_failed_start_reports_what_the_child_said():
    with pytest.raises(StartupError, match="--fanout-limit"), local_instance(fanout_limit=-1):
        pass


def test_it_imports_nothing_of_the_servers():
    program = "import sys, veery.testing; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert "veery.testing" in modules
    assert not {"veery_servers", "asyncpg", "click", "numpy", "psutil", "redis", "uvloop"} & set(modules)
