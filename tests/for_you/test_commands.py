"""`veery train`, as far as it needs no fitting."""

import re

from click.testing import CliRunner

from veery_servers.cli import training


def test_training_without_its_extra_says_what_to_install(monkeypatch):
    monkeypatch.setattr(training, "_EXTRA", ("no_such_package",))
    result = CliRunner().invoke(training.train)
    assert result.exit_code == 1
    assert re.fullmatch(r"Error: .*pip install 'veery\[server,train\]'\n", result.output)
